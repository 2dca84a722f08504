#pragma once

#include <experiment.h>

void check_private_values(st_ctx *ctx, const st_experiment *experiment);
/* For the event with this index. */
void check_rooms(st_ctx *ctx, const st_experiment *experiment, uint64_t index);
/* Returns a copy in which each short list with numbers, such as dice, is also one field of text. */
const st_history *with_lists_as_texts(st_ctx *ctx, const st_history *history);

/* The subject of such a field ends so. */
#define LIST_MARK "[]"
