/* The ways in which an agent misbehaves on purpose, and what they do to a message. */
#pragma once

#include "base/suggest.h"
#include "value/value.h"

enum misbehaviour_kind {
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

/* The variants of each, numbered as misbehaviour.c lists them. */
enum { DROP_AND_RETURN, DROP_AND_STAY_AWAY };
enum { RECONNECT_AFTER, RECONNECT_OVERLAPPING };
enum { NOT_ON_OFFER, BEFORE_LOGIN };
enum {
    FIELD_MISSING,
    FIELD_NULL,
    FIELD_EMPTY,
    FIELD_RETYPED,
    FIELD_NEGATIVE,
    FIELD_HUGE,
    FIELD_FRACTION,
    FIELD_ZERO,
    FIELD_LIST,
    FIELD_PROTOTYPE,
    FIELD_UNKNOWN,
    FIELD_PEER,
    FIELD_SYNTAX,
    FIELD_ZEROS,
    FIELD_VARIANTS
};
enum { GARBAGE_NOISE, GARBAGE_CUT };

#define WHOLE_MESSAGE "$" /* as a path */

struct misbehaviour {
    uint8_t kind, variant;
    bool keeps_variant;    /* or else `pick` chooses that too */
    uint8_t login_message; /* of a misbehaviour in the login: which message it concerns, from 0 */
    uint32_t pick;         /* chooses the field to mutate, where `path` is empty */
    char path[104];        /* of that field, as in "1.payload.args" */
    const st_value *value; /* only in a list of steps: what to put there, whatever the variant */
};

const char *misbehaviour_name(unsigned kind);
unsigned misbehaviour_variant_count(unsigned kind);
/* Returns the variant's name, or NULL if this misbehaviour has no variants. */
const char *misbehaviour_variant_name(const struct misbehaviour *misbehaviour);
bool misbehaviour_kind_named(const char *name, uint8_t *kind, struct error *error);
/* Reads the optional "how", "path" and "loginMessage". `chosen` says whether "how" was given. */
bool misbehaviour_read_details(const st_value *json, struct misbehaviour *misbehaviour,
                               bool *chosen, struct error *error);
bool misbehaviour_needs_action(unsigned kind);
/* Whether it leaves a field absent or of the wrong type. All such tend to reach the same line. */
bool misbehaviour_spoils_type(const struct misbehaviour *misbehaviour);
/* Such as: mutate (1.payload.args: empty). */
const char *misbehaviour_describe(struct arena *arena, const struct misbehaviour *misbehaviour);

/* A copy with one field spoiled. It fills in `path` and `variant` where `pick` chose them. */
const st_value *misbehaviour_mutate(struct arena *arena, struct misbehaviour *misbehaviour,
                                    const st_value *message, const char *type_path,
                                    const st_view *view);
const char *misbehaviour_garble(const struct misbehaviour *misbehaviour, const char *data,
                                size_t *size, bool binary);
