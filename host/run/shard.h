/* A shard's event loop. */
#pragma once

#include "run/shard_state.h"

/* `agents` is how many this process plays. */
struct net_loop *shard_loop_new(const struct swarm_setup *setup, struct error *error);
/* Start with {.index, .control, .loop, .samples}. `index` counts all the threads of the run. */
void shard_init(struct shard *shard);
/* Plays on the calling thread until `control->leave` is set and the agents have left. */
void shard_run(struct shard *shard);
/* The loop is left to the caller. */
void shard_free(struct shard *shard);
