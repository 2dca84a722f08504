/* Joins an agent to its connection, its timers and the policies. */
#pragma once

#include "run/shard_state.h"

extern const struct agent_control player_control;

void player_init(struct player *player, struct shard *shard, uint32_t id);
void player_free(struct player *player);
void player_connect(struct player *player);
void player_leave(struct player *player);
