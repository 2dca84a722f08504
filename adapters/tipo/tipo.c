/* The adapter for Tipo, a creature-battling game. docs/tipo.md gives its protocol. */
#include "tipo.h"

#include <stdlib.h>

static void on_connect(st_ctx *ctx)
{
    struct player *player = ctx->agent;
    st_send_value(ctx,
                  ST_FIELDS(ctx, {"type", st_text(ctx, "Connect")},
                            {"name", st_text(ctx, st_format(ctx, "agent-%u", ctx->view->agent))},
                            {"token", ctx->view->resuming ? st_text(ctx, player->token) : NULL}),
                  0);
    free(player->token);
    player->token = NULL;
    player->in_battle = player->numbered = false;
    player->pending.count = player->pending.overtaken = 0;
}

static void ping(st_ctx *ctx, int64_t id)
{
    tipo_send(ctx, "Ping", "timestamp", st_int(ctx, id), ST_MESSAGE_HEARTBEAT);
}

static void leave(st_ctx *ctx)
{
    tipo_send(ctx, "Disconnect", NULL, NULL, 0);
}

static const st_value *state(st_ctx *ctx)
{
    const struct player *player = ctx->agent;
    const st_value **team = st_scratch(ctx, player->creatures_kept * sizeof(const st_value *));
    for (uint32_t i = 0; i < player->creatures_kept; i++) {
        const struct creature *creature = &player->team[i];
        team[i] =
            ST_FIELDS(ctx, {"id", st_text(ctx, creature->id)}, {"hp", st_number(ctx, creature->hp)},
                      {"max_hp", st_number(ctx, creature->max_hp)},
                      {"fainted", st_bool(ctx, creature->fainted)});
    }
    return ST_FIELDS(ctx, {"in_battle", st_bool(ctx, player->in_battle)},
                     {"level", st_int(ctx, player->level)}, {"room", st_text(ctx, ctx->view->room)},
                     {"players", st_array_of_list(ctx, ctx->view->players)},
                     {"team", st_array(ctx, team, player->creatures_kept)},
                     {"inventory", st_array_of_list(ctx, names_list(&player->inventory))},
                     {"items", st_array_of_list(ctx, names_list(&player->items))},
                     {"exits", st_array_of_list(ctx, names_list(&player->exits))});
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorts the room's items, since the protocol gives them no order and agents compare them. */
static const st_value *items_in_order(st_ctx *ctx, const struct names *names)
{
    const char **ids = st_scratch(ctx, names->count * sizeof(const char *));
    size_t count = 0;
    ST_EACH (id, names_list(names))
        ids[count++] = id;
    qsort(ids, count, sizeof(const char *), by_text);
    return st_array_of_names(ctx, ids, count);
}

static const st_value *fact(st_ctx *ctx, const char *name)
{
    const struct player *player = ctx->agent;
    if (strcmp(name, "capacity") == 0)
        return st_int(ctx, player->capacity);
    if (strcmp(name, "holdings") == 0)
        return st_array_of_list(ctx, names_list(&player->inventory));
    if (strcmp(name, "shared") != 0 || !player->numbered)
        return NULL;
    return ST_FIELDS(ctx, {"name", st_text(ctx, ctx->view->room)},
                     {"version", st_int(ctx, player->seq)},
                     {"value", ST_FIELDS(ctx, {"items", items_in_order(ctx, &player->items)})});
}

static void on_free(st_ctx *ctx)
{
    struct player *player = ctx->agent;
    free(player->token);
    free(player->team);
    free(player->pending.actions);
    free(player->inventory.list);
    free(player->items.list);
    free(player->exits.list);
    free(player->stations.list);
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_ADAPTER),
        .name = "tipo",
        .version = "1",
        .help = "Tipo, a creature-battling game; tipo-server is its demo",
        .agent_size = sizeof(struct player),
        .game_flags = ST_GAME_LISTS_PLAYERS | ST_GAME_RESUMES,
        .expected_errors = "RateLimited, NotInBattle, AlreadyInBattle, RoomNotFound, TravelDenied",
        .on_connect = on_connect,
        .on_received = tipo_on_received,
        .on_free = on_free,
        .ping = ping,
        .leave = leave,
        .actions = tipo_actions,
        .state = state,
        .fact = fact,
        .state_fields = "in_battle, level, room, players, team, inventory, items, exits",
        .rules = tipo_invariants,
        .check_invariants = tipo_check_invariants,
    };
    return &plugin;
}
