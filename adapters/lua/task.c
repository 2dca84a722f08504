/* Runs a script's function in a coroutine, so that it can wait. A coroutine that finishes without
 * waiting is reused. */
#include "host_calls.h"

static int raise_located(lua_State *lua, lua_State *thread)
{
    lua_settop(lua, 1);
    vm_push_locate(lua);
    lua_xmove(thread, lua, 1);
    lua_pushvalue(lua, 1);
    lua_call(lua, 2, 1);
    return lua_error(lua);
}

/* run_task(job, ...), whose upvalue is the spare coroutine, or nil. */
static int run_task(lua_State *lua)
{
    const int spare = lua_upvalueindex(1), count = lua_gettop(lua);
    lua_State *thread = lua_tothread(lua, spare);
    if (thread) {
        lua_pushvalue(lua, spare);
        lua_pushnil(lua);
        lua_replace(lua, spare);
    } else {
        thread = lua_newthread(lua);
        vm_count_steps(thread);
    }
    if (!lua_checkstack(thread, count))
        return luaL_error(lua, "too many arguments");
    lua_insert(lua, 1);
    lua_xmove(lua, thread, count);
    int results = 0, status = lua_resume(thread, lua, count - 1, &results);
    if (status != LUA_OK && status != LUA_YIELD)
        return raise_located(lua, thread);
    lua_pop(thread, results);
    if (status == LUA_OK)
        lua_replace(lua, spare);
    return 0;
}

void push_run_task(lua_State *lua)
{
    lua_pushnil(lua);
    lua_pushcclosure(lua, run_task, 1);
}
