/* One agent's place in its tree. */
#pragma once

#include "engine/event.h"
#include "policy/tree.h"

enum outcome { OUTCOME_NONE, OUTCOME_SUCCESS, OUTCOME_FAILURE };

struct cursor {
    const struct tree *tree;
    struct frame *frames;
    uint32_t depth;
    enum outcome outcome; /* of the node that ended last, for its parent */
    uint64_t tick;
    struct random random;
};

/* With no tree, the cursor does nothing. */
void cursor_init(struct cursor *cursor, const struct tree *tree, struct random random);
void cursor_free(struct cursor *cursor);
void cursor_rewind(struct cursor *cursor);
/* Runs the tree until an action or a wait takes the tick, or nothing in it can. */
void cursor_tick(struct cursor *cursor, struct agent *agent);

/* `given`, with the rest drawn from what is on offer. With nothing on offer it is NULL, unless
 * `at_any_cost`. */
const st_value *draw_params(struct agent *agent, const st_action *action, const st_value *given,
                            struct random *random, bool at_any_cost);
