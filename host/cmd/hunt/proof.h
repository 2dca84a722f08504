/* One play of an experiment and its control, in search of one fingerprint. */
#pragma once

#include "base/clock.h"
#include "cmd/hunt/hunt.h"

enum { SLOW_PLAY_US = 2 * US_PER_SECOND };

/* Plays a copy of `plan`. Returns NULL unless the finding comes and the control confirms it. */
struct proof *proof_play(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool on_fresh_server);
void proof_free(struct proof *proof);
