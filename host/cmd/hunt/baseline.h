/* Honest episodes, from which a hunt learns what is normal. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Runs the stages that come before any experiment. False if the players never really played. */
bool baseline_run(struct hunt *hunt, void (*watch)(struct hunt *hunt));

enum honest_aim { FOR_BELIEFS, FOR_SHORTER_WAYS, FOR_NEW_STATES, HONEST_AIMS };

/* Plays one more honest episode, and returns its number of steps: 0 if the aim needs none. */
size_t baseline_extend(struct lab *lab, enum honest_aim aim);
/* The same, but returns false instead once there is enough to begin experiments. */
bool baseline_extend_until_enough(struct lab *lab);
/* Finds how long a dropped player is still listed. It may take many seconds. */
void baseline_measure_grace(struct lab *lab);
