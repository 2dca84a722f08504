/* How many agents are in the game at each moment, and how often they are replaced. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct shard;

/* Over its length, the number of agents goes evenly from the last stage's to its own. */
struct load_stage {
    int64_t length_us, agents;
};

/* A zeroed one holds every agent for the whole run. */
struct shape {
    const struct load_stage *stages;
    size_t stage_count;
    double churn; /* agents a second */
};

/* `list` is packed, with items such as "30s:100". */
bool shape_read_stages(struct shape *shape, struct arena *arena, const char *list,
                       struct error *error);
/* Brings in and sends away the shard's agents, as the shape asks by now. */
void shape_apply(struct shard *shard);
