/* Looks for a control that confirms what an experiment seemed to show. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Returns a second play of the episode with such a control, or NULL. Call it without the lock. */
struct proof *controls_find_proof(struct lab *lab, const struct plan *plan, struct episode *episode,
                                  const struct finding *finding, const char *fingerprint);
