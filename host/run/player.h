/* An agent in a live run: joined to its connection, its tree and its timers. */
#pragma once

#include "base/memory.h"
#include "net/cookies.h"
#include "policy/cursor.h"
#include "run/shard.h"

struct player {
    struct agent agent;
    struct connection connection;
    struct shard *shard;
    struct cursor cursor;
    struct timer tick, ping, deadline, join;
    struct route *route; /* until the connection opens; NULL for the run's own endpoint */
    struct cookie_jar cookies;
    struct async_request *requests;
    uint16_t request_count, call_count;
    bool dialling, retired;
    bool rests;    /* it was sent away, and stays out until it is recalled */
    bool has_left; /* by the shape of the load, since it last joined */
    bool explores;
    bool keeps_its_place; /* in its tree, which itself ended the last connection */
    bool regroups;        /* when it next joins, its whole group starts over */
    bool upset_its_group; /* it has misbehaved since the group last did */
    struct explorer explorer;
    struct chaos_state *chaos; /* chaos's own; NULL until it first has to do with it */
    /* For a replayer. */
    bool has_joined;
    int64_t acted_us, heard_us, step_at_us;
    const struct repro_step *early_step;
    struct lost *lost; /* an ending that waits to see whether the server has died */
    int64_t play_by_awake_us;
    bool congested; /* its unsent output passed the limit */
};

static inline struct player *player_of(struct agent *agent)
{
    return CONTAINER_OF(agent, struct player, agent);
}

static inline const struct swarm_setup *setup_of(const struct player *player)
{
    return &player->shard->control->setup;
}

void player_init(struct player *player, struct shard *shard, uint32_t id);
void player_free(struct player *player);
void player_connect(struct player *player);
void player_leave(struct player *player);

/* For the other files of this folder. */

/* An agent's streams are apart, so that timing does not disturb its choices. */
enum { TREE_STREAM = 1, PHASE_STREAM, CHAOS_STREAM };
struct random player_stream(const struct player *player, uint64_t stream);
/* STEP_LEAVES, for reproductions. Its next connection then counts as STEP_RETURNS. */
void player_note_step(struct player *player, enum step_kind kind);
/* The socket's own side of sending, which lag delays. */
void player_transmit(struct player *player, const void *data, size_t size, bool binary);
