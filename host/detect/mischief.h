/* The ways in which an agent misbehaves on purpose, and what they do to a message. */
#pragma once

#include "base/suggest.h"
#include "value/value.h"

enum misbehaviour {
    BEHAVES,
    DROP,
    RECONNECT,
    OUT_OF_TURN,
    REPEAT,
    RACE,
    MUTATE,
    GARBAGE,
    SLOW_READER,
    LAG,
    MISBEHAVIOURS
};

/* The manners of each, numbered as mischief.c lists them. */
enum { DROP_AND_RETURN, DROP_AND_STAY_AWAY };
enum { RECONNECT_AFTER, RECONNECT_OVERLAPPING };
enum { NOT_ON_OFFER, BEFORE_LOGIN };
enum { FIELD_MISSING, FIELD_NULL, FIELD_EMPTY, FIELD_RETYPED, FIELD_NEGATIVE, FIELD_HUGE };
enum { GARBAGE_NOISE, GARBAGE_CUT };

struct mischief {
    uint8_t kind, manner;
    bool keeps_manner; /* or else `pick` chooses that too */
    uint32_t pick;     /* chooses the field to mutate, where `path` is empty */
    char path[104];    /* of that field, as in "1.payload.args" */
};

const char *mischief_name(unsigned kind);
unsigned mischief_manner_count(unsigned kind);
/* NULL where there is only one. */
const char *mischief_manner_name(const struct mischief *mischief);
bool mischief_kind_named(const char *name, uint8_t *kind, struct error *error);
/* From an object's "how" and "path", each of which may be missing. `chosen` says if "how" was
 * there. */
bool mischief_read_details(const st_value *json, struct mischief *mischief, bool *chosen,
                           struct error *error);
bool mischief_needs_action(unsigned kind);
/* Such as: mutate (1.payload.args: empty). */
const char *mischief_describe(struct arena *arena, const struct mischief *mischief);

/* A copy with one field spoiled. It fills in `path` and `manner` where `pick` chose them. */
const st_value *mischief_mutate(struct arena *arena, struct mischief *mischief,
                                const st_value *message, const char *type_path);
const char *mischief_garble(const struct mischief *mischief, const char *data, size_t *size,
                            bool binary);
