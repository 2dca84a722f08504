/* The table `host`: the SDK's calls, for the runtime. Scripts never see it. */
#pragma once

#include "vm.h"

int open_host_calls(lua_State *lua);

/* The groups of functions in `host`, followed by the helpers that they share. */
extern const luaL_Reg game_calls[], codec_calls[], detector_calls[], experiment_calls[];
const st_value *experiment_value(st_ctx *ctx, const st_experiment *experiment);
void push_run_task(lua_State *lua);
/* Pushes a host pointer as a light userdata, or nil for NULL. Returns 1. */
int push_handle(lua_State *lua, const void *pointer);
/* Returns the current hook's context. Raises an error while the script is still loading. */
st_ctx *context_of(lua_State *lua);
/* Returns the id at `index`, which may be text or a number; NULL for nil and null. */
const char *id_at(lua_State *lua, int index);
/* Returns a text field of the table at `index`, or NULL. */
const char *text_field(lua_State *lua, int index, const char *key);
int64_t microseconds_at(lua_State *lua, int index);
