/* The two files that are printed from a model. */
#pragma once

#include "cmd/init/decoding.h"
#include "cmd/init/lua_text.h"
#include "model/evidence.h"

/* The first lines of swarmtest.ini, as a format that takes the adapter's name. */
#define INI_HEADER                                                                                 \
    "; Point this only at a server that you own, or may test.\n[run]\ngame = %s.lua\n"

/* The caller sets the first group of fields, and zeroes the rest. */
struct draft {
    const char *name; /* of the adapter */
    const char *endpoint;
    const struct decoded *decoded;
    struct model *model;
    const char *refusal_types; /* Lua literals with commas between, from live play; or NULL */
    bool logs_outcomes;
    const char *schema_path; /* from the script's folder; or NULL */

    struct buffer script, ini;
    /* Packed lists. */
    struct buffer secrets;     /* the options that were left for the user to give */
    struct buffer environment; /* the variables that the INI file reads */
    struct buffer other_hosts; /* the other hosts that the login calls */
    const struct variable **used;
    uint32_t used_count;
    const char *url_path;
    bool gets_cookies, reads_accounts;
};

/* The state for printing one sent message, and the parameters and conditions it needs. */
struct sending {
    struct draft *draft;
    const struct exchange *example;
    bool is_action;     /* what varied in the recordings becomes a parameter */
    const char *params; /* Lua fields, with commas between; or NULL */
    const char *needs;  /* Lua conditions, with "and" between; or NULL */
    const char **names; /* of the parameters */
    uint32_t name_count;
};

void draft_script(struct draft *draft);
void draft_ini(struct draft *draft);
void draft_free(struct draft *draft);
uint32_t draft_agent_count(const struct model *model);

/* Parts of the script. */
void draft_login(struct draft *draft, struct buffer *out);
void draft_actions(struct draft *draft, struct buffer *out);
/* One statement that sends the example's kind. With `awaited`, it waits until that has come. */
const char *draft_send(struct sending *sending, const struct kind *awaited);
/* An expression for what a slot held in the example. */
const char *draft_value(struct sending *sending, const struct slot *slot, const st_value *value);
/* Returns "state.NAME", and marks the variable to be declared in the script. */
const char *draft_use(struct draft *draft, const struct variable *variable);
/* Adds to a packed list, unless it is there. */
void list_add_once(struct buffer *list, const char *item);

static inline struct arena *arena_of(const struct draft *draft)
{
    return &draft->model->arena;
}
