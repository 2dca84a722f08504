/* Detects players in one room who cannot see each other. */
#include "../departures.h"

#include <stdlib.h>

struct options {
    int64_t confirm_checks;
};

struct stay {
    uint32_t room_visit;
    int64_t checks; /* consecutive checks during that visit */
};

struct suspect {
    uint64_t pair; /* the viewer's agent id, then the missing player's */
    int64_t checks;
};

struct suspects {
    struct suspect *all;
    size_t count, capacity;
};

struct swarm {
    struct stay *stays;
    struct suspects earlier, current;
    bool any_placed; /* some agent had both an id and a room */
};

static int by_room_and_id(const void *a, const void *b)
{
    const st_view *first = *(const st_view *const *)a, *second = *(const st_view *const *)b;
    int order = strcmp(first->room, second->room);
    order = order ? order : strcmp(first->player_id, second->player_id);
    return order ? order : (first->agent > second->agent) - (first->agent < second->agent);
}

static int by_pair(const void *a, const void *b)
{
    uint64_t first = ((const struct suspect *)a)->pair, second = ((const struct suspect *)b)->pair;
    return (first > second) - (first < second);
}

static bool remember(struct suspects *suspects, struct suspect suspect)
{
    if (suspects->count == suspects->capacity) {
        size_t capacity = 2 * suspects->capacity + 16;
        struct suspect *all = realloc(suspects->all, capacity * sizeof *all);
        if (!all)
            return false;
        *suspects = (struct suspects){all, suspects->count, capacity};
    }
    suspects->all[suspects->count++] = suspect;
    return true;
}

/* `visible` is built on first use, and shared by all of this viewer's findings. */
static void report(st_ctx *ctx, const st_view *viewer, const st_view *missing,
                   const st_value **visible)
{
    if (!*visible)
        *visible = st_array_of_list(ctx, viewer->players);
    st_report(
        ctx, ST_FINDING(.rule = "missing_player", .about = viewer, .cooldown_us = ST_ONCE,
                        .key = st_format(ctx, "%u %s", missing->agent, viewer->room),
                        .description =
                            st_format(ctx, "In %s, %s does not see %s (agent-%u)", viewer->room,
                                      viewer->player_id, missing->player_id, missing->agent),
                        .metadata = ST_FIELDS(ctx, {"room", st_text(ctx, viewer->room)},
                                              {"playerId", st_text(ctx, viewer->player_id)},
                                              {"missingPlayerId", st_text(ctx, missing->player_id)},
                                              {"visiblePlayers", *visible})));
}

static void suspect(st_ctx *ctx, const st_view *viewer, const st_view *missing,
                    const st_value **visible)
{
    struct swarm *swarm = ctx->swarm;
    struct suspect now = {(uint64_t)viewer->agent << 32 | missing->agent, 1};
    bool both_stayed =
        swarm->stays[viewer->agent].checks > 1 && swarm->stays[missing->agent].checks > 1;
    const struct suspect *before =
        both_stayed && swarm->earlier.count
            ? bsearch(&now, swarm->earlier.all, swarm->earlier.count, sizeof now, by_pair)
            : NULL;
    if (before && !st_list_has(st_sample_of(ctx, viewer->agent, NULL), missing->player_id))
        now.checks += before->checks;
    if (!remember(&swarm->current, now))
        st_give_up(ctx, "out of memory");
    if (now.checks == ((const struct options *)ctx->options)->confirm_checks)
        report(ctx, viewer, missing, visible);
}

static void mark_seen(const st_view *const *room, size_t count, const char *id, bool *seen)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(room[middle]->player_id, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && strcmp(room[low]->player_id, id) == 0; low++)
        seen[low] = true;
}

static void judge_room(st_ctx *ctx, const st_view *const *room, size_t count)
{
    const struct swarm *swarm = ctx->swarm;
    bool *seen = st_scratch(ctx, count);
    uint64_t settled = 0;
    for (size_t viewer = 0; viewer < count; viewer++) {
        const st_value *visible = NULL;
        memset(seen, 0, count);
        mark_seen(room, count, room[viewer]->player_id, seen);
        ST_EACH (id, room[viewer]->players)
            mark_seen(room, count, id, seen);
        for (size_t other = 0; other < count; other++)
            if (!seen[other])
                suspect(ctx, room[viewer], room[other], &visible);
        settled += swarm->stays[room[viewer]->agent].checks >=
                   ((const struct options *)ctx->options)->confirm_checks;
    }
    /* Counts only the pairs that have been in the room long enough to be reported. */
    st_checked(ctx, settled ? settled * (settled - 1) : 0);
}

static size_t gather(st_ctx *ctx, const st_view **views)
{
    struct swarm *swarm = ctx->swarm;
    size_t count = 0;
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const st_view *view = st_view_of(ctx, agent);
        struct stay *stay = &swarm->stays[agent];
        if (!view || view->phase != ST_PLAYING || view->unreliable || !*view->room ||
            !*view->player_id) {
            stay->checks = 0;
            continue;
        }
        *stay = (struct stay){view->room_visit,
                              view->room_visit == stay->room_visit ? stay->checks + 1 : 1};
        views[count++] = view;
        swarm->any_placed = true;
    }
    return count;
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    struct swarm *swarm = ctx->swarm;
    if (!swarm->stays ||
        (check->too_soon && ((const struct options *)ctx->options)->confirm_checks > 1))
        return;
    const st_view **views = st_scratch(ctx, ctx->run->agent_count * sizeof(const st_view *));
    size_t count = gather(ctx, views);
    qsort(views, count, sizeof(const st_view *), by_room_and_id);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(views[end]->room, views[start]->room) == 0)
            end++;
        judge_room(ctx, views + start, end - start);
    }
    struct suspects spare = {swarm->earlier.all, 0, swarm->earlier.capacity};
    swarm->earlier = swarm->current;
    swarm->current = spare;
    if (swarm->earlier.count)
        qsort(swarm->earlier.all, swarm->earlier.count, sizeof(struct suspect), by_pair);
}

static void on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    departures_update_if_changed(ctx->view, ctx->agent);
}

static void on_sample(st_ctx *ctx)
{
    departures_sample(ctx, ctx->agent);
}

static void on_free(st_ctx *ctx)
{
    departures_free(ctx->agent);
}

static void on_start(st_ctx *ctx)
{
    struct swarm *swarm = ctx->swarm;
    if (!(ctx->run->game_flags & ST_GAME_LISTS_PLAYERS))
        st_not_checked(ctx, "the adapter lists no players");
    else if (ctx->run->game_flags & ST_GAME_PARTIAL_VISIBILITY)
        st_not_checked(ctx, "in this game a player need not see its whole room");
    else if (!(swarm->stays = calloc(ctx->run->agent_count, sizeof *swarm->stays)))
        st_give_up(ctx, "out of memory");
}

static void on_end(st_ctx *ctx)
{
    struct swarm *swarm = ctx->swarm;
    st_not_checked(ctx, swarm->any_placed
                            ? "no two agents stayed in one room for enough checks"
                            : "at no check had the adapter given an agent a player id and a room");
    free(swarm->stays);
    free(swarm->earlier.all);
    free(swarm->current.all);
}

static const st_option options[] = {
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks in a row that a player must be missing; 1 also flags notices in flight"},
    {0},
};

static const st_rule rules[] = {
    {"missing_player", "A player in the room is invisible", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "desync",
        .version = "1",
        .help = "Players in one room who cannot see each other",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .swarm_size = sizeof(struct swarm),
        .agent_size = sizeof(struct departures),
        .on_start = on_start,
        .on_received = on_received,
        .on_sample = on_sample,
        .on_free = on_free,
        .on_check = on_check,
        .on_end = on_end,
    };
    return &plugin;
}
