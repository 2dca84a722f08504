/* Writes Lua. Whatever a recording holds, it stays a literal. */
#pragma once

#include "base/buffer.h"
#include "value/value.h"

const char *lua_quoted(struct arena *arena, const char *text);
/* A recorded value, with whatever looks like a secret inside a table left empty. */
const char *lua_literal(struct arena *arena, const st_value *value);
/* `name = ` or `["other"] = `, for a table. */
const char *lua_key(struct arena *arena, const st_value *key);
/* `.name` or `["other"]`. */
const char *lua_index(struct arena *arena, const st_value *key);
/* Adds an item to a list whose items have commas between. */
PRINTF_LIKE(2) void lua_list_add(struct buffer *list, const char *format, ...);
/* Adds a line, which is broken after commas if it is long. */
PRINTF_LIKE(3) void lua_line(struct buffer *out, int indent, const char *format, ...);
