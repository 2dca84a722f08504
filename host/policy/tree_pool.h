/* The trees of a run, by where they come from, and which agent gets which. */
#pragma once

#include "policy/tree.h"

enum tree_source { HANDWRITTEN, SAVED, GENERATED };

/* A zeroed one is empty. */
struct tree_pool {
    struct tree_list {
        struct tree **trees;
        size_t count;
    } lists[GENERATED];
    const char **paths; /* of all those trees, safe for a report */
    size_t path_count;
    bool generates;
    /* The actions that need nothing said about them, and so may be chosen blindly. */
    const st_action **free_actions;
    size_t free_action_count;
};

void tree_pool_find_free_actions(struct tree_pool *pool, struct session *session);
/* Takes `tree` over. False if it is NULL. */
bool tree_pool_add(struct tree_pool *pool, enum tree_source source, struct tree *tree,
                   struct session *session);
/* Two agents in five get saved trees, two generated ones and one a handwritten one. NULL for
 * generated, or none. */
const struct tree *tree_pool_assign(const struct tree_pool *pool, uint32_t agent,
                                    enum tree_source *source);
void tree_pool_free(struct tree_pool *pool);
