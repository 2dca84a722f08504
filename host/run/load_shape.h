/* How many agents are in the game at each moment, and how often they are replaced. */
#pragma once

#include "run/setup.h"

struct shard;

/* `list` is packed, with items such as "30s:100". */
bool shape_read_stages(struct shape *shape, struct arena *arena, const char *list,
                       struct error *error);
/* Brings in and sends away the shard's agents, as the shape asks by now. */
void shape_apply(struct shard *shard);
