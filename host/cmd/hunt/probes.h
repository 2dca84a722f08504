/* What a hunt learns from its episodes without a detector. Hold the lock. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Learns which types of message come while nobody acts, from the wait after the last step. */
void probe_periodic(struct hunt *hunt, const struct episode *episode);
/* Learns which types come with a success, and so are no refusals. */
void probe_successes(struct hunt *hunt, struct episode *episode);
/* Learns which actions leave, and how large their answers are. Refusals must be known first. */
void probe_actions(struct hunt *hunt, struct episode *episode);
/* Learns the types that answer nonsense. */
void probe_refusals(struct hunt *hunt, struct episode *episodes, size_t count);
/* Learns how long each action's effects take, and from that the time to settle. */
void probe_delays(struct hunt *hunt);

/* How many agents play in the first one's room at the end. */
uint32_t probe_room_size(const struct episode *episode);
/* Counts how often each action is refused, works twice in a row, or works only once. */
void probe_outcomes(struct hunt *hunt, const struct episode *episode);
