/* A shard is one thread's share of the agents. A player is an agent with its connection and timers.
 */
#pragma once

#include "base/memory.h"
#include "base/wheel.h"
#include "engine/event.h"
#include "net/http.h"
#include "policy/steps.h"
#include "run/executor.h"

#include <pthread.h>

enum { LEAVING_AT_ONCE = 250, STALL_US = 100000 };

struct player {
    struct agent agent;
    struct connection connection;
    struct shard *shard;
    struct timer tick, ping, deadline, join, held;
    struct route *route; /* until the connection opens; NULL for the run's own endpoint */
    struct cookie_jar cookies;
    struct async_request *requests;
    uint16_t request_count, call_count;
    bool dialling, retired;
    bool congested;                /* its unsent output passed the limit */
    bool rests;                    /* it was sent away, and stays out until it is recalled */
    bool returns_at_once;          /* under paced steps, where it would otherwise rest */
    bool has_left;                 /* its last logged step is STEP_LEAVES */
    bool regroups;                 /* when it next joins, its whole group starts over */
    bool upset_its_group;          /* it has misbehaved since the group last started over */
    struct network_faults *faults; /* NULL until it first misbehaves */
    struct lost *lost;             /* an ending that waits to see whether the server has died */
    int64_t play_by_awake_us;
    /* For paced steps. A pong shows that the server has read all that was sent before the ping. */
    int64_t sent_us, pinged_us; /* the second is 0 unless a pong is awaited */
    bool needs_ping, skips_pings;
};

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
    int64_t active_us; /* when an agent last sent something, or a connection changed */
    bool is_resting;   /* the next beat is later than usual */
    int64_t busy_since_us;
    uint64_t idle_ns;
    int64_t leave_by_us; /* 0 until the agents are told to leave */
    struct buffer *samples;
    struct buffer group_values; /* values on their way to a group */
    struct agent *traced;
    uint32_t server_deaths; /* that its agents have been told of */
    struct policies policies;
    /* NULL, or called at the end of each beat. */
    void (*after_beat)(struct shard *shard);
    pthread_t pthread;
    _Atomic uint32_t sample_taken;
    _Atomic int64_t awake_us;
    pthread_mutex_t lock; /* guards the rest */
    struct tally published;
    struct trouble_notes notes;
};

static inline struct player *player_of(struct agent *agent)
{
    return CONTAINER_OF(agent, struct player, agent);
}

static inline const struct swarm_setup *setup_of(const struct player *player)
{
    return &player->shard->control->setup;
}

/* Sets the thread's time to now, and records a stall if the thread has not been running. */
void shard_read_clock(struct shard *shard);
/* Keeps `text` in one of the shard's notes, if that is still empty. */
void shard_note(struct shard *shard, struct error *note, const char *text);
uint32_t shard_most_connects(const struct shard *shard);
/* Whether few enough connects are in flight. */
bool shard_may_connect(const struct shard *shard);

static inline void shard_note_activity(struct shard *shard)
{
    shard->active_us = shard->thread->now_us;
    if (shard->is_resting)
        net_loop_set_next_beat(shard->loop, 0);
    shard->is_resting = false;
}

static inline bool is_paced(const struct player *player)
{
    return setup_of(player)->policy.steps && setup_of(player)->policy.steps->settle_us;
}

/* Logs STEP_LEAVES or STEP_RETURNS, for reproductions. */
void player_note_step(struct player *player, enum step_kind kind);
/* Writes to the socket, past any lag. */
void player_transmit(struct player *player, const void *data, size_t size, bool binary);
/* The unsent output is past the limit. The adapter may be in a hook, so the drop comes later. */
void player_note_congestion(struct player *player);
