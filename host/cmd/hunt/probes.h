/* What a hunt learns from its episodes without a detector. Hold the lock. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Learns which types of message come while nobody acts, from the wait after the last step. */
void probe_periodic(struct hunt *hunt, const struct episode *episode);
/* Learns which types come with a success and so are no refusals, and which actions leave. */
void probe_honest_steps(struct hunt *hunt, struct episode *episode);
/* Learns the types that answer nonsense. */
void probe_refusals(struct hunt *hunt, struct episode *episodes, size_t count);
/* Learns how long each action's effects take, and from that the time to settle. */
void probe_delays(struct hunt *hunt);

/* How many agents play in the first one's room at the end. */
uint32_t probe_room_size(const struct episode *episode);
/* Counts the actions that work twice in a row, and those that work only once. */
void probe_repeats(struct hunt *hunt, const struct episode *episode);
