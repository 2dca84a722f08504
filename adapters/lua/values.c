#include "values.h"

#include <math.h>
#include <stdlib.h>

enum { DEPTH_LIMIT = 260, VALUES_LIMIT = 2000000 };

static const char *const BIG_CACHE = "big integers";

void values_open(lua_State *lua)
{
    luaL_newmetatable(lua, ARRAY_TAG);
    lua_setfield(lua, -2, "array_tag");
    luaL_newmetatable(lua, BIG_TAG);
    lua_setfield(lua, -2, "big_tag");
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, BIG_CACHE);
    lua_setfield(lua, -2, "big_cache");
}

/* Big integers are interned, one table each, so that they compare equal and work as keys. */
void value_push_big(lua_State *lua, const char *digits)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, BIG_CACHE);
    if (lua_getfield(lua, -1, digits) == LUA_TNIL) {
        lua_pop(lua, 1);
        lua_createtable(lua, 1, 0);
        lua_pushstring(lua, digits);
        lua_rawseti(lua, -2, 1);
        luaL_setmetatable(lua, BIG_TAG);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -3, digits);
    }
    lua_remove(lua, -2);
}

static void push_number(lua_State *lua, st_ctx *ctx, const st_value *value)
{
    int64_t whole = 0;
    if (st_try_int(ctx, value, &whole)) {
        lua_pushinteger(lua, whole);
        return;
    }
    double number = st_as_number(ctx, value, 0);
    const char *digits = fabs(number) >= 0x1p63 ? st_to_json(ctx, value) : "x";
    if (!digits[strspn(digits, "-0123456789")])
        value_push_big(lua, digits);
    else
        lua_pushnumber(lua, number);
}

static void push(lua_State *lua, st_ctx *ctx, const st_value *value)
{
    uint32_t type = st_type_of(ctx, value);
    uint64_t size = type >= ST_TEXT ? st_size_of(ctx, value) : 0;
    if (type == ST_TEXT) {
        lua_pushlstring(lua, st_as_text(ctx, value), size);
    } else if (type == ST_NUMBER) {
        push_number(lua, ctx, value);
    } else if (type == ST_BOOL) {
        lua_pushboolean(lua, st_as_bool(ctx, value));
    } else if (type == ST_NULL) {
        lua_pushlightuserdata(lua, NULL);
    } else if (type == ST_MISSING) {
        lua_pushnil(lua);
    } else {
        luaL_checkstack(lua, 5, NULL);
        lua_createtable(lua, type == ST_ARRAY ? (int)size : 0, type == ST_ARRAY ? 0 : (int)size);
        for (uint64_t i = 0; i < size; i++) {
            push(lua, ctx, st_at(ctx, value, i));
            if (type == ST_ARRAY)
                lua_rawseti(lua, -2, (lua_Integer)i + 1);
            else
                lua_setfield(lua, -2, st_key_at(ctx, value, i));
        }
        if (type == ST_ARRAY)
            luaL_setmetatable(lua, ARRAY_TAG);
    }
}

void value_push(lua_State *lua, const st_value *value)
{
    push(lua, vm_of(lua)->ctx, value);
}

struct taking {
    lua_State *lua;
    st_ctx *ctx;
    bool lenient;
    int depth, count;
    const void *tables[DEPTH_LIMIT]; /* the tables being converted */
};

static const st_value *take(struct taking *taking, int index);

static const st_value *refuse(const struct taking *taking, const char *what)
{
    if (!taking->lenient)
        luaL_error(taking->lua, "a message or value cannot hold %s", what);
    return NULL;
}

static bool is_tagged(lua_State *lua, int index, const char *tag)
{
    if (!lua_getmetatable(lua, index))
        return false;
    luaL_getmetatable(lua, tag);
    bool tagged = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return tagged;
}

/* Lua tables have no order, so keys are sorted. Some servers need "type" to come first. */
static int by_key(const void *a, const void *b)
{
    const char *first = ((const st_member *)a)->key, *second = ((const st_member *)b)->key;
    int order = (strcmp(second, "type") == 0) - (strcmp(first, "type") == 0);
    return order ? order : strcmp(first, second);
}

static const st_value *take_object(struct taking *taking, int index, uint64_t size)
{
    lua_State *lua = taking->lua;
    st_member *members = st_scratch(taking->ctx, size * sizeof *members);
    uint64_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        const char *key = lua_type(lua, -2) == LUA_TSTRING
                              ? lua_tostring(lua, -2)
                              : st_as_id(taking->ctx, take(taking, lua_gettop(lua) - 1));
        if (key)
            members[count++] = (st_member){key, take(taking, lua_gettop(lua))};
        else
            refuse(taking, "a key that is neither text nor a number");
    }
    qsort(members, count, sizeof *members, by_key);
    return st_object(taking->ctx, members, count);
}

static const st_value *take_container(struct taking *taking, int index)
{
    lua_State *lua = taking->lua;
    uint64_t size = 0, length = lua_rawlen(lua, index);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        size++;
    if ((!length || length != size) && !is_tagged(lua, index, ARRAY_TAG))
        return take_object(taking, index, size);
    const st_value **items = st_scratch(taking->ctx, length * sizeof(const st_value *));
    for (uint64_t i = 0; i < length; i++) {
        lua_rawgeti(lua, index, (lua_Integer)i + 1);
        items[i] = take(taking, lua_gettop(lua));
        lua_pop(lua, 1);
    }
    return st_array(taking->ctx, items, length);
}

static const st_value *take_table(struct taking *taking, int index)
{
    lua_State *lua = taking->lua;
    luaL_checkstack(lua, 5, NULL);
    if (is_tagged(lua, index, BIG_TAG)) {
        lua_rawgeti(lua, index, 1);
        const char *digits = lua_tostring(lua, -1);
        const st_value *big = digits ? st_from_json(taking->ctx, digits, strlen(digits)) : NULL;
        lua_pop(lua, 1);
        return big;
    }
    for (int i = 0; i < taking->depth; i++)
        if (taking->tables[i] == lua_topointer(lua, index))
            return refuse(taking, "a table that holds itself");
    if (taking->depth == DEPTH_LIMIT || taking->count > VALUES_LIMIT)
        return refuse(taking, "so many tables");
    taking->tables[taking->depth++] = lua_topointer(lua, index);
    const st_value *value = take_container(taking, index);
    taking->depth--;
    return value;
}

static const st_value *take(struct taking *taking, int index)
{
    lua_State *lua = taking->lua;
    st_ctx *ctx = taking->ctx;
    taking->count++;
    switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
        return NULL;
    case LUA_TBOOLEAN:
        return st_bool(ctx, lua_toboolean(lua, index));
    case LUA_TNUMBER:
        return lua_isinteger(lua, index) ? st_int(ctx, lua_tointeger(lua, index))
                                         : st_number(ctx, lua_tonumber(lua, index));
    case LUA_TSTRING:
        return st_text_sized(ctx, lua_tostring(lua, index), lua_rawlen(lua, index));
    case LUA_TLIGHTUSERDATA:
        return lua_touserdata(lua, index) ? lua_touserdata(lua, index) : st_null(ctx);
    case LUA_TTABLE:
        return take_table(taking, index);
    default:
        return refuse(taking, "a function");
    }
}

static const st_value *take_whole(lua_State *lua, int index, bool lenient)
{
    struct taking taking;
    taking.lua = lua;
    taking.ctx = vm_of(lua)->ctx;
    taking.lenient = lenient;
    taking.depth = taking.count = 0;
    return take(&taking, lua_absindex(lua, index));
}

const st_value *value_take(lua_State *lua, int index)
{
    return take_whole(lua, index, false);
}

const st_value *value_take_leniently(lua_State *lua, int index)
{
    return take_whole(lua, index, true);
}
