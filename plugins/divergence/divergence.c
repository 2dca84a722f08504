/* Detects agents that hold the same version of a shared state with different content. */
#include <detector.h>

#include <stdlib.h>

enum { STATE_BYTES = 1 << 20, DEPTH_LIMIT = 64 };

struct options {
    int64_t confirm_checks;
};

/* One agent's copy of the state. Its sample holds these three strings, end to end. */
struct copy {
    const char *name, *version, *json;
    const st_view *holder;
};

static void on_sample(st_ctx *ctx)
{
    const st_value *shared = st_fact(ctx, "shared"), *value = st_get(ctx, shared, "value");
    const char *name = st_as_id(ctx, st_get(ctx, shared, "name")),
               *version = st_as_id(ctx, st_get(ctx, shared, "version"));
    if (!name || !version || !value)
        return;
    const char *json = st_to_json(ctx, value);
    uint64_t size = strlen(name) + strlen(version) + strlen(json) + 3;
    if (size > STATE_BYTES)
        return;
    char *sample = st_scratch(ctx, size);
    stpcpy(stpcpy(stpcpy(sample, name) + 1, version) + 1, json);
    st_add_to_sample(ctx, sample, size);
}

static int by_state(const struct copy *first, const struct copy *second)
{
    int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->version, second->version);
}

static int by_state_and_agent(const void *a, const void *b)
{
    const struct copy *first = a, *second = b;
    int order = by_state(first, second);
    return order ? order
                 : (first->holder->agent > second->holder->agent) -
                       (first->holder->agent < second->holder->agent);
}

struct difference {
    const char *path;
    const st_value *sides[2];
};

/* Looks for a difference between two values, ignoring the order of an object's keys. */
static bool find_difference(st_ctx *ctx, struct difference *found, int depth)
{
    struct difference here = *found;
    uint32_t type = st_type_of(ctx, here.sides[0]);
    if (type != st_type_of(ctx, here.sides[1]))
        return true;
    if (type < ST_ARRAY || depth == DEPTH_LIMIT)
        return strcmp(st_to_json(ctx, here.sides[0]), st_to_json(ctx, here.sides[1])) != 0;
    for (int side = 0; side < 2; side++) {
        for (uint64_t i = 0; i < st_size_of(ctx, here.sides[side]); i++) {
            const char *key = st_key_at(ctx, here.sides[side], i), *dot = depth ? "." : "";
            if (side && (key ? st_get(ctx, here.sides[0], key) : st_at(ctx, here.sides[0], i)))
                continue;
            found->path = key ? st_format(ctx, "%s%s%.100s", here.path, dot, key)
                              : st_format(ctx, "%s%s%u", here.path, dot, (unsigned)i);
            for (int each = 0; each < 2; each++)
                found->sides[each] =
                    key ? st_get(ctx, here.sides[each], key) : st_at(ctx, here.sides[each], i);
            if (find_difference(ctx, found, depth + 1))
                return true;
        }
    }
    return false;
}

static void compare(st_ctx *ctx, const struct copy *first, const struct copy *second)
{
    struct difference found = {"",
                               {st_from_json(ctx, first->json, strlen(first->json)),
                                st_from_json(ctx, second->json, strlen(second->json))}};
    if (!find_difference(ctx, &found, 0) ||
        st_confirm(ctx, first->name, NULL) < ((const struct options *)ctx->options)->confirm_checks)
        return;
    st_report(
        ctx,
        ST_FINDING(.rule = "state_diverged", .about = second->holder, .key = first->name,
                   .cooldown_us = ST_ONCE,
                   .description = st_format(
                       ctx, "At version %.40s of %.200s, agent-%u and agent-%u differ at \"%s\"",
                       first->version, first->name, first->holder->agent, second->holder->agent,
                       found.path),
                   .metadata =
                       ST_FIELDS(ctx, {"state", st_text(ctx, first->name)},
                                 {"version", st_text(ctx, first->version)},
                                 {"path", st_text(ctx, found.path)}, {"value", found.sides[1]},
                                 {"otherValue", found.sides[0]})));
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    (void)check;
    struct copy *copies = st_scratch(ctx, ctx->run->agent_count * sizeof *copies);
    size_t count = 0;
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const char *name = st_sample_of(ctx, agent, NULL),
                   *version = name ? strchr(name, '\0') + 1 : NULL;
        if (name && !st_view_of(ctx, agent)->unreliable)
            copies[count++] =
                (struct copy){name, version, strchr(version, '\0') + 1, st_view_of(ctx, agent)};
    }
    qsort(copies, count, sizeof *copies, by_state_and_agent);
    for (size_t i = 1; i < count; i++) {
        if (by_state(&copies[i - 1], &copies[i]) != 0)
            continue;
        st_checked(ctx, 1);
        void *mark = st_scratch_mark(ctx);
        if (strcmp(copies[i - 1].json, copies[i].json) != 0)
            compare(ctx, &copies[i - 1], &copies[i]);
        st_scratch_rewind(ctx, mark);
    }
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, "no two agents held one version of a state that the adapter calls shared");
}

static const st_option options[] = {
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks in a row at which a state must differ"},
    {0},
};

static const st_rule rules[] = {
    {"state_diverged", "Players hold different copies of one state", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "divergence",
        .version = "1",
        .help = "Agents that hold one version of a state, but not the same content",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .on_sample = on_sample,
        .on_check = on_check,
        .on_end = on_end,
    };
    return &plugin;
}
