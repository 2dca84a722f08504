/* What a Tipo player can do, and when. */
#include "tipo.h"

#include <stdlib.h>

static struct player *player_of(const st_ctx *ctx)
{
    return ctx->agent;
}

/* ---- When each action is on offer ---- */

static bool in_battle(st_ctx *ctx, const st_action *action)
{
    (void)action;
    return player_of(ctx)->in_battle;
}

static bool exploring(st_ctx *ctx, const st_action *action)
{
    return !in_battle(ctx, action);
}

static bool sees_an_item(st_ctx *ctx, const st_action *action)
{
    return exploring(ctx, action) && player_of(ctx)->items.count;
}

static bool holds_an_item(st_ctx *ctx, const st_action *action)
{
    return exploring(ctx, action) && player_of(ctx)->inventory.count;
}

/* ---- Choices for parameters ---- */

static const st_value *exits(st_ctx *ctx, const st_param *param)
{
    (void)param;
    return st_array_of_list(ctx, names_list(&player_of(ctx)->exits));
}

static const st_value *items_in_room(st_ctx *ctx, const st_param *param)
{
    (void)param;
    return st_array_of_list(ctx, names_list(&player_of(ctx)->items));
}

static const st_value *items_held(st_ctx *ctx, const st_param *param)
{
    (void)param;
    return st_array_of_list(ctx, names_list(&player_of(ctx)->inventory));
}

static const st_value *stations_in_reach(st_ctx *ctx, const st_param *param)
{
    (void)param;
    const struct player *player = player_of(ctx);
    const st_value **names = st_scratch(ctx, player->stations.count * sizeof(const st_value *));
    uint64_t count = 0;
    ST_EACH (station, names_list(&player->stations)) {
        char *space = NULL;
        if (strtoll(station, &space, 10) <= player->level)
            names[count++] = st_text(ctx, space + 1);
    }
    return st_array(ctx, names, count);
}

static const st_value *move_indexes(st_ctx *ctx, const st_param *param)
{
    (void)param;
    const st_value *indexes[] = {st_int(ctx, 0), st_int(ctx, 1), st_int(ctx, 2), st_int(ctx, 3)};
    return st_array(ctx, indexes, sizeof indexes / sizeof(const st_value *));
}

/* Quotes and non-ASCII letters expose servers that do not escape. The number makes lines differ. */
static const st_value *chat_lines(st_ctx *ctx, const st_param *param)
{
    (void)param;
    static const char *const lines[] = {"hello", "anyone up for a battle?", "she said \"run\"",
                                        "¿qué tal? こんにちは 🎮"};
    const char *line = lines[st_random(ctx, sizeof lines / sizeof *lines)];
    const st_value *text =
        st_text(ctx, st_format(ctx, "%s #%u", line, (unsigned)st_random(ctx, 10000)));
    return st_array(ctx, &text, 1);
}

/* ---- Sending actions ---- */

/* The message's type is the action's name in CamelCase. */
static void send_as_named(st_ctx *ctx, const st_action *action, const st_value *params)
{
    char type[32] = {0};
    size_t size = 0;
    for (const char *at = action->name; *at; at++)
        if (*at != '_')
            type[size++] = (char)(at == action->name || at[-1] == '_' ? *at - 'a' + 'A' : *at);
    replies_expect(ctx, action);
    tipo_send(ctx, type, st_key_at(ctx, params, 0), st_at(ctx, params, 0), 0);
}

static void send_battle_action(st_ctx *ctx, const st_action *action, const st_value *params)
{
    replies_expect(ctx, action);
    st_send_value(ctx,
                  ST_FIELDS(ctx, {"type", st_text(ctx, "BattleAction")},
                            {"action", st_text(ctx, action->name + strlen("battle_"))},
                            {"move_index", st_get(ctx, params, "move_index")}),
                  0);
}

static const char *check_move_index(st_ctx *ctx, const st_action *action, const st_value *params)
{
    (void)action;
    const st_value *given = st_get(ctx, params, "move_index");
    int64_t index = st_as_int(ctx, given, -1);
    return st_type_of(ctx, given) == ST_NUMBER && (index < 0 || index > 3)
               ? "\"move_index\" must be 0, 1, 2 or 3"
               : NULL;
}

#define ONE_PARAM(...) ((const st_param[]){{__VA_ARGS__}, {0}})

const st_action tipo_actions[] = {
    {"move", "Take a step", ONE_PARAM("direction", ST_TEXT, .one_of = "north, south, east, west"),
     exploring, send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {"change_room", "Leave by an exit", ONE_PARAM("room", ST_TEXT, .choices = exits), exploring,
     send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {"travel", "Go to a station", ONE_PARAM("station", ST_TEXT, .choices = stations_in_reach),
     exploring, send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {"pick_up", "Take an item from the room",
     ONE_PARAM("item_id", ST_TEXT, .choices = items_in_room), sees_an_item, send_as_named, NULL, 1,
     ST_ACTION_GETS_REPLY},
    {"drop", "Put an item down", ONE_PARAM("item_id", ST_TEXT, .choices = items_held),
     holds_an_item, send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {"heal", "Heal the team", NULL, exploring, send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {"start_battle", "Fight a wild creature", NULL, exploring, send_as_named, NULL, 1,
     ST_ACTION_GETS_REPLY},
    {"battle_attack", "Use a move", ONE_PARAM("move_index", ST_NUMBER, .choices = move_indexes),
     in_battle, send_battle_action, check_move_index, 1, ST_ACTION_GETS_REPLY},
    {"battle_capture", "Try to capture the opponent", NULL, in_battle, send_battle_action, NULL, 1,
     ST_ACTION_GETS_REPLY},
    {"battle_flee", "Run from the battle", NULL, in_battle, send_battle_action, NULL, 1,
     ST_ACTION_GETS_REPLY},
    {"chat", "Say something to the room", ONE_PARAM("text", ST_TEXT, .choices = chat_lines), NULL,
     send_as_named, NULL, 1, ST_ACTION_GETS_REPLY},
    {0},
};
