/* A behaviour tree, checked against an adapter. Agents share it, and it never changes. */
#pragma once

#include "engine/session.h"

enum { TREE_FORMAT = 1 };
#define TREE_RANDOM_VALUE "__random__"
#define TREE_WAY_OUT "way out" /* names the part that all generated trees share */
#define REPEAT_FOREVER (-1)

enum node_type {
    NODE_SEQUENCE,
    NODE_SELECTOR,
    NODE_RANDOM_SELECTOR,
    NODE_REPEAT,
    NODE_ACTION,
    NODE_WAIT,
    NODE_CONDITION,
    NODE_PROBABILITY,
    NODE_CHAOS,
};

enum test { TEST_EQUALS, TEST_NOT_EQUALS, TEST_ABOVE, TEST_BELOW, TEST_EXISTS, TEST_OFFERED };

struct node {
    enum node_type type;
    uint32_t child_count;
    struct node *children;
    double weight; /* under a random selector */
    double chance;
    int64_t count; /* repeats, or ticks to wait */
    const st_action *action;
    const st_value *params;
    enum test test;
    const char *path;
    const st_value *operand;
    struct misbehaviour *misbehaviour;
    bool variant_is_chosen;
};

struct tree {
    const char *path;
    const st_value *json;
    struct node root;
    uint32_t depth, node_count;
    struct arena arena;
};

/* NULL on failure. An error names the file and the JSON path. */
struct tree *tree_load(const char *path, struct session *session, struct error *error);
/* The same for JSON text. With no `session` the adapter does not check params, and any thread may
 * call it. */
struct tree *tree_parse(const char *name, const char *text, const struct plugin *game,
                        struct session *session, struct error *error);
void tree_free(struct tree *tree);

/* "generated" or "llm" for a tree that no person wrote; otherwise NULL. */
static inline const char *tree_origin(const struct tree *tree)
{
    return value_text(value_get(tree->json, "origin"));
}

static inline bool tree_value_is_random(const st_value *value)
{
    return value_text(value) && strcmp(value->text, TREE_RANDOM_VALUE) == 0;
}
