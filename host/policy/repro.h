/* A reproduction: the steps that led to a finding, as a file that a person can read and edit. */
#pragma once

#include "engine/session.h"

enum { REPRO_FORMAT = 1 };
#define REPRO_PLAYER_KEY                                                                           \
    "$player" /* in an object by itself, stands for the player id of an agent */

/* What an experiment's control does in place of a step. */
enum step_control {
    CONTROL_SAME,
    CONTROL_OMITS,
    CONTROL_BEHAVES, /* the action, with no misbehaviour */
    CONTROL_WAITS,   /* it comes after the step before, not in the same instant */
    CONTROL_LEAVES,  /* by `control_action`, or with none by a plain close */
    CONTROL_DROPS,
    CONTROL_SWAPS, /* `control_agent` does it */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): callers rely on the order. */
struct repro_step {
    uint32_t agent;
    int64_t at_us;
    const st_action *action; /* NULL if it only joins, or only misbehaves */
    const st_value *params;
    struct misbehaviour misbehaviour;
    const st_value *note;
    bool leaves; /* it says goodbye, and its next step brings it back afresh */
    /* The rest is for paced steps. */
    const st_value *send;  /* a message to send as it is */
    const st_value *tries; /* names of actions, each of which every player tries */
    bool is_free;          /* never in a file: some player does one of `tries`, at random */
    enum step_control control;
    uint32_t control_agent;
    const st_action *control_action;
    int64_t every_us; /* nonzero, in the last step: it is done again this often until the end */
};

/* A zeroed one is empty. */
struct repro {
    struct arena arena;
    const char *game, *fingerprint;
    const st_value *finding;  /* its rule, title and so on, for people */
    const st_value *settings; /* of the adapter and the detectors, as "SECTION.KEY": "VALUE" */
    int64_t suspect;          /* the agent most concerned, or -1 */
    int64_t seed, group_size, tick_us, ping_interval_us, check_interval_us;
    int64_t wait_us; /* for the fault to show, after the last step */
    /* Nonzero: the steps are paced. Agents join one by one, each gap starts when the server has
     * read the step before, and a login may pause for at least this long. */
    int64_t settle_us;
    const st_value *beliefs; /* what its detector had learned */
    bool cut;                /* earlier steps were not kept */
    struct repro_step *steps;
    size_t count;
};

static inline bool step_only_joins(const struct repro_step *step)
{
    return !step->action && !step->misbehaviour.kind && !step->leaves && !step->send &&
           !step->tries;
}

static inline bool step_is_in_login(const struct repro_step *step)
{
    const struct misbehaviour *misbehaviour = &step->misbehaviour;
    return misbehaviour->kind == OUT_OF_TURN
               ? misbehaviour->variant == BEFORE_LOGIN
               : misbehaviour->kind == MUTATE && !step->action && !step->send;
}

static inline bool is_a_repro(const st_value *json)
{
    return value_get(json, "steps") || value_get(json, "fingerprint");
}

/* Reads all but the steps, which need the adapter. Returns the JSON, or NULL. */
const st_value *repro_read_head(struct repro *repro, const char *path, struct error *error);
bool repro_read_steps(struct repro *repro, const st_value *json, const char *path,
                      const struct plugin *game, struct error *error);
bool repro_write(const struct repro *repro, const char *path, struct secrets *secrets,
                 struct error *error);
/* One agent's steps as a tree, in JSON, with the values that the server chose left to be drawn. */
void repro_write_as_tree(const struct repro *repro, uint32_t agent, bool with_chaos,
                         struct buffer *out);
/* How many agents it takes, in whole groups. */
uint32_t repro_agent_count(const struct repro *repro, int64_t group_size);
/* For the `finding` field. `suspect` is the agent most concerned, or -1. */
const st_value *repro_finding_value(struct arena *arena, const struct finding *finding,
                                    int64_t suspect);
void repro_free(struct repro *repro);
/* From 3 or "agent-3"; -1 for anything else. */
int64_t agent_number_of(const st_value *value);
