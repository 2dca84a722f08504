/* Every distinct reply cycle, found in one pass over the forest of replies. */
#pragma once

#include "replies.h"

struct found_cycle {
    uint64_t key;
    uint32_t seen_from;  /* the earliest record whose chain of replies leads back to the cycle */
    uint32_t closer;     /* the record at which that chain enters the cycle */
    uint32_t stalled_at; /* the latest record at which it was stalled */
    uint32_t agent_count, laps, flags;
};

/* Fills a table of found_cycle. False when out of memory. */
bool sti_find_cycles(const st_introspect *introspect, const struct replies *replies,
                     struct table *cycles);
