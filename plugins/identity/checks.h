#pragma once

#include <experiment.h>

/* For step number `index`, in which a player sent a peer's id in place of its own. */
void check_ticks(st_ctx *ctx, const st_experiment *experiment, uint64_t index);
