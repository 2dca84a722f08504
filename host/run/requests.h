/* An agent's HTTP calls and timers, and the values that it shares with its group. */
#pragma once

#include "run/player.h"

bool requests_start_http(struct agent *agent, const st_request *request, struct error *error);
bool requests_start_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error);
void requests_cancel(struct player *player);

void requests_tell_group(struct agent *agent, const char *key, const char *json);
/* From the shard's beat, so that no agent's hook runs inside another's. */
void requests_deliver_group_values(struct shard *shard);
