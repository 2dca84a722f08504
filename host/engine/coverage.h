/* What the agents of one thread have reached. Coverages merge exactly. A zeroed one is empty. */
#pragma once

#include "base/histogram.h"
#include "base/map.h"
#include "value/value.h"

enum { LONGEST_COUNTED_NAME = 80 }; /* in bytes */

struct named_count {
    char *name;
    uint64_t count, bytes;
    struct histogram *latency; /* NULL with none */
};

/* At most 500 names are kept apart, and the rest share one. */
struct name_counts {
    struct named_count *all;
    size_t count;
    struct map index;
};

struct coverage {
    struct name_counts actions, message_types, error_codes, misbehaviours;
    struct name_counts refusals; /* by code and text */
    struct map action_pairs, states;
};

/* Each is true the first time. */
bool name_counts_add(struct name_counts *counts, const char *name, uint64_t times, uint64_t bytes);
bool coverage_add_pair(struct coverage *coverage, const char *earlier, const char *later);
/* States count as one unless they differ in a flag, a key, or the rough size of a number or list.
 */
bool coverage_add_state(struct coverage *coverage, const st_value *state);

/* Adds the name if it is new. */
struct histogram *name_counts_latency(struct name_counts *counts, const char *name);
uint64_t name_counts_of(const struct name_counts *counts, const char *name);
void coverage_merge(struct coverage *into, const struct coverage *from);
void coverage_free(struct coverage *coverage);
