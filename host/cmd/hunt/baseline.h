/* Honest episodes, from which a hunt learns what is normal. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Runs the stages that come before any experiment. False if the players never really played. */
bool baseline_run(struct hunt *hunt, void (*watch)(struct hunt *hunt));
/* One more honest episode, of a kind drawn at random. */
void baseline_extend(struct lab *lab);
/* The same, but returns false instead once there is enough to begin experiments. */
bool baseline_extend_until_enough(struct lab *lab);
/* Finds how long a dropped player is still listed. It may take many seconds. */
void baseline_measure_grace(struct lab *lab);
