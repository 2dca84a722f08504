/* The calls that only an adapter makes. */
#include "host_calls.h"
#include "values.h"

static int random_below(lua_State *lua)
{
    st_ctx *ctx = vm_of(lua)->ctx;
    lua_pushinteger(lua,
                    ctx ? (lua_Integer)st_random(ctx, (uint64_t)luaL_checkinteger(lua, 1)) : 0);
    return 1;
}

static int send_value(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    st_send_value(ctx, value_take(lua, 1), lua_toboolean(lua, 2) ? ST_MESSAGE_HEARTBEAT : 0);
    return 0;
}

static int send_frame(lua_State *lua)
{
    size_t size = 0;
    const char *data = luaL_checklstring(lua, 1, &size);
    st_send(context_of(lua), data, size,
            (lua_toboolean(lua, 2) ? ST_MESSAGE_BINARY : 0) |
                (lua_toboolean(lua, 3) ? ST_MESSAGE_HEARTBEAT : 0));
    return 0;
}

/* With no data, it is the whole frame. */
static int deliver(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    const st_message *frame = vm_of(lua)->message;
    size_t size = frame->size;
    const char *data = lua_isnoneornil(lua, 2) ? frame->data : luaL_checklstring(lua, 2, &size);
    void *mark = st_scratch_mark(ctx);
    st_deliver(ctx, data, size, value_take_leniently(lua, 1));
    st_scratch_rewind(ctx, mark);
    return 0;
}

static int mark_reply(lua_State *lua)
{
    st_mark(context_of(lua), ST_MESSAGE_REPLY);
    return 0;
}

static int mark_heartbeat(lua_State *lua)
{
    st_mark(context_of(lua), ST_MESSAGE_HEARTBEAT);
    return 0;
}

static int pong(lua_State *lua)
{
    st_pong(context_of(lua), lua_isnone(lua, 1) ? ST_OLDEST_PING : lua_tointeger(lua, 1));
    return 0;
}

static int error_reply(lua_State *lua)
{
    st_error_reply(context_of(lua), lua_tostring(lua, 1), lua_tostring(lua, 2));
    return 0;
}

static int sequence(lua_State *lua)
{
    int whole = 0;
    lua_Integer number = lua_tointegerx(lua, 2, &whole);
    if (!whole)
        return luaL_error(lua, "a stream's number must be a whole one");
    (lua_toboolean(lua, 3) ? st_sequence_start : st_sequence)(context_of(lua), id_at(lua, 1),
                                                              number);
    return 0;
}

static int timer(lua_State *lua)
{
    st_timer(context_of(lua), microseconds_at(lua, 1), luaL_checkinteger(lua, 2));
    return 0;
}

static int tell_group(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    st_tell_group(ctx, luaL_checkstring(lua, 1), value_take(lua, 2));
    return 0;
}

static int come_back(lua_State *lua)
{
    (lua_toboolean(lua, 2) ? st_reconnect : st_new_match)(context_of(lua), microseconds_at(lua, 1));
    return 0;
}

/* Lists come packed already. */
static int connect_to(lua_State *lua)
{
    st_connect(context_of(lua),
               ST_HANDSHAKE(.url = lua_tostring(lua, 1), .headers = lua_tostring(lua, 2),
                            .subprotocols = lua_tostring(lua, 3)));
    return 0;
}

static int http(lua_State *lua)
{
    size_t size = 0;
    const char *body = lua_tolstring(lua, 5, &size);
    st_http(context_of(lua),
            ST_REQUEST(.id = luaL_checkinteger(lua, 1), .method = luaL_checkstring(lua, 2),
                       .url = luaL_checkstring(lua, 3), .headers = lua_tostring(lua, 4),
                       .body = body, .body_size = size, .follow = (uint64_t)lua_toboolean(lua, 6)));
    return 0;
}

static int emit_signal(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    const char *why = NULL;
    return st_emit_signal(ctx, value_take(lua, 1), &why) == ST_SIGNAL_TAKEN
               ? 0
               : luaL_error(lua, "that is no signal: %s", why);
}

/* Each of these passes one id or text on, or nothing, to the call of the same name. */
#define WITH_TEXT(name)                                                                            \
    static int call_##name(lua_State *lua)                                                         \
    {                                                                                              \
        st_##name(context_of(lua), id_at(lua, 1));                                                 \
        return 0;                                                                                  \
    }
#define WITH_NOTHING(name)                                                                         \
    static int call_##name(lua_State *lua)                                                         \
    {                                                                                              \
        st_##name(context_of(lua));                                                                \
        return 0;                                                                                  \
    }

/* With a true second argument, a player who is listed already is listed again. */
static int add_player(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    const char *id = id_at(lua, 1);
    if (lua_toboolean(lua, 2) || !id || !ctx->view || !st_list_has(ctx->view->players, id))
        st_add_player(ctx, id);
    return 0;
}

WITH_TEXT(rejected)
WITH_TEXT(malformed)
WITH_TEXT(secret)
WITH_TEXT(set_player_id)
WITH_TEXT(enter_room)
WITH_TEXT(remove_player)
WITH_NOTHING(clear_players)
WITH_NOTHING(playing)
WITH_NOTHING(expect_close)
WITH_NOTHING(leave)
WITH_NOTHING(dismissed)
WITH_TEXT(name_message)
WITH_TEXT(answers)

const luaL_Reg game_calls[] = {
    {"random_below", random_below},
    {"send_value", send_value},
    {"send_frame", send_frame},
    {"deliver", deliver},
    {"mark_reply", mark_reply},
    {"mark_heartbeat", mark_heartbeat},
    {"pong", pong},
    {"error_reply", error_reply},
    {"timer", timer},
    {"tell_group", tell_group},
    {"come_back", come_back},
    {"connect", connect_to},
    {"http", http},
    {"emit_signal", emit_signal},
    {"rejected", call_rejected},
    {"malformed", call_malformed},
    {"secret", call_secret},
    {"set_player_id", call_set_player_id},
    {"enter_room", call_enter_room},
    {"add_player", add_player},
    {"remove_player", call_remove_player},
    {"clear_players", call_clear_players},
    {"playing", call_playing},
    {"expect_close", call_expect_close},
    {"leave", call_leave},
    {"dismissed", call_dismissed},
    {"name_message", call_name_message},
    {"answers", call_answers},
    {"sequence", sequence},
    {0},
};
