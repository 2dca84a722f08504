/* The runtime's Lua files. Each is compiled once, since a hunt opens a new state for every episode.
 */
#pragma once

#include <lua.h>

/* Lua's `require`, for those files only. */
int require_runtime(lua_State *lua);
