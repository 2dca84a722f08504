#pragma once

#include <experiment.h>

enum { AT_ONCE_US = 1000000 };

/* Each is for an action that worked, and a roommate who joined later. Both are indexes of steps. */
void check_missing(st_ctx *ctx, const st_history *history, uint64_t made, uint64_t joined);
void check_stale(st_ctx *ctx, const st_history *history, uint64_t made, uint64_t joined);
