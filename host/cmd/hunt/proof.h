/* One play of an experiment and its control, in search of one fingerprint. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Plays a copy of `plan`. Returns NULL unless the finding comes and the control confirms it. */
struct proof *proof_play(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool on_fresh_server);
/* Judges it again, by what is now believed. */
bool proof_holds(struct hunt *hunt, struct proof *proof, const char *fingerprint);
void proof_free(struct proof *proof);
