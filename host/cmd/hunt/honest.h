/* Learning from one honest episode. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Plays `plan` and learns from it, unless the server dies. Returns as lab_play() does. */
bool honest_play(struct lab *lab, struct plan *plan, struct episode *episode);
