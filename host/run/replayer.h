/* Plays a reproduction's steps, in order, with the values that the server chose bound afresh. */
#pragma once

#include "policy/repro.h"

struct player;
struct shard;

/* Start with {.steps, .count, .was_skipped}. */
struct replayer {
    const struct repro_step *steps;
    size_t count;
    bool *was_skipped; /* NULL, or gets a flag for each step */

    size_t next, skipped;
    bool last_was_done;
    int64_t delay_us;            /* by which the steps have fallen behind their times */
    int64_t blocked_since_us;    /* 0 unless the next step is waiting for its agent */
    _Atomic int64_t finished_us; /* 0 until the last is done */
    _Atomic size_t done;         /* as `next`, for other threads */
    struct map bindings;         /* from a recorded value's hash to that of the one chosen for it */
    struct map taken;
};

void replayer_beat(struct replayer *replayer, struct shard *shard);
/* Does the step that the player was to do before its login. */
void replayer_before_login(struct replayer *replayer, struct player *player);
void replayer_free(struct replayer *replayer);
