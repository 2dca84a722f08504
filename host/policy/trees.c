/* The policy by which each agent runs a behaviour tree: one from the pool, or generated ones. */
#include "base/memory.h"
#include "policy/explorer.h"
#include "policy/policy.h"

#include <stdlib.h>

struct trees {
    const struct policies *policies;
    struct corpus corpus;
    struct tree_agent {
        struct cursor cursor;
        struct explorer explorer;
        bool explores;
    } agents[];
};

static void *create(struct policies *policies)
{
    if (!policies->setup.pool)
        return NULL;
    struct trees *trees =
        must_zalloc(1, sizeof *trees + policies->agent_count * sizeof *trees->agents);
    trees->policies = policies;
    for (uint32_t i = 0; i < policies->agent_count; i++) {
        const struct agent *agent = policies->agents[i];
        enum tree_source source = HANDWRITTEN;
        trees->agents[i].cursor =
            (struct cursor){.random = agent_stream(agent, TREE_STREAM), .chaos = policies->chaos};
        cursor_set_tree(&trees->agents[i].cursor,
                        tree_pool_assign(policies->setup.pool, agent->view.agent, &source));
        trees->agents[i].explores = source == GENERATED;
    }
    return trees;
}

/* A tree's first steps, such as taking a seat, are needed again after a fresh login. */
static void playing(void *state, struct agent *agent)
{
    struct tree_agent *own = &((struct trees *)state)->agents[agent->index];
    if (!agent->view.resuming && !own->explores && !own->cursor.keeps_its_place)
        own->cursor.depth = 0;
    own->cursor.keeps_its_place = false;
}

static bool tick(void *state, struct agent *agent)
{
    struct trees *trees = state;
    struct tree_agent *own = &trees->agents[agent->index];
    if (own->explores)
        explorer_tick(&own->explorer, &trees->corpus, trees->policies->setup.pool, &own->cursor,
                      agent);
    cursor_tick(&own->cursor, agent);
    return true;
}

static void free_trees(void *state)
{
    struct trees *trees = state;
    for (uint32_t i = 0; i < trees->policies->agent_count; i++) {
        cursor_free(&trees->agents[i].cursor);
        tree_free(trees->agents[i].explorer.tree);
    }
    free(trees);
}

const struct policy trees_policy = {
    .create = create, .playing = playing, .tick = tick, .free = free_trees};
