/* Turns a Lua script into an adapter or a detector, by running it once to see what it declares. */
#include "hooks.h"
#include "host_calls.h"

#include <stdlib.h>

static double number_field(lua_State *lua, const char *key)
{
    lua_getfield(lua, -1, key);
    double number = lua_tonumber(lua, -1);
    lua_pop(lua, 1);
    return number;
}

/* Converts the list under `key` to a C array that ends with a zeroed entry. The array lives as long
 * as the Lua state. */
static void *array_field(lua_State *lua, const char *key, size_t item_size,
                         void (*fill)(lua_State *lua, void *item, size_t index))
{
    lua_getfield(lua, -1, key);
    size_t count = lua_rawlen(lua, -1), size = (count + 1) * item_size;
    char *items = memset(lua_newuserdatauv(lua, size, 0), 0, size);
    luaL_ref(lua, LUA_REGISTRYINDEX);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, -1, (lua_Integer)i + 1);
        fill(lua, items + i * item_size, i);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return items;
}

static void fill_option(lua_State *lua, void *item, size_t index)
{
    uint32_t type = (uint32_t)number_field(lua, "type");
    double bound = type == ST_OPTION_NUMBER ? 1e15 : 0;
    *(st_option *)item =
        (st_option){text_field(lua, -1, "name"),    type,   (uint32_t)(index * sizeof(int64_t)),
                    text_field(lua, -1, "default"), -bound, bound,
                    text_field(lua, -1, "help")};
}

static void fill_rule(lua_State *lua, void *item, size_t index)
{
    enum { CONTEXT_MESSAGES = 5 };
    (void)index;
    *(st_rule *)item = (st_rule){text_field(lua, -1, "name"), text_field(lua, -1, "title"),
                                 (uint32_t)number_field(lua, "severity"), CONTEXT_MESSAGES};
}

static void fill_param(lua_State *lua, void *item, size_t index)
{
    (void)index;
    *(st_param *)item = (st_param){.name = lua_tostring(lua, -1), .choices = hook_choices};
}

static void fill_action(lua_State *lua, void *item, size_t index)
{
    (void)index;
    *(st_action *)item =
        (st_action){.name = text_field(lua, -1, "name"),
                    .help = text_field(lua, -1, "help"),
                    .params = array_field(lua, "param_names", sizeof(st_param), fill_param),
                    .offered = number_field(lua, "guarded") ? hook_offered : NULL,
                    .perform = hook_perform,
                    .weight = (float)number_field(lua, "weight"),
                    .flags = (uint32_t)number_field(lua, "flags")};
}

static void fill_handler(lua_State *lua, void *item, size_t index)
{
    (void)index;
    *(st_handler *)item = (st_handler){text_field(lua, -1, "name"), text_field(lua, -1, "type"),
                                       text_field(lua, -1, "advice")};
}

static void take_description(lua_State *lua, struct lua_call *call)
{
    st_plugin *plugin = (st_plugin *)call->pointer;
    lua_pushvalue(lua, -1);
    luaL_ref(lua, LUA_REGISTRYINDEX);
    plugin->help = text_field(lua, -1, "help");
    ((struct script *)plugin->data)->type_key = text_field(lua, -1, "type_key");
    plugin->options = array_field(lua, "options", sizeof(st_option), fill_option);
    for (const st_option *option = plugin->options; option->name; option++)
        plugin->options_size += sizeof(int64_t);
    plugin->rules = array_field(lua, "rules", sizeof(st_rule), fill_rule);
    plugin->actions = array_field(lua, "actions", sizeof(st_action), fill_action);
    plugin->handlers = array_field(lua, "handlers", sizeof(st_handler), fill_handler);
    plugin->game_flags = (uint64_t)number_field(lua, "flags");
    plugin->group_size = (uint64_t)number_field(lua, "group_size");
    plugin->reconnect_window_us = (int64_t)(number_field(lua, "reconnect_window") * ST_SECONDS(1));
    plugin->probe_path = text_field(lua, -1, "probe_path");
    plugin->codec_name = text_field(lua, -1, "codec_name");
    plugin->sent_type_path = text_field(lua, -1, "sent_type_path");
    plugin->schema_path = text_field(lua, -1, "schema_path");
    plugin->schema_settings = text_field(lua, -1, "schema_settings");
    plugin->beliefs = text_field(lua, -1, "beliefs");
    plugin->expected_errors = text_field(lua, -1, "expected_errors");
    plugin->expected_closes = text_field(lua, -1, "expected_closes");
    lua_getfield(lua, -1, "hooks");
    hooks_set(lua, plugin);
}

static void unload(const st_plugin *loaded)
{
    struct script *script = (struct script *)loaded->data;
    vm_close(&script->describer);
    free(script);
}

static const st_plugin *load_as(const st_script *given, uint64_t kind)
{
    struct script *script = calloc(1, sizeof *script + strlen(given->name) + strlen(given->path) +
                                          strlen(given->text) + 3);
    if (!script) {
        snprintf(given->error, given->error_size, "out of memory");
        return NULL;
    }
    char *name = (char *)(script + 1), *path = stpcpy(name, given->name) + 1,
         *text = stpcpy(path, given->path) + 1;
    stpcpy(text, given->text);
    *script = (struct script){
        .path = path,
        .text = text,
        .plugin = {ST_PLUGIN_HEAD(kind), .name = name, .agent_size = sizeof(struct instance),
                   .swarm_size = sizeof(struct instance), .thread_size = sizeof(struct vm),
                   .data = script, .free_thread = vm_close}};
    const char *error = vm_describe(script, &(struct lua_call){.hook = "describe",
                                                               .take = take_description,
                                                               .pointer = &script->plugin});
    if (!error)
        return &script->plugin;
    snprintf(given->error, given->error_size, "%s%s%s", strstr(error, path) ? "" : path,
             strstr(error, path) ? "" : ": ", error);
    unload(&script->plugin);
    return NULL;
}

/* Where the kind is not known, a script is a detector if it loads as one. */
static const st_plugin *load(const st_script *given)
{
    const st_plugin *plugin = load_as(given, given->kind ? given->kind : ST_DETECTOR);
    return plugin || given->kind || strstr(given->text, "\nrule") ? plugin
                                                                  : load_as(given, ST_ADAPTER);
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_ADAPTER),
        .name = "lua",
        .version = "1",
        .help = "Loads adapters and detectors that are written in Lua: --game mygame.lua",
        .load = load,
        .unload = unload,
    };
    return &plugin;
}
