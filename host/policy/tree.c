#include "policy/tree.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { FILE_LIMIT = 1 << 20, NODE_LIMIT = 10000, DEPTH_LIMIT = 64, PLACE_SHOWN = 300 };

struct loading {
    struct tree *tree;
    struct session *session;
    const struct plugin *game;
    const char *place; /* the JSON path of an error, built from its end as the calls return */
    struct error *error;
};

static const char *const test_keys[] = {"equals", "not_equals", "above", "below", "exists"};

static bool load_node(struct loading *loading, const st_value *json, struct node *node,
                      uint32_t depth);

static bool wrong_at(struct loading *loading, const char *key)
{
    loading->place = arena_printf(&loading->tree->arena, ".%.80s%s", key, loading->place);
    return false;
}

static bool expect(struct loading *loading, const st_value *json, const char *key, bool holds,
                   const char *expected)
{
    if (holds)
        return true;
    if (!value_get(json, key))
        return fail(loading->error, "\"%s\" is missing: expected %s", key, expected);
    const char *found = json_to_text(&loading->tree->arena, value_get(json, key));
    error_set(loading->error, "expected %s, not %.*s", expected,
              (int)utf8_cut(found, strlen(found), 60), found);
    return wrong_at(loading, key);
}

static bool check_name(struct loading *loading, const char *name, const char *known,
                       const char *what)
{
    if (st_list_has(known, name))
        return true;
    struct suggestion suggestion = {.typed = name};
    suggest_list(&suggestion, known);
    return fail_unknown(loading->error, what, &suggestion);
}

static bool check_keys(struct loading *loading, const st_value *json, const char *known,
                       const char *what)
{
    const char *list = text_split_commas(&loading->tree->arena, known);
    for (uint64_t i = 0; i < value_size(json); i++) {
        const char *key = value_key_at(json, i);
        if (!check_name(loading, key, list, what))
            return wrong_at(loading, key);
        if (value_get(json, key) != value_at(json, i))
            return fail(loading->error, "\"%s\" is given twice", key);
    }
    return true;
}

static bool load_children(struct loading *loading, const st_value *json, struct node *node,
                          uint32_t depth)
{
    const st_value *children = value_get(json, "children");
    if (!expect(loading, json, "children", value_type(children) == ST_ARRAY && children->size,
                "an array of one node or more"))
        return false;
    if (children->size > NODE_LIMIT)
        return fail(loading->error, "the tree has more than the limit of %d nodes", NODE_LIMIT);
    node->child_count = children->size;
    node->children = arena_zalloc(&loading->tree->arena, children->size * sizeof *node);
    for (uint32_t i = 0; i < node->child_count; i++)
        if (!load_node(loading, value_at(children, i), &node->children[i], depth + 1))
            return wrong_at(loading, arena_printf(&loading->tree->arena, "children[%u]", i));
    return true;
}

static bool load_only_child(struct loading *loading, const st_value *json, struct node *node,
                            uint32_t depth)
{
    const st_value *child = value_get(json, "child");
    if (!expect(loading, json, "child", child, "a node"))
        return false;
    node->child_count = 1;
    node->children = arena_zalloc(&loading->tree->arena, sizeof *node);
    return load_node(loading, child, node->children, depth + 1) || wrong_at(loading, "child");
}

static bool load_weights(struct loading *loading, const st_value *json, struct node *node)
{
    const st_value *weights = value_get(json, "weights");
    bool valid = !weights || (weights->type == ST_ARRAY && weights->size == node->child_count);
    double total = 0;
    for (uint32_t i = 0; valid && i < node->child_count; i++) {
        double *weight = &node->children[i].weight;
        *weight = 1;
        valid = !weights || (value_number(value_at(weights, i), weight) && *weight >= 0);
        total += *weight;
    }
    return expect(loading, json, "weights", valid && total > 0 && isfinite(total),
                  arena_printf(&loading->tree->arena,
                               "%u number%s, one for each child, none negative and not all 0",
                               node->child_count, plural(node->child_count)));
}

static bool load_count(struct loading *loading, const st_value *json, struct node *node)
{
    const st_value *count = value_get(json, "count");
    node->count = REPEAT_FOREVER;
    return expect(loading, json, "count",
                  (value_text(count) && strcmp(count->text, "forever") == 0) ||
                      (value_int(count, &node->count) && node->count >= 0),
                  "a whole number from 0 up, or \"forever\"");
}

static bool find_action(struct loading *loading, const st_value *json, const char *key,
                        struct node *node)
{
    const char *name = value_text(value_get(json, key));
    if (!name)
        return expect(loading, json, key, false, "the name of an action");
    node->action = plugin_action(loading->game, name);
    if (node->action)
        return true;
    struct suggestion suggestion = {.typed = name};
    for (const st_action *action = loading->game->is.actions; action && action->name; action++)
        suggest(&suggestion, action->name);
    error_unknown(loading->error,
                  arena_printf(&loading->tree->arena, "%s action", loading->game->is.name),
                  &suggestion);
    return wrong_at(loading, key);
}

static bool check_param(struct loading *loading, const st_value *params, const st_param *param)
{
    const st_value *value = value_get(params, param->name);
    if (!value)
        return expect(loading, params, param->name, !param->required,
                      param->type ? value_type_name(param->type) : "a value");
    if (tree_value_is_random(value))
        return expect(loading, params, param->name, param->choices || param->one_of,
                      "a value of your own, since the adapter offers none");
    if (!expect(loading, params, param->name, !param->type || param->type == value->type,
                value_type_name(param->type)))
        return false;
    return !param->one_of || !value_text(value) ||
           check_name(loading, value->text, text_split_commas(&loading->tree->arena, param->one_of),
                      param->name) ||
           wrong_at(loading, param->name);
}

static bool load_params(struct loading *loading, const st_value *json, struct node *node)
{
    struct arena *arena = &loading->tree->arena;
    node->params = value_get(json, "params");
    if (!node->params)
        node->params = value_of_members(arena, NULL, 0);
    if (!expect(loading, json, "params", node->params->type == ST_OBJECT, "an object"))
        return false;
    const char *names = "";
    for (const st_param *param = node->action->params; param && param->name; param++)
        names = arena_printf(arena, "%s,%s", names, param->name);
    bool ok = check_keys(loading, node->params, names,
                         arena_printf(arena, "%s parameter", node->action->name));
    for (const st_param *param = node->action->params; ok && param && param->name; param++)
        ok = check_param(loading, node->params, param);
    if (ok && loading->session)
        ok = session_check_params(loading->session, node->action, node->params, loading->error);
    return ok || wrong_at(loading, "params");
}

static bool check_state_path(struct loading *loading, const char *path)
{
    struct arena *arena = &loading->tree->arena;
    const st_plugin *game = &loading->game->is;
    if (!game->state)
        return fail(loading->error, "the %s adapter shows no state to test", game->name);
    return !game->state_fields ||
           check_name(loading, arena_copy(arena, path, strcspn(path, ".")),
                      text_split_commas(arena, game->state_fields), "state field") ||
           wrong_at(loading, "path");
}

static bool load_condition(struct loading *loading, const st_value *json, struct node *node)
{
    unsigned tests = 0;
    for (size_t test = 0; test < COUNT_OF(test_keys); test++) {
        if (value_get(json, test_keys[test])) {
            node->test = (enum test)test;
            node->operand = value_get(json, test_keys[test]);
            tests++;
        }
    }
    if (value_get(json, "offered") && !tests && !value_get(json, "path")) {
        node->test = TEST_OFFERED;
        return find_action(loading, json, "offered", node);
    }
    node->path = value_text(value_get(json, "path"));
    if (!node->path || tests != 1 || value_get(json, "offered"))
        return fail(loading->error, "a condition has either \"offered\", or a \"path\" and one of "
                                    "\"equals\", \"not_equals\", \"above\", \"below\", \"exists\"");
    uint32_t type = node->test == TEST_EXISTS ? ST_BOOL : ST_NUMBER;
    return expect(loading, json, test_keys[node->test],
                  node->test <= TEST_NOT_EQUALS || value_type(node->operand) == type,
                  value_type_name(type)) &&
           check_state_path(loading, node->path);
}

static bool load_chaos(struct loading *loading, const st_value *json, struct node *node)
{
    const char *name = value_text(value_get(json, "name"));
    node->misbehaviour = arena_zalloc(&loading->tree->arena, sizeof *node->misbehaviour);
    if (!expect(loading, json, "name", name, "a misbehaviour, such as \"mutate\""))
        return false;
    if (!misbehaviour_kind_named(name, &node->misbehaviour->kind, loading->error))
        return wrong_at(loading, "name");
    if (!misbehaviour_read_details(json, node->misbehaviour, &node->variant_is_chosen,
                                   loading->error))
        return false;
    return value_get(json, "action")
               ? find_action(loading, json, "action", node) && load_params(loading, json, node)
               : expect(loading, json, "action", !value_get(json, "params"),
                        "the action that the params are for");
}

static bool load_body(struct loading *loading, const st_value *json, struct node *node,
                      uint32_t depth)
{
    switch (node->type) {
    case NODE_RANDOM_SELECTOR:
        return load_children(loading, json, node, depth) && load_weights(loading, json, node);
    case NODE_REPEAT:
        return load_count(loading, json, node) && load_only_child(loading, json, node, depth);
    case NODE_ACTION:
        return find_action(loading, json, "name", node) && load_params(loading, json, node);
    case NODE_WAIT:
        return expect(loading, json, "ticks",
                      value_int(value_get(json, "ticks"), &node->count) && node->count >= 0,
                      "a whole number from 0 up");
    case NODE_CHAOS:
        return load_chaos(loading, json, node);
    case NODE_CONDITION:
        return load_condition(loading, json, node);
    case NODE_PROBABILITY:
        return expect(loading, json, "chance",
                      value_number(value_get(json, "chance"), &node->chance) && node->chance >= 0 &&
                          node->chance <= 1,
                      "a number from 0 to 1") &&
               load_only_child(loading, json, node, depth);
    default:
        return load_children(loading, json, node, depth);
    }
}

static bool load_node(struct loading *loading, const st_value *json, struct node *node,
                      uint32_t depth)
{
    static const struct {
        const char *name, *keys;
    } types[] = {
        [NODE_SEQUENCE] = {"sequence", "children"},
        [NODE_SELECTOR] = {"selector", "children"},
        [NODE_RANDOM_SELECTOR] = {"random_selector", "children,weights"},
        [NODE_REPEAT] = {"repeat", "count,child"},
        [NODE_ACTION] = {"action", "name,params"},
        [NODE_WAIT] = {"wait", "ticks"},
        [NODE_CONDITION] = {"condition", "offered,path,equals,not_equals,above,below,exists"},
        [NODE_PROBABILITY] = {"probability", "chance,child"},
        [NODE_CHAOS] = {"chaos", "action,params,how,path"},
    };
    struct tree *tree = loading->tree;
    if (depth > DEPTH_LIMIT)
        return fail(loading->error, "the tree is deeper than the limit of %d", DEPTH_LIMIT);
    if (++tree->node_count > NODE_LIMIT)
        return fail(loading->error, "the tree has more than the limit of %d nodes", NODE_LIMIT);
    tree->depth = depth > tree->depth ? depth : tree->depth;
    if (value_type(json) != ST_OBJECT)
        return fail(loading->error, "expected a node, which is an object, not %s",
                    value_type_name(value_type(json)));
    struct suggestion suggestion = {.typed = value_text(value_get(json, "type"))};
    if (!suggestion.typed)
        return expect(loading, json, "type", false, "a node type, such as \"sequence\"");

    for (size_t type = 0; type < COUNT_OF(types); type++) {
        if (strcmp(types[type].name, suggestion.typed) != 0)
            continue;
        node->type = (enum node_type)type;
        const char *keys = arena_printf(&tree->arena, "type,%s,name,description%s",
                                        types[type].keys, depth == 1 ? ",format,origin,found" : "");
        return check_keys(loading, json, keys, "key") && load_body(loading, json, node, depth);
    }
    for (size_t type = 0; type < COUNT_OF(types); type++)
        suggest(&suggestion, types[type].name);
    error_unknown(loading->error, "node type", &suggestion);
    return wrong_at(loading, "type");
}

static bool load_root(struct loading *loading, const st_value *json)
{
    const st_value *format = value_get(json, "format");
    int64_t version = 0;
    return expect(loading, json, "format",
                  !format || (value_int(format, &version) && version == TREE_FORMAT),
                  "1, the newest format that this swarmtest reads") &&
           load_node(loading, json, &loading->tree->root, 1);
}

/* Returns the tree with its nodes loaded. If its JSON is missing or invalid, frees it. */
static struct tree *checked(const char *path, struct loading loading)
{
    struct tree *tree = loading.tree;
    tree->path = arena_strdup(&tree->arena, path);
    if (tree->json && load_root(&loading, tree->json))
        return tree;
    size_t size = strlen(loading.place), skipped = size > PLACE_SHOWN ? size - PLACE_SHOWN : 0;
    if (tree->json)
        error_prefix(loading.error, "%s: $%s%s", path, skipped ? "…" : "", loading.place + skipped);
    tree_free(tree);
    return NULL;
}

struct tree *tree_load(const char *path, struct session *session, struct error *error)
{
    struct tree *tree = must_zalloc(1, sizeof *tree);
    tree->json = json_read_file(&tree->arena, path, FILE_LIMIT, error);
    return checked(path, (struct loading){tree, session, session->setup.adapter, "", error});
}

struct tree *tree_parse(const char *name, const char *text, const struct plugin *game,
                        struct session *session, struct error *error)
{
    struct tree *tree = must_zalloc(1, sizeof *tree);
    tree->json = json_parse(&tree->arena, text, strlen(text), error);
    return checked(name, (struct loading){tree, session, game, "", error});
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    arena_free(&tree->arena);
    free(tree);
}
