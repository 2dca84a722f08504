/* Detects rooms that hold more players than their stated capacity. */
#include <detector.h>

#include <stdlib.h>

struct options {
    int64_t confirm_checks;
};

struct sample {
    int64_t capacity, present;
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Counts each player once, since the ghost detector reports players who are listed twice. */
static int64_t distinct_players(st_ctx *ctx)
{
    const char **ids = st_scratch(ctx, (ctx->view->player_count + 1) * sizeof(const char *));
    size_t count = 0;
    int64_t distinct = 0;
    ids[count++] = ctx->view->player_id;
    ST_EACH (id, ctx->view->players)
        ids[count++] = id;
    qsort(ids, count, sizeof(const char *), by_text);
    for (size_t i = 0; i < count; i++)
        distinct += !i || strcmp(ids[i], ids[i - 1]) != 0;
    return distinct;
}

static void on_sample(st_ctx *ctx)
{
    struct sample sample = {st_as_int(ctx, st_fact(ctx, "capacity"), 0),
                            ctx->view->player_count + 1};
    if (sample.capacity <= 0 || !*ctx->view->room)
        return;
    if (sample.present > sample.capacity)
        sample.present = distinct_players(ctx);
    st_add_to_sample(ctx, &sample, sizeof sample);
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    (void)check;
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const struct sample *sample = st_sample_of(ctx, agent, NULL);
        const st_view *view = st_view_of(ctx, agent);
        if (!sample || view->unreliable)
            continue;
        st_checked(ctx, 1);
        if (sample->present <= sample->capacity ||
            st_confirm(ctx, st_format(ctx, "%u %u", agent, view->room_visit), NULL) <
                ((const struct options *)ctx->options)->confirm_checks)
            continue;
        st_report(ctx,
                  ST_FINDING(.rule = "room_over_capacity", .about = view, .key = view->room,
                             .cooldown_us = ST_ONCE,
                             .description = st_format(
                                 ctx, "%s holds %lld players, and its capacity is %lld", view->room,
                                 (long long)sample->present, (long long)sample->capacity),
                             .metadata = ST_FIELDS(ctx, {"room", st_text(ctx, view->room)},
                                                   {"capacity", st_int(ctx, sample->capacity)},
                                                   {"players", st_int(ctx, sample->present)})));
    }
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, "the adapter gave no room's capacity");
}

static const st_option options[] = {
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks in a row that a room must be too full"},
    {0},
};

static const st_rule rules[] = {
    {"room_over_capacity", "A room is over its capacity", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "capacity",
        .version = "1",
        .help = "Rooms that hold more players than they say they can",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .on_sample = on_sample,
        .on_check = on_check,
        .on_end = on_end,
    };
    return &plugin;
}
