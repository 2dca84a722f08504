/* The experiments of a hunt: which to make next, and what to do with its findings. */
#pragma once

#include "cmd/hunt/changes.h"

/* Closed by a zeroed entry. They are in the order of the hunt's `changes`. */
extern const struct change_kind change_kinds[];

/* Experiments until the hunt is over. */
void search_run(struct hunt *hunt, void (*watch)(struct hunt *hunt));
