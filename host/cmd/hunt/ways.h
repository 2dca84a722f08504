/* Honest plans that look for shorter ways to known states, and for ways to new ones. Hold the lock.
 */
#pragma once

#include "cmd/hunt/hunt.h"

/* Each fills an empty plan, unless it has nothing left to try. */
void ways_plan_shorter(struct hunt *hunt, struct plan *plan);
void ways_plan_further(const struct hunt *hunt, struct random *random, struct plan *plan);

void ways_follow(const struct hunt *hunt, const struct state *state, struct plan *plan);
