/* Generates trees. One that reaches new coverage is kept, and later ones mostly vary those. */
#pragma once

#include "policy/cursor.h"
#include "policy/tree_pool.h"

enum { MOST_PARTS = 8, TREES_KEPT = 64 };

/* A generated tree is a few parts: an action, so many times, with a wait after each. */
struct outline {
    struct part {
        uint16_t action;
        uint8_t times, wait;
    } parts[MOST_PARTS];
    uint8_t count;
    float score;
};

/* For one thread. A zeroed one is empty. */
struct corpus {
    struct outline outlines[TREES_KEPT];
    size_t count;
};

/* A zeroed one has not begun. Its owner frees `tree`. */
struct explorer {
    struct tree *tree;
    struct outline outline;
    uint32_t ticks_left;
};

/* Before each tick of `cursor`, whose tree it replaces from time to time. */
void explorer_tick(struct explorer *explorer, struct corpus *corpus, const struct tree_pool *pool,
                   struct cursor *cursor, struct agent *agent);

/* The tree, as JSON, for the text of a STEP_TAKES_TREE. */
void explorer_write_recalled(struct buffer *out, const char *text, const struct tree_pool *pool);
