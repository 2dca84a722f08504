#pragma once

#include <experiment.h>

/* For step number `index`, in which a negative number was sent and not refused. */
void check_amount(st_ctx *ctx, const st_experiment *experiment, uint64_t index);
