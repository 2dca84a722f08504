/*
 * Trees that nobody wrote. An agent runs each for a few seconds. One that reached something new is
 * kept, and later trees are mostly variations on those.
 */
#pragma once

#include "policy/cursor.h"
#include "policy/tree_pool.h"

enum { MOST_PHRASES = 8, TREES_KEPT = 64 };

/* A generated tree is a few phrases: an action, so many times, with a wait after each. */
struct recipe {
    struct phrase {
        uint16_t action;
        uint8_t times, wait;
    } phrases[MOST_PHRASES];
    uint8_t count;
    float promise;
};

/* For one thread. A zeroed one is empty. */
struct corpus {
    struct recipe recipes[TREES_KEPT];
    size_t count;
};

/* A zeroed one has not begun. */
struct explorer {
    struct tree *tree;
    struct recipe recipe;
    uint32_t ticks_left;
};

/* Before each tick of `cursor`, whose tree it replaces from time to time. */
void explorer_tick(struct explorer *explorer, struct corpus *corpus, const struct tree_pool *pool,
                   struct cursor *cursor, struct agent *agent);
void explorer_free(struct explorer *explorer);
/* The tree, as JSON, for the text of a STEP_TAKES_TREE. */
void explorer_write_recalled(struct buffer *out, const char *text, const struct tree_pool *pool);
