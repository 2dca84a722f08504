/* What the agents did, in order, as far back as a limit allows. Thread-safe. */
#pragma once

#include "base/wire.h"
#include "engine/misbehaviour.h"

#include <pthread.h>

/* The text of a STEP_LEAVES that comes because the run is over. */
#define STEP_AT_THE_END "end"

enum step_kind {
    STEP_JOINS,      /* the agent set out for the first time */
    STEP_GETS_ID,    /* `text` is the player id that it was given */
    STEP_ACTS,       /* `text` is the action's parameters, as JSON; or it only misbehaves */
    STEP_TAKES_TREE, /* `text` is a generated tree's recipe */
    STEP_LEAVES,     /* it says goodbye, by the shape of the load */
    STEP_RETURNS,
    STEP_RESTART, /* of the server, which forgets all that came before */
};

struct past_step {
    int64_t time_us;
    uint32_t agent;
    enum step_kind kind;
    int action; /* an index of the adapter's, or -1 */
    struct misbehaviour misbehaviour;
    const char *text;
};

struct step_log {
    pthread_mutex_t lock;
    struct buffer bytes;
    size_t limit;
    int64_t cut_until_us; /* earlier steps were dropped; 0 if none was */
};

/* A copy of some of a log's steps. */
struct step_list {
    struct past_step *all;
    size_t count;
    int64_t cut_until_us;
    struct buffer bytes;
};

void step_log_init(struct step_log *steps, size_t limit);
void step_log_free(struct step_log *steps);
/* `misbehaviour` may be NULL. */
void step_log_add(struct step_log *steps, int64_t time_us, uint32_t agent, enum step_kind kind,
                  int action, const struct misbehaviour *misbehaviour, const char *text);
struct step_list step_log_between(struct step_log *steps, int64_t from_us, int64_t until_us);
/* Empties the log, and returns its bytes for step_read(). */
struct buffer step_log_take(struct step_log *steps);
struct past_step step_read(struct wire *wire);
void step_list_free(struct step_list *list);
