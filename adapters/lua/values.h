/*
 * Converts values between the host and Lua. JSON null is a NULL light userdata. Any other light
 * userdata is a host value, which only the runtime handles, and only until its hook returns.
 */
#pragma once

#include "vm.h"

/* Metatables, by their names in the registry. */
#define ARRAY_TAG "array"     /* an array, even when empty */
#define BIG_TAG "big integer" /* a whole number past 64 bits: {digits} */

void values_open(lua_State *lua);
void value_push(lua_State *lua, const st_value *value);
void value_push_big(lua_State *lua, const char *digits);
/* Converts a Lua value to a host value. Raises an error for anything that JSON cannot hold. */
const st_value *value_take(lua_State *lua, int index);
/* Like value_take(), but leaves out anything that JSON cannot hold. */
const st_value *value_take_leniently(lua_State *lua, int index);
