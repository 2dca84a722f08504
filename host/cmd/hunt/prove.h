/* From a suspicion to a proved finding with a short reproduction. Call these without the lock. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Judges an episode that was played from `plan`, and tries to prove each new suspicion in it. */
void prove_what_was_found(struct lab *lab, const struct plan *plan, struct episode *episode);
