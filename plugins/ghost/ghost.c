/* Detects players who have left but are still listed, and players who are listed twice. */
#include "../departures.h"

#include <stdlib.h>

enum { FORMER_BYTES = 256 };

struct options {
    int64_t grace_us, confirm_checks;
};

struct agent {
    struct departures departures;
    /* The agent's earlier player ids, newest first, as a packed list. Others may still list
     * them. */
    char former_ids[FORMER_BYTES];
};

struct player {
    const char *id;
    const st_view *agent;
    bool former;
};

struct roster {
    struct player *all; /* sorted by id, then with players still in the game first */
    size_t count;
};

static void on_close(st_ctx *ctx, const st_close *close)
{
    (void)close;
    char *list = ((struct agent *)ctx->agent)->former_ids;
    size_t size = strlen(ctx->view->player_id) + 1, kept = 0;
    if (size == 1 || size >= FORMER_BYTES || strcmp(list, ctx->view->player_id) == 0 ||
        ctx->run->game_flags & ST_GAME_IDS_PER_ROOM)
        return;
    while (list[kept] && size + kept + strlen(list + kept) + 1 < FORMER_BYTES)
        kept += strlen(list + kept) + 1;
    memmove(list + size, list, kept);
    memcpy(list, ctx->view->player_id, size);
    list[size + kept] = '\0';
}

static void on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    departures_update_if_changed(ctx->view, &((struct agent *)ctx->agent)->departures);
}

static size_t list_size(const char *list)
{
    const char *end = list;
    while (*end)
        end += strlen(end) + 1;
    return (size_t)(end - list) + 1;
}

/* A sample is the former ids, and then any departures. */
static void on_sample(st_ctx *ctx)
{
    struct agent *agent = ctx->agent;
    if (*agent->former_ids || agent->departures.gone)
        st_add_to_sample(ctx, agent->former_ids, list_size(agent->former_ids));
    departures_sample(ctx, &agent->departures);
}

static bool saw_leave(st_ctx *ctx, const st_view *viewer, const char *id)
{
    uint64_t size = 0;
    const char *sample = st_sample_of(ctx, viewer->agent, &size);
    if (!sample)
        return false;
    size_t former_size = list_size(sample);
    return size > former_size && st_list_has(sample + former_size, id);
}

static void on_free(st_ctx *ctx)
{
    departures_free(&((struct agent *)ctx->agent)->departures);
}

static const char *scoped(st_ctx *ctx, const char *room, const char *id)
{
    return ctx->run->game_flags & ST_GAME_IDS_PER_ROOM ? st_format(ctx, "%s\n%s", room, id) : id;
}

static bool is_gone(const struct player *player)
{
    return player->former || player->agent->phase == ST_OUT;
}

static int by_id(const void *a, const void *b)
{
    const struct player *first = a, *second = b;
    int order = strcmp(first->id, second->id);
    order = order ? order : is_gone(first) - is_gone(second);
    return order ? order
                 : (first->agent->agent > second->agent->agent) -
                       (first->agent->agent < second->agent->agent);
}

/* Only counts the player while `roster->all` is not yet allocated. */
static void add(struct roster *roster, struct player player)
{
    if (roster->all)
        roster->all[roster->count] = player;
    roster->count++;
}

static void fill_roster(st_ctx *ctx, struct roster *roster)
{
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const st_view *view = st_view_of(ctx, agent);
        const char *former_ids = st_sample_of(ctx, agent, NULL);
        if (view && *view->player_id)
            add(roster, (struct player){scoped(ctx, view->room, view->player_id), view, false});
        ST_EACH (id, former_ids ? former_ids : "")
            add(roster, (struct player){id, view, true});
    }
}

static const struct player *look_up(const struct roster *roster, const char *id)
{
    size_t low = 0, high = roster->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(roster->all[middle].id, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < roster->count && strcmp(roster->all[low].id, id) == 0 ? &roster->all[low] : NULL;
}

static bool is_judged(const st_view *view)
{
    return view && view->phase == ST_PLAYING && !view->unreliable;
}

static void suspect_duplicate(st_ctx *ctx, const st_view *viewer, const char *kind, const char *id,
                              const char *description)
{
    if (st_confirm(ctx, st_format(ctx, "%s %u %u %s", kind, viewer->agent, viewer->room_visit, id),
                   NULL) >= ((const struct options *)ctx->options)->confirm_checks)
        st_report(ctx, ST_FINDING(.rule = "duplicate_player", .kind = kind, .about = viewer,
                                  .key = id, .cooldown_us = ST_ONCE, .description = description,
                                  .metadata = ST_FIELDS(ctx, {"room", st_text(ctx, viewer->room)},
                                                        {"duplicatePlayerId", st_text(ctx, id)})));
}

/* Returns " (agent-N)" for the id's owner, or "" if several agents have had the id. A server may
 * reuse ids, as after a restart. */
static const char *owner_of(st_ctx *ctx, const struct roster *roster, const struct player *player)
{
    for (const struct player *other = player;
         is_gone(player) && other < roster->all + roster->count &&
         strcmp(other->id, player->id) == 0;
         other++)
        if (other->agent->agent != player->agent->agent)
            return "";
    return st_format(ctx, " (agent-%u)", player->agent->agent);
}

static void judge_listed(st_ctx *ctx, const struct roster *roster, const st_view *viewer,
                         const char *id, const struct player *player)
{
    const struct options *options = ctx->options;
    bool gone = is_gone(player);
    if (!gone && (!is_judged(player->agent) || !*player->agent->room ||
                  strcmp(player->agent->room, viewer->room) == 0))
        return;
    if (saw_leave(ctx, viewer, id))
        return;
    /* The key includes the player's room visit, so that two separate absences do not confirm each
     * other. A replaced id is gone for good, so its key leaves the visit out. */
    bool replaced =
        player->former && *player->agent->player_id && strcmp(player->agent->player_id, id) != 0;
    int64_t lasted_us = 0;
    const char *suspicion = st_format(ctx, "%u %u %u %s", viewer->agent, viewer->room_visit,
                                      replaced ? 0 : player->agent->room_visit, id);
    if (st_confirm(ctx, suspicion, &lasted_us) < options->confirm_checks ||
        lasted_us < options->grace_us + (gone ? ctx->run->reconnect_window_us : 0))
        return;
    st_report(ctx,
              ST_FINDING(.rule = "ghost_player", .kind = gone ? "left the game" : "left the room",
                         .about = viewer, .key = id, .cooldown_us = ST_ONCE,
                         .description = st_format(
                             ctx, "In %s, %s still sees %s%s, who left over %lld s ago",
                             viewer->room, viewer->player_id, id, owner_of(ctx, roster, player),
                             (long long)(lasted_us / ST_SECONDS(1))),
                         .metadata = ST_FIELDS(ctx, {"room", st_text(ctx, viewer->room)},
                                               {"playerId", st_text(ctx, viewer->player_id)},
                                               {"ghostPlayerId", st_text(ctx, id)})));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void judge_list(st_ctx *ctx, const struct roster *roster, const st_view *viewer)
{
    const char **ids = st_scratch(ctx, viewer->player_count * sizeof(const char *));
    size_t count = 0;
    ST_EACH (id, viewer->players)
        ids[count++] = id;
    qsort(ids, count, sizeof(const char *), by_text);
    st_checked(ctx, count);
    for (size_t i = 0; i < count; i++) {
        const struct player *player = look_up(roster, scoped(ctx, viewer->room, ids[i]));
        if (i && strcmp(ids[i], ids[i - 1]) == 0)
            suspect_duplicate(
                ctx, viewer, "listed twice", ids[i],
                st_format(ctx, "In %s, %s sees %s twice", viewer->room, viewer->player_id, ids[i]));
        else if (player)
            judge_listed(ctx, roster, viewer, ids[i], player);
    }
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    (void)check;
    struct roster roster = {0};
    fill_roster(ctx, &roster);
    roster = (struct roster){st_scratch(ctx, roster.count * sizeof(struct player)), 0};
    fill_roster(ctx, &roster);
    qsort(roster.all, roster.count, sizeof *roster.all, by_id);
    for (size_t i = 1; i < roster.count; i++) {
        const struct player *first = &roster.all[i - 1], *second = &roster.all[i];
        if (!is_gone(second) && is_judged(first->agent) && is_judged(second->agent) &&
            strcmp(first->id, second->id) == 0)
            suspect_duplicate(ctx, second->agent, "one id for two", second->agent->player_id,
                              st_format(ctx, "agent-%u and agent-%u were both given the id %s",
                                        first->agent->agent, second->agent->agent,
                                        second->agent->player_id));
    }
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        void *mark = st_scratch_mark(ctx);
        if (is_judged(st_view_of(ctx, agent)))
            judge_list(ctx, &roster, st_view_of(ctx, agent));
        st_scratch_rewind(ctx, mark);
    }
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, "no agent listed another player");
}

static const st_option options[] = {
    {"grace", ST_OPTION_TIME, offsetof(struct options, grace_us), "2s", 0, 0,
     "How long a player who left may stay listed, beyond the game's reconnection window"},
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks in a row that it must be so"},
    {0},
};

static const st_rule rules[] = {
    {"ghost_player", "A player who left is still there", ST_BUG, 0},
    {"duplicate_player", "One player is there twice", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "ghost",
        .version = "1",
        .help = "Players who have left but are still listed, or are there twice",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .on_close = on_close,
        .on_received = on_received,
        .on_sample = on_sample,
        .on_free = on_free,
        .on_check = on_check,
        .on_end = on_end,
    };
    return &plugin;
}
