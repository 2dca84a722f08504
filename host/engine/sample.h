/* Pointer-free samples of agents: written on their threads, and read by the serial step. */
#pragma once

#include "engine/agent.h"

/* Runs the on_sample hooks, and appends the agent's sample to `batch`. */
void agent_sample(struct agent *agent, struct buffer *batch);

/* Checks a batch that comes from another machine. */
bool sample_batch_is_sound(const struct buffer *batch, uint32_t agent_count);

struct sample_index *sample_index_new(uint32_t agent_count);
void sample_index_free(struct sample_index *index);
/* The index points into `batch` until it is cleared. */
void sample_index_add(struct sample_index *index, const struct buffer *batch);
void sample_index_clear(struct sample_index *index);
const st_view *sample_view(const struct sample_index *index, uint32_t agent);
const void *sample_share(const struct sample_index *index, uint32_t agent, size_t instance,
                         uint64_t *size);
