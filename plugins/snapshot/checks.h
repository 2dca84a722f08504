#pragma once

#include <experiment.h>

enum { AT_ONCE_US = 1000000 };

/* For an episode in which step `joined` is a join that follows an action at once. */
void check_stale_entry(st_ctx *ctx, const st_experiment *experiment, uint64_t joined);
