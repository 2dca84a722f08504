#include "runtime_code.h"

#include <lauxlib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 64 };

extern const char *const runtime_files[][2];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct compiled {
    char *bytes;
    size_t size;
} compiled[MOST_FILES];

__attribute__((destructor)) static void free_compiled(void)
{
    for (size_t i = 0; i < MOST_FILES; i++)
        free(compiled[i].bytes);
}

static int write_bytes(lua_State *lua, const void *bytes, size_t size, void *stream)
{
    (void)lua;
    return fwrite(bytes, 1, size, stream) != size;
}

/* Pushes the file's function, or an error. */
static int load(lua_State *lua, size_t index, const char *label)
{
    struct compiled *code = &compiled[index];
    const char *text = runtime_files[index][1];
    pthread_mutex_lock(&lock);
    int status = code->size ? luaL_loadbufferx(lua, code->bytes, code->size, label, "b")
                            : luaL_loadbufferx(lua, text, strlen(text), label, "t");
    FILE *stream =
        status == LUA_OK && !code->bytes ? open_memstream(&code->bytes, &code->size) : NULL;
    if (stream && (lua_dump(lua, write_bytes, stream, 0) | fclose(stream)))
        code->size = 0;
    pthread_mutex_unlock(&lock);
    return status;
}

int require_runtime(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1), *file = lua_pushfstring(lua, "%s.lua", name);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    if (lua_getfield(lua, -1, name) != LUA_TNIL)
        return 1;
    size_t index = 0;
    while (runtime_files[index][0] && strcmp(runtime_files[index][0], file) != 0)
        index++;
    if (!runtime_files[index][0] || index >= MOST_FILES ||
        load(lua, index, lua_pushfstring(lua, "=(%s)", name)) != LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 1);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, 3, name);
    return 1;
}
