/* Detects a unique item that two players hold. */
#include <detector.h>

#include <stdlib.h>

enum { SAMPLE_BYTES = 256 * 1024 };

struct options {
    int64_t confirm_checks;
};

struct holding {
    const char *item;
    const st_view *holder;
};

/* Adds the agent's item ids to its sample, as a packed list. */
static void on_sample(st_ctx *ctx)
{
    const st_value *items = st_fact(ctx, "holdings");
    uint64_t count = st_size_of(ctx, items), size = 0, kept = 0;
    const char **ids = st_scratch(ctx, count * sizeof(const char *));
    for (uint64_t i = 0; i < count && size < SAMPLE_BYTES; i++) {
        ids[kept] = st_as_id(ctx, st_at(ctx, items, i));
        if (ids[kept] && *ids[kept] && strlen(ids[kept]) < SAMPLE_BYTES)
            size += strlen(ids[kept++]) + 1;
    }
    char *list = st_scratch(ctx, size + 1), *end = list;
    for (uint64_t i = 0; i < kept; i++)
        end = stpcpy(end, ids[i]) + 1;
    *end = '\0';
    if (kept)
        st_add_to_sample(ctx, list, size + 1);
}

static int by_item_and_agent(const void *a, const void *b)
{
    const struct holding *first = a, *second = b;
    int order = strcmp(first->item, second->item);
    return order ? order
                 : (first->holder->agent > second->holder->agent) -
                       (first->holder->agent < second->holder->agent);
}

/* Collects all agents' items, and returns the count. Only counts if `holdings` is NULL. */
static size_t gather(st_ctx *ctx, struct holding *holdings)
{
    size_t count = 0;
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const char *list = st_sample_of(ctx, agent, NULL);
        const st_view *view = st_view_of(ctx, agent);
        ST_EACH (item, list && !view->unreliable ? list : "") {
            if (holdings)
                holdings[count] = (struct holding){item, view};
            count++;
        }
    }
    return count;
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    (void)check;
    struct holding *holdings = st_scratch(ctx, gather(ctx, NULL) * sizeof *holdings);
    size_t count = gather(ctx, holdings);
    qsort(holdings, count, sizeof *holdings, by_item_and_agent);
    st_checked(ctx, count);
    for (size_t i = 1; i < count; i++) {
        const st_view *first = holdings[i - 1].holder, *second = holdings[i].holder;
        const char *item = holdings[i].item;
        bool same_player = first == second ||
                           (*first->player_id && strcmp(first->player_id, second->player_id) == 0 &&
                            strcmp(first->room, second->room) == 0);
        if (same_player || strcmp(holdings[i - 1].item, item) != 0 ||
            st_confirm(ctx, st_format(ctx, "%u %u %s", first->agent, second->agent, item), NULL) <
                ((const struct options *)ctx->options)->confirm_checks)
            continue;
        st_report(
            ctx,
            ST_FINDING(.rule = "item_duplicated", .about = second, .key = item,
                       .cooldown_us = ST_ONCE,
                       .description = st_format(ctx, "agent-%u and agent-%u both hold %.200s",
                                                first->agent, second->agent, item),
                       .metadata = ST_FIELDS(ctx, {"item", st_text(ctx, item)},
                                             {"playerId", st_text(ctx, second->player_id)},
                                             {"otherPlayerId", st_text(ctx, first->player_id)})));
    }
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, "no agent held a unique thing, as far as the adapter says");
}

static const st_option options[] = {
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks in a row that both must hold it"},
    {0},
};

static const st_rule rules[] = {
    {"item_duplicated", "Two players hold one unique thing", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "ownership",
        .version = "1",
        .help = "One unique thing in two players' hands",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .on_sample = on_sample,
        .on_check = on_check,
        .on_end = on_end,
    };
    return &plugin;
}
