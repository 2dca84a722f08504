/* A step of a reproduction, in words. */
#pragma once

#include "policy/repro.h"

/* Such as "agent-1 does move with x 3". `is_first` adds that the agent joins for it. */
const char *step_text(struct arena *arena, const struct repro_step *step, bool is_first);
/* The same for one of a list, with the wait before it, or that it comes in the same instant. */
const char *step_text_in(struct arena *arena, const struct repro *repro, size_t index);
