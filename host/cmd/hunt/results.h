/* A hunt's reproductions and findings, and what it learned. Hold the lock, or have the labs at
 * rest. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Writes the reproduction of a proved suspect at once, so that an interrupt cannot lose it. */
void results_save(struct hunt *hunt, struct suspect *suspect);
void results_add_outage(struct hunt *hunt, const struct repro *last_played);
/* Adds each suspect that the final beliefs still bear out to the workspace's findings. */
void results_publish(struct hunt *hunt);
/* Returns the message that a finding points at, or NULL. */
const st_event *evidence_of(const struct episode *episode, const struct finding *finding);
