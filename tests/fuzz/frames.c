/* What a server sends, through the real adapters and detectors. None of it may make one give up. */
#include "app/installation.h"
#include "base/file.h"
#include "fuzz.h"

#include <stdlib.h>
#include <testkit.h>

static void check(st_kit *kit)
{
    if (!st_kit_error(kit))
        return;
    notice("%s", st_kit_error(kit));
    abort();
}

static st_kit *kit_for(const char *script)
{
    struct arena arena = {0};
    const char *adapters = installation_folder(&arena, "adapters"),
               *plugins = installation_folder(&arena, "plugins");
    st_kit *kit = st_kit_new();
    if (script)
        st_kit_load_script(kit, path_join(&arena, adapters, "lua.so"),
                           path_join(&arena, SCRIPTS, script));
    else
        st_kit_load(kit, path_join(&arena, adapters, "tipo.so"));
    ST_EACH (file, folder_list(&arena, plugins, ".so"))
        st_kit_load(kit, path_join(&arena, plugins, file));
    st_kit_start(kit, 2);
    check(kit);
    arena_free(&arena);
    return kit;
}

/* A part starts with a byte whose bits say: binary, for the second agent, and then some time. */
static void feed(const char *script, const char *response, const char *data, size_t size)
{
    st_kit *kit = kit_for(script);
    struct buffer part = {0};
    for (uint32_t agent = 0; agent < 2; agent++) {
        st_kit_prepare(kit, agent);
        if (response)
            st_kit_respond(kit, agent, 200, response);
        st_kit_connect(kit, agent);
    }
    while (next_part(&data, &size, &part)) {
        uint32_t agent = *part.data >> 1 & 1;
        if (*part.data & 1)
            st_kit_receive_binary(kit, agent, part.data + 1, part.size - 1);
        else if (part.size)
            st_kit_receive(kit, agent, part.data + 1);
        if (*part.data & 4) {
            st_kit_advance(kit, ST_SECONDS(3));
            st_kit_ping(kit, agent);
            st_kit_tick(kit, agent);
            st_kit_check(kit);
        }
    }
    st_kit_check(kit);
    st_kit_end(kit);
    check(kit);
    st_kit_free(kit);
    buffer_free(&part);
}

void fuzz_tipo(const char *data, size_t size)
{
    feed(NULL, NULL, data, size);
}

void fuzz_socketio(const char *data, size_t size)
{
    feed("socketio.lua", NULL, data, size);
}

void fuzz_colyseus(const char *data, size_t size)
{
    feed("colyseus.lua", "{\"roomId\":\"r\",\"processId\":\"p\",\"sessionId\":\"s\"}", data, size);
}
