/* Honest plans that look for shorter ways to known states, and for ways to new ones. Hold the lock.
 */
#pragma once

#include "base/clock.h"
#include "cmd/hunt/hunt.h"

enum {
    PAUSE_US = 900 * US_PER_MS,
    LONG_PAUSE_US = 2500 * US_PER_MS, /* lets a short round run out */
};

/* Each fills an empty plan, unless it has nothing left to try. */
void ways_plan_shorter(struct hunt *hunt, struct plan *plan);
void ways_plan_further(const struct hunt *hunt, struct random *random, struct plan *plan);
