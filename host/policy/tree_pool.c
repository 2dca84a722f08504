#include "policy/tree_pool.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

static bool needs_nothing_said(struct session *session, const st_action *action)
{
    for (const st_param *param = action->params; param && param->name; param++)
        if (param->required)
            return false;
    return !(action->flags & ST_ACTION_ON_REQUEST) &&
           session_check_params(session, action, &(st_value){.type = ST_OBJECT},
                                &(struct error){0});
}

void tree_pool_find_free_actions(struct tree_pool *pool, struct session *session)
{
    for (const st_action *action = session->setup.adapter->is.actions; action && action->name;
         action++)
        if (needs_nothing_said(session, action))
            APPEND(pool->free_actions, pool->free_action_count) = action;
}

bool tree_pool_add(struct tree_pool *pool, enum tree_source source, struct tree *tree,
                   struct session *session)
{
    if (!tree)
        return false;
    APPEND(pool->paths, pool->path_count) =
        finding_clean_text(&tree->arena, session->setup.secrets, tree->path, PATH_MAX);
    APPEND(pool->lists[source].trees, pool->lists[source].count) = tree;
    return true;
}

const struct tree *tree_pool_assign(const struct tree_pool *pool, uint32_t agent,
                                    enum tree_source *source)
{
    static const enum tree_source mix[] = {SAVED, HANDWRITTEN, GENERATED, SAVED, GENERATED};
    enum tree_source round[COUNT_OF(mix)];
    size_t size = 0, in_round = 0, before = 0;
    for (size_t i = 0; i < COUNT_OF(mix); i++)
        if (mix[i] == GENERATED ? pool->generates : pool->lists[mix[i]].count > 0)
            round[size++] = mix[i];
    *source = size ? round[agent % size] : HANDWRITTEN;
    if (!size || *source == GENERATED)
        return NULL;
    for (size_t i = 0; i < size; i++) {
        in_round += round[i] == *source;
        before += round[i] == *source && i < agent % size;
    }
    const struct tree_list *tree_list = &pool->lists[*source];
    return tree_list->trees[(agent / size * in_round + before) % tree_list->count];
}

void tree_pool_free(struct tree_pool *pool)
{
    for (struct tree_list *tree_list = pool->lists; tree_list < pool->lists + GENERATED;
         tree_list++) {
        for (size_t i = 0; i < tree_list->count; i++)
            tree_free(tree_list->trees[i]);
        free(tree_list->trees);
    }
    free(pool->paths);
    free(pool->free_actions);
}
