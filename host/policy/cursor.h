/* One agent's place in its tree. */
#pragma once

#include "engine/event.h"
#include "policy/tree.h"

enum outcome { OUTCOME_NONE, OUTCOME_SUCCESS, OUTCOME_FAILURE };

/* Start with {.random, .chaos}. */
struct cursor {
    const struct tree *tree;
    struct frame *frames;
    uint32_t depth;
    enum outcome outcome; /* of the node that ended last, for its parent */
    uint64_t tick;
    struct random random;
    struct chaos *chaos;
    bool keeps_its_place; /* a chaos node ended the connection, so the tree goes on after the login
                           */
};

/* Starts `tree` from its root. With no tree, the cursor does nothing. */
void cursor_set_tree(struct cursor *cursor, const struct tree *tree);
void cursor_free(struct cursor *cursor);

/* Runs the tree until an action or a wait takes the tick, or nothing in it can. */
void cursor_tick(struct cursor *cursor, struct agent *agent);
