/* One thread's share of the agents, with its own event loop, timer wheel and thread. */
#pragma once

#include "base/wheel.h"
#include "net/net.h"
#include "policy/explorer.h"
#include "run/executor.h"

#include <pthread.h>

enum { LEAVING_AT_ONCE = 250 };

struct shard {
    struct control *control;
    struct net_loop *loop;
    struct thread_context *thread;
    struct wheel wheel;
    struct player *players;
    uint32_t index, player_count;
    uint32_t dialled, present; /* of the first players: ever, and by the shape now */
    uint32_t connecting, ended, sampled, left;
    uint64_t churns;
    int64_t last_beat_us, published_us;
    int64_t busy_since_us;
    uint64_t idle_ns;
    int64_t leave_by_us; /* 0 until the agents are told to leave */
    struct buffer *samples;
    struct buffer group_values; /* values on their way to a group */
    struct agent *traced;
    uint32_t server_deaths; /* that its agents have been told of */
    struct corpus corpus;
    struct action_history *action_history; /* for chaos: one for each action */
    pthread_t pthread;
    _Atomic uint32_t sample_taken;
    _Atomic int64_t awake_us;
    pthread_mutex_t lock; /* guards the rest */
    struct tally published;
    struct trouble_notes notes;
};

/* Start with {.index = ...}: its place among all the threads of the run. */
bool shard_init(struct shard *shard, struct control *control, struct buffer *samples,
                struct error *error);
void *shard_main(void *shard_pointer);
void shard_free(struct shard *shard);

/* Brings the thread's clock to now, and tells it if this thread has not been running. */
void shard_read_clock(struct shard *shard);
/* Keeps `text` in one of the shard's notes, if that is still empty. */
void shard_note(struct shard *shard, struct error *note, const char *text);
uint32_t shard_most_connects(const struct shard *shard);
/* Whether few enough connects are in flight. */
bool shard_may_connect(const struct shard *shard);
