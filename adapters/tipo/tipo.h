/* The state of one Tipo player. */
#pragma once

#include <detector.h>

/* Ids, as a packed list. It is bounded, since the server decides how many there are. */
struct names {
    char *list;
    uint32_t size, capacity, count;
};

struct creature {
    char id[48];
    double hp, max_hp; /* NAN where the server gave none */
    bool fainted;
};

/* Unanswered actions, oldest first. */
struct pending {
    uint8_t *actions; /* indexes into tipo_actions */
    uint32_t count, capacity;
    /* how many at the front were skipped by a later action's reply; they are matched last */
    uint32_t overtaken;
};

struct player {
    bool in_battle;
    struct pending pending;
    int64_t level, max_team_size, capacity;
    bool numbered; /* the room gave a `seq` */
    int64_t seq;
    char *token;
    uint64_t team_size;
    uint32_t creatures_kept; /* less than `team_size` only if the team exceeds the limit */
    struct creature *team;
    struct names inventory, items, exits;
    struct names stations; /* each entry is "MIN_LEVEL NAME" */
};

const char *names_list(const struct names *names);
void names_add(st_ctx *ctx, struct names *names, const char *name);
void names_remove(struct names *names, const char *name);
void names_replace(st_ctx *ctx, struct names *names, const st_value *array);

void replies_expect(st_ctx *ctx, const st_action *action);
/* Marks as answered the next pending action whose name is in the packed list `names`, or of any
 * name if `names` is NULL. Returns false if there is none. */
bool replies_settle(st_ctx *ctx, const char *names);

void tipo_on_received(st_ctx *ctx, const st_message *message);
extern const st_action tipo_actions[];
extern const st_rule tipo_invariants[];
void tipo_check_invariants(st_ctx *ctx);

/* Sends {"type": TYPE, KEY: VALUE}; a NULL value is left out. */
static inline void tipo_send(st_ctx *ctx, const char *type, const char *key, const st_value *value,
                             uint32_t flags)
{
    st_send_value(ctx, ST_FIELDS(ctx, {"type", st_text(ctx, type)}, {key, value}), flags);
}
