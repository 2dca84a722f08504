/* The calls that adapters and detectors both make. */
#include "host_calls.h"

#include "values.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/evp.h>

st_ctx *context_of(lua_State *lua)
{
    if (!vm_of(lua)->ctx)
        luaL_error(lua, "this can be done only inside a function, once the run has begun");
    return vm_of(lua)->ctx;
}

const char *id_at(lua_State *lua, int index)
{
    st_ctx *ctx = context_of(lua);
    const st_value *value = value_take(lua, index);
    if (st_type_of(ctx, value) > ST_NULL && !st_as_id(ctx, value))
        luaL_error(lua, "expected an id, which is text or a number, not %s",
                   st_format(ctx, "%.60s", st_to_json(ctx, value)));
    return st_as_id(ctx, value);
}

const char *text_field(lua_State *lua, int index, const char *key)
{
    const char *text = lua_getfield(lua, index, key) == LUA_TSTRING ? lua_tostring(lua, -1) : NULL;
    lua_pop(lua, 1);
    return text;
}

int64_t microseconds_at(lua_State *lua, int index)
{
    return (int64_t)(fmin(fmax(luaL_optnumber(lua, index, 0), 0), 1e9) * ST_SECONDS(1));
}

int push_handle(lua_State *lua, const void *pointer)
{
    if (pointer)
        lua_pushlightuserdata(lua, (void *)pointer);
    else
        lua_pushnil(lua);
    return 1;
}

static int push_text(lua_State *lua, const st_value *text)
{
    value_push(lua, text);
    return 1;
}

static int to_lua(lua_State *lua)
{
    value_push(lua, lua_touserdata(lua, 1));
    return 1;
}

/* A member by its key, or an item counted from 1. */
static int part(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    const st_value *whole = lua_touserdata(lua, 1);
    if (!lua_isinteger(lua, 2))
        return push_handle(lua, st_get(ctx, whole, lua_tostring(lua, 2)));
    return push_handle(lua, st_type_of(ctx, whole) == ST_ARRAY
                                ? st_at(ctx, whole, (uint64_t)lua_tointeger(lua, 2) - 1)
                                : NULL);
}

static int from_json(lua_State *lua)
{
    size_t size = 0;
    const char *json = luaL_checklstring(lua, 1, &size);
    return push_handle(lua, st_from_json(context_of(lua), json, size));
}

static int to_json(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    lua_pushstring(lua, st_to_json(ctx, lua_toboolean(lua, 2) ? value_take_leniently(lua, 1)
                                                              : value_take(lua, 1)));
    return 1;
}

static int to_base64(lua_State *lua)
{
    size_t size = 0;
    const char *bytes = luaL_checklstring(lua, 1, &size);
    luaL_Buffer text;
    unsigned char *room = (unsigned char *)luaL_buffinitsize(lua, &text, (size + 2) / 3 * 4 + 1);
    luaL_pushresultsize(&text,
                        (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes, (int)size));
    return 1;
}

/* Nothing for a text that is not base64. The library counts the padding as bytes. */
static int from_base64(lua_State *lua)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, 1, &length);
    luaL_Buffer bytes;
    unsigned char *room = (unsigned char *)luaL_buffinitsize(lua, &bytes, length + 1);
    int size = EVP_DecodeBlock(room, (const unsigned char *)text, (int)length);
    luaL_pushresultsize(&bytes, size > 0 ? (size_t)size - (text[length - 1] == '=') -
                                               (text[length - 2] == '=')
                                         : 0);
    return size >= 0;
}

static int as_unsigned(lua_State *lua)
{
    lua_Integer bits = luaL_checkinteger(lua, 1);
    if (bits < 0)
        value_push_big(lua, st_format(context_of(lua), "%" PRIu64, (uint64_t)bits));
    return 1;
}

static int frame(lua_State *lua)
{
    const st_message *message = vm_of(lua)->message;
    lua_pushlstring(lua, message ? message->data : "", message ? message->size : 0);
    lua_pushboolean(lua, message && message->flags & ST_MESSAGE_BINARY);
    return 2;
}

static int now(lua_State *lua)
{
    lua_pushnumber(lua, vm_of(lua)->ctx ? (double)vm_of(lua)->ctx->now_us / ST_SECONDS(1) : 0);
    return 1;
}

static int log_line(lua_State *lua)
{
    if (vm_of(lua)->ctx)
        st_log(vm_of(lua)->ctx, luaL_checkstring(lua, 1));
    return 0;
}

static int is_out_of_steps(lua_State *lua)
{
    lua_pushboolean(lua, vm_of(lua)->steps_left < 0);
    return 1;
}

static int count_steps(lua_State *lua)
{
    vm_count_steps(lua);
    return 0;
}

static int is_running(lua_State *lua)
{
    lua_pushboolean(lua, vm_of(lua)->ctx != NULL);
    return 1;
}

static int option(lua_State *lua)
{
    const st_ctx *ctx = vm_of(lua)->ctx;
    for (const st_option *known = ctx ? ((const struct script *)ctx->data)->plugin.options : NULL;
         known && known->name; known++) {
        const void *field = (const char *)ctx->options + known->offset;
        if (strcmp(known->name, luaL_checkstring(lua, 1)) != 0)
            continue;
        if (known->type == ST_OPTION_BOOL)
            lua_pushboolean(lua, *(const bool *)field);
        else if (known->type == ST_OPTION_NUMBER)
            lua_pushnumber(lua, *(const double *)field);
        else
            lua_pushstring(lua, *(const char *const *)field);
        return 1;
    }
    return 0;
}

/* Nothing while the script is only being described, or for the swarm. */
static int whereabouts(lua_State *lua)
{
    const st_ctx *ctx = vm_of(lua)->ctx;
    if (!ctx || !ctx->view)
        return 0;
    lua_pushinteger(lua, ctx->view->agent);
    lua_pushinteger(lua, (lua_Integer)ctx->run->group_size);
    lua_pushboolean(lua, ctx->view->resuming != 0);
    lua_pushinteger(lua, ctx->view->match + 1);
    lua_pushstring(lua, ctx->run->url_path);
    lua_pushinteger(lua, (lua_Integer)ctx->run->episode);
    return 6;
}

static int credentials(lua_State *lua)
{
    st_ctx *ctx = vm_of(lua)->ctx;
    return ctx ? push_text(lua, st_credentials(ctx)) : 0;
}

static int report(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    luaL_checktype(lua, 2, LUA_TTABLE);
    lua_settop(lua, 2);
    lua_getfield(lua, 2, "metadata");
    lua_getfield(lua, 2, "cooldown");
    lua_getfield(lua, 2, "kind");
    lua_getfield(lua, 2, "key");
    bool once = lua_getfield(lua, 2, "once") != LUA_TNIL && lua_toboolean(lua, -1);
    bool numbered = lua_getfield(lua, 2, "agent") == LUA_TNUMBER && !ctx->view;
    st_report(ctx,
              ST_FINDING(.rule = luaL_checkstring(lua, 1),
                         .description = text_field(lua, 2, "description"),
                         .metadata = value_take_leniently(lua, 3),
                         .cooldown_us = once ? ST_ONCE : microseconds_at(lua, 4),
                         .kind = id_at(lua, 5), .key = id_at(lua, 6),
                         .subject = numbered ? st_format(ctx, "agent-%lld", lua_tointeger(lua, 8))
                                             : text_field(lua, 2, "agent")));
    return 0;
}

int open_host_calls(lua_State *lua)
{
    static const luaL_Reg calls[] = {{"to_lua", to_lua},
                                     {"part", part},
                                     {"from_json", from_json},
                                     {"to_json", to_json},
                                     {"to_base64", to_base64},
                                     {"from_base64", from_base64},
                                     {"as_unsigned", as_unsigned},
                                     {"frame", frame},
                                     {"now", now},
                                     {"log", log_line},
                                     {"is_out_of_steps", is_out_of_steps},
                                     {"count_steps", count_steps},
                                     {"is_running", is_running},
                                     {"option", option},
                                     {"whereabouts", whereabouts},
                                     {"credentials", credentials},
                                     {"report", report},
                                     {0}};
    lua_newtable(lua);
    luaL_setfuncs(lua, calls, 0);
    luaL_setfuncs(lua, game_calls, 0);
    luaL_setfuncs(lua, codec_calls, 0);
    luaL_setfuncs(lua, detector_calls, 0);
    luaL_setfuncs(lua, experiment_calls, 0);
    push_run_task(lua);
    lua_setfield(lua, -2, "run_task");
    values_open(lua);
    return 1;
}
