/* The signals as a forest, in which each reply is a child of the signal that it answers. */
#pragma once

#include "store.h"

/* Each array is indexed by record, and holds record indexes or NOWHERE. */
struct replies {
    uint32_t *parent, *first_child, *next_sibling;
    uint64_t linked, unknown, circular;
};

/* Builds the forest, breaking circular replies at the one logged first. The caller frees `replies`
 * even on failure. */
bool sti_link_replies(const struct table *records, struct replies *replies);
void sti_free_replies(struct replies *replies);
