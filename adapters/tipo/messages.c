/* Updates a player's state from each server message. */
#include "tipo.h"

#include <math.h>
#include <stdlib.h>

enum { CREATURES_KEPT = 1024, TOKEN_BYTES = 8192 };

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* A reply that matches no pending action is counted for the next one, so that an unexpected reply
 * is not also reported as a missing reply. */
static void settle_reply(st_ctx *ctx, const char *actions)
{
    if (!replies_settle(ctx, actions))
        replies_settle(ctx, NULL);
}

static void count_broadcast(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    if (player->numbered && st_try_int(ctx, st_get(ctx, message, "seq"), &player->seq))
        st_sequence(ctx, "the room", player->seq);
}

/* A broadcast about the agent's own player is the reply to its action. */
static bool settle_if_own(st_ctx *ctx, const st_value *message, const char *actions)
{
    count_broadcast(ctx, message);
    const char *id = st_get_text(ctx, message, "player_id");
    bool own = id && strcmp(id, ctx->view->player_id) == 0;
    if (own)
        settle_reply(ctx, actions);
    return own;
}

static void read_team(st_ctx *ctx, const st_value *team)
{
    struct player *player = ctx->agent;
    if (st_type_of(ctx, team) != ST_ARRAY)
        return;
    uint64_t size = st_size_of(ctx, team);
    uint32_t kept = size < CREATURES_KEPT ? (uint32_t)size : CREATURES_KEPT;
    if (kept > player->creatures_kept) {
        struct creature *grown = realloc(player->team, kept * sizeof *grown);
        if (!grown) {
            st_give_up(ctx, "out of memory");
            return;
        }
        player->team = grown;
    }
    player->team_size = size;
    player->creatures_kept = kept;
    for (uint32_t i = 0; i < kept; i++) {
        const st_value *member = st_at(ctx, team, i);
        struct creature *creature = &player->team[i];
        snprintf(creature->id, sizeof creature->id, "%s", or_empty(st_get_text(ctx, member, "id")));
        creature->hp = st_as_number(ctx, st_get(ctx, member, "hp"), NAN);
        creature->max_hp = st_as_number(ctx, st_get(ctx, member, "max_hp"), NAN);
        creature->fainted = st_as_bool(ctx, st_get(ctx, member, "fainted"));
    }
}

static void on_connect_accepted(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    const st_value *stations = st_get(ctx, message, "stations");
    const char *token = st_get_text(ctx, message, "token");
    if (token && !player->token) {
        st_secret(ctx, token);
        player->token = strndup(token, TOKEN_BYTES);
    }
    st_set_player_id(ctx, st_get_text(ctx, message, "player_id"));
    player->level = st_as_int(ctx, st_get(ctx, message, "level"), 1);
    player->max_team_size = st_as_int(ctx, st_get(ctx, message, "max_team_size"), INT64_MAX);
    read_team(ctx, st_get(ctx, message, "team"));
    names_replace(ctx, &player->inventory, st_get(ctx, message, "inventory"));
    names_replace(ctx, &player->stations, NULL);
    for (uint64_t i = 0; i < st_size_of(ctx, stations); i++) {
        const st_value *station = st_at(ctx, stations, i);
        const char *name = st_get_text(ctx, station, "name");
        long long least_level = st_as_int(ctx, st_get(ctx, station, "min_level"), 0);
        if (name)
            names_add(ctx, &player->stations, st_format(ctx, "%lld %s", least_level, name));
    }
}

static void on_connect_rejected(st_ctx *ctx, const st_value *message)
{
    st_rejected(ctx, st_get_text(ctx, message, "reason"));
}

static void on_room_state(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    const st_value *players = st_get(ctx, message, "players");
    const char *room = st_format(ctx, "%s:%s", or_empty(st_get_text(ctx, message, "station")),
                                 or_empty(st_get_text(ctx, message, "room")));
    if (replies_settle(ctx, "change_room\0travel\0") || strcmp(room, ctx->view->room) != 0)
        st_enter_room(ctx, room);
    else
        st_clear_players(ctx);
    player->capacity = st_as_int(ctx, st_get(ctx, message, "capacity"), 0);
    player->numbered = st_try_int(ctx, st_get(ctx, message, "seq"), &player->seq);
    if (player->numbered)
        st_sequence_start(ctx, "the room", player->seq);
    for (uint64_t i = 0; i < st_size_of(ctx, players); i++)
        st_add_player(ctx, st_as_text(ctx, st_at(ctx, players, i)));
    names_replace(ctx, &player->items, st_get(ctx, message, "items"));
    names_replace(ctx, &player->exits, st_get(ctx, message, "exits"));
    st_playing(ctx);
}

static void on_player_joined(st_ctx *ctx, const st_value *message)
{
    count_broadcast(ctx, message);
    st_add_player(ctx, st_get_text(ctx, message, "player_id"));
}

static void on_player_left(st_ctx *ctx, const st_value *message)
{
    count_broadcast(ctx, message);
    st_remove_player(ctx, st_get_text(ctx, message, "player_id"));
}

static void on_player_moved(st_ctx *ctx, const st_value *message)
{
    settle_if_own(ctx, message, "move\0");
}

static void on_chat_message(st_ctx *ctx, const st_value *message)
{
    settle_if_own(ctx, message, "chat\0");
}

static void on_item_taken(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    const char *item = st_get_text(ctx, message, "item_id");
    names_remove(&player->items, item);
    if (settle_if_own(ctx, message, "pick_up\0"))
        names_add(ctx, &player->inventory, item);
}

static void on_item_dropped(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    const char *item = st_get_text(ctx, message, "item_id");
    names_add(ctx, &player->items, item);
    if (settle_if_own(ctx, message, "drop\0"))
        names_remove(&player->inventory, item);
}

static void on_item_gone(st_ctx *ctx, const st_value *message)
{
    (void)message;
    settle_reply(ctx, "pick_up\0drop\0");
}

static void on_battle_started(st_ctx *ctx, const st_value *message)
{
    (void)message;
    ((struct player *)ctx->agent)->in_battle = true;
    settle_reply(ctx, "start_battle\0");
}

static void on_team_update(st_ctx *ctx, const st_value *message)
{
    read_team(ctx, st_get(ctx, message, "team"));
    settle_reply(ctx, "heal\0battle_attack\0battle_capture\0battle_flee\0");
}

static void on_battle_ended(st_ctx *ctx, const st_value *message)
{
    struct player *player = ctx->agent;
    player->in_battle = false;
    player->level = st_as_int(ctx, st_get(ctx, message, "level"), player->level);
}

static void on_pong(st_ctx *ctx, const st_value *message)
{
    st_pong(ctx, st_as_int(ctx, st_get(ctx, message, "timestamp"), -1));
}

static void on_error(st_ctx *ctx, const st_value *message)
{
    const st_value *code = st_get(ctx, message, "code");
    replies_settle(ctx, NULL);
    st_error_reply(ctx, st_as_text(ctx, code) ? st_as_text(ctx, code) : st_to_json(ctx, code),
                   st_get_text(ctx, message, "message"));
}

void tipo_on_received(st_ctx *ctx, const st_message *message)
{
    /* Message handlers, with the most common types first. */
    static const struct {
        const char *type;
        void (*handle)(st_ctx *ctx, const st_value *message);
    } handlers[] = {
        {"PlayerMoved", on_player_moved},
        {"Pong", on_pong},
        {"TeamUpdate", on_team_update},
        {"ChatMessage", on_chat_message},
        {"ItemTaken", on_item_taken},
        {"ItemDropped", on_item_dropped},
        {"PlayerJoined", on_player_joined},
        {"PlayerLeft", on_player_left},
        {"BattleStarted", on_battle_started},
        {"BattleEnded", on_battle_ended},
        {"RoomState", on_room_state},
        {"ItemGone", on_item_gone},
        {"Error", on_error},
        {"ConnectAccepted", on_connect_accepted},
        {"ConnectRejected", on_connect_rejected},
    };
    const char *type = st_get_text(ctx, message->value, "type");
    if (!type) {
        st_malformed(ctx, message->flags & ST_MESSAGE_BINARY ? "it is a binary frame"
                          : !message->value                  ? "it is not JSON"
                                            : "it is not an object with a string \"type\"");
        return;
    }
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        if (strcmp(type, handlers[i].type) == 0) {
            handlers[i].handle(ctx, message->value);
            return;
        }
    }
}
