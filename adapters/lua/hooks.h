/* The SDK's hooks, each of which hands its event to the runtime. */
#pragma once

#include "vm.h"

/* Sets the plugin's hooks that are named in the table on top of the stack. */
void hooks_set(lua_State *lua, st_plugin *plugin);

bool hook_offered(st_ctx *ctx, const st_action *action);
void hook_perform(st_ctx *ctx, const st_action *action, const st_value *params);
const st_value *hook_choices(st_ctx *ctx, const st_param *param);
