#include "plugin/plugin.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/options.h"
#include "plugin/guard.h"
#include "plugin/library.h"

#include <ctype.h>
#include <stdlib.h>

enum { SLOT_LIMIT = 1 << 24, SCRIPT_LIMIT = 4 << 20 };

const char *plugin_kind_name(uint64_t kind)
{
    return kind == ST_ADAPTER ? "adapter" : kind == ST_CODEC ? "codec" : "detector";
}

bool plugin_name_is_valid(const char *name)
{
    size_t size = name ? strlen(name) : 0;
    return size && size <= PLUGIN_NAME_LIMIT &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == size;
}

bool plugin_hears_signals(const struct plugin *plugin)
{
    return plugin->is.on_signal || plugin->is.on_call || plugin->is.on_analysis;
}

bool plugin_judges_only_hunts(const struct plugin *plugin)
{
    return plugin->is.on_experiment && !plugin->is.on_check;
}

const st_rule *plugin_rule(const struct plugin *plugin, const char *name)
{
    for (const st_rule *rule = plugin->is.rules; rule && rule->name; rule++)
        if (strcmp(rule->name, name) == 0)
            return rule;
    return NULL;
}

const st_action *plugin_action(const struct plugin *plugin, const char *name)
{
    for (const st_action *action = plugin->is.actions; action && action->name; action++)
        if (strcmp(action->name, name) == 0)
            return action;
    return NULL;
}

static bool check_version(const st_plugin *descriptor, struct error *error)
{
    if (!descriptor)
        return fail(error, "swarmtest_plugin() returned NULL");
    unsigned major = descriptor->abi_major, minor = descriptor->abi_minor;
    if (major > ST_ABI_MAJOR || (major == ST_ABI_MAJOR && minor > ST_ABI_MINOR))
        return fail(error,
                    "it needs the newer plugin ABI %u.%u, and this swarmtest has %d.%d; "
                    "upgrade swarmtest, or rebuild the plugin with this SDK",
                    major, minor, ST_ABI_MAJOR, ST_ABI_MINOR);
    if (major != ST_ABI_MAJOR)
        return fail(error,
                    "it was built for plugin ABI %u.%u, and this swarmtest has %d.%d; "
                    "rebuild it with this SDK",
                    major, minor, ST_ABI_MAJOR, ST_ABI_MINOR);
    if (descriptor->struct_size < offsetof(st_plugin, version) ||
        descriptor->struct_size % sizeof(void *))
        return fail(error, "its descriptor does not start with ST_PLUGIN_HEAD");
    return true;
}

static bool check_options(const st_plugin *is, struct error *error)
{
    for (const st_option *option = is->options; option && option->name; option++) {
        size_t size = option_size(option->type);
        if (!plugin_name_is_valid(option->name))
            return fail(error, "option \"%s\" is not a lower-case name", option->name);
        if (!size)
            return fail(error, "option \"%s\" has an unknown type", option->name);
        if (option->offset + size > is->options_size || option->offset % size)
            return fail(error, "option \"%s\" does not lie within options_size", option->name);
    }
    return true;
}

static bool check_tables(const struct plugin *plugin, struct error *error)
{
    for (const st_rule *rule = plugin->is.rules; rule && rule->name; rule++) {
        if (rule->severity > ST_CRASH || (!rule->severity && plugin->is.kind == ST_DETECTOR))
            return fail(error, "rule \"%s\" has no valid severity", rule->name);
        if (plugin_rule(plugin, rule->name) != rule)
            return fail(error, "rule \"%s\" is declared twice", rule->name);
    }
    for (const st_action *action = plugin->is.actions; action && action->name; action++) {
        if (!action->perform)
            return fail(error, "action \"%s\" has no perform function", action->name);
        if (plugin_action(plugin, action->name) != action)
            return fail(error, "action \"%s\" is declared twice", action->name);
    }
    return true;
}

static bool check_descriptor(const struct plugin *plugin, struct error *error)
{
    const st_plugin *is = &plugin->is;
    if (is->kind < ST_DETECTOR || is->kind > ST_CODEC)
        return fail(error, "its kind is neither ST_DETECTOR, ST_ADAPTER nor ST_CODEC");
    if (is->kind == ST_CODEC && !(plugin->as_codec.decode && plugin->as_codec.encode))
        return fail(error, "a codec needs a table with its struct_size, decode and encode");
    if (!plugin_name_is_valid(is->name))
        return fail(error, "its name must be 1 to %d of a-z, 0-9 and _", PLUGIN_NAME_LIMIT);
    if (is->options_size > SLOT_LIMIT || is->agent_size > SLOT_LIMIT ||
        is->swarm_size > SLOT_LIMIT || is->thread_size > SLOT_LIMIT)
        return fail(error, "it asks for a slot above the limit of %d MiB", SLOT_LIMIT >> 20);
    return check_options(is, error) && check_tables(plugin, error);
}

static bool fill(struct plugin *plugin, const st_plugin *descriptor, struct error *error)
{
    if (!check_version(descriptor, error))
        return false;
    size_t size = descriptor->struct_size;
    memcpy(&plugin->is, descriptor, size < sizeof plugin->is ? size : sizeof plugin->is);
    size = plugin->is.codec ? plugin->is.codec->struct_size : 0;
    if (size)
        memcpy(&plugin->as_codec, plugin->is.codec,
               size < sizeof plugin->as_codec ? size : sizeof plugin->as_codec);
    if (!check_descriptor(plugin, error))
        return false;
    struct buffer label = {0};
    buffer_printf(&label, "%s (", plugin->is.name);
    text_add_printable(&label, plugin->path, strlen(plugin->path));
    plugin->label = arena_printf(&plugin->arena, "%s)", arena_take(&plugin->arena, &label));
    plugin->options = must_zalloc(1, plugin->is.options_size);
    return options_set_defaults(&plugin->arena, plugin->is.options, plugin->options, error);
}

struct plugin *plugin_adopt(const st_plugin *descriptor, const char *path, struct error *error)
{
    struct plugin *plugin = must_zalloc(1, sizeof *plugin);
    plugin->path = arena_strdup(&plugin->arena, path);
    if (fill(plugin, descriptor, error))
        return plugin;
    error_prefix(error, "%s", path);
    plugin_free(plugin);
    return NULL;
}

struct plugin *plugin_open(const char *path, struct error *error)
{
    struct guarded_call outer = guard_enter(guard_of_thread(), path, "loading");
    const st_plugin *(*entry)(void) = (const st_plugin *(*)(void))library_function(
        path, "swarmtest_plugin", "a swarmtest plugin", error);
    struct plugin *plugin = entry ? plugin_adopt(entry(), path, error) : NULL;
    guard_leave(guard_of_thread(), outer);
    return plugin;
}

static const char *name_of_script(struct arena *arena, const char *path)
{
    char *name = arena_strdup(arena, settings_name(arena, path_stem(arena, path)));
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    name[strnlen(name, PLUGIN_NAME_LIMIT)] = '\0';
    return name;
}

struct plugin *plugin_open_script(struct plugin *loader, const char *path, const char *text,
                                  uint64_t kind, struct error *error)
{
    struct buffer source = {0};
    struct plugin *plugin = NULL;
    const st_plugin *loaded = NULL;
    if (!loader->is.load || !loader->is.unload) {
        error_set(error, "%s: %s does not load scripts", path, loader->path);
    } else if (text || file_read_text(path, SCRIPT_LIMIT, &source, error)) {
        text = arena_strdup(&loader->arena, text ? text : source.data);
        struct guarded_call outer = guard_enter(guard_of_thread(), path, "loading");
        loaded = loader->is.load(&(st_script){sizeof(st_script), kind,
                                              name_of_script(&loader->arena, path), path, text,
                                              error->text, sizeof error->text});
        guard_leave(guard_of_thread(), outer);
        plugin = loaded ? plugin_adopt(loaded, path, error) : NULL;
    }
    buffer_free(&source);
    if (plugin) {
        plugin->loader = loader;
        plugin->loaded = loaded;
        plugin->script = text;
        return plugin;
    }
    if (loaded)
        loader->is.unload(loaded);
    plugin_free(loader);
    return NULL;
}

bool plugin_configure(struct plugin *plugin, struct settings *settings, struct error *error)
{
    const char *section =
        arena_printf(&plugin->arena, "%s.%s", plugin_kind_name(plugin->is.kind), plugin->is.name);
    if (!options_apply(settings, section, plugin->is.options, plugin->options, error))
        return false;
    if (plugin->is.agent_size_for) {
        struct guarded_call outer = guard_enter(guard_of_thread(), plugin->label, "agent_size_for");
        plugin->is.agent_size = plugin->is.agent_size_for(plugin->options);
        guard_leave(guard_of_thread(), outer);
    }
    return check_descriptor(plugin, error) || fail_in(error, "%s", plugin->path);
}

static void close_schema(struct plugin *codec)
{
    if (codec->schema.data && codec->as_codec.close_schema)
        codec->as_codec.close_schema((void *)codec->is.data);
}

bool plugin_open_schema(struct plugin *codec, st_schema schema, struct error *error)
{
    if (!codec->as_codec.open_schema)
        return fail(error, "the %s codec takes no schema", codec->is.name);
    schema.struct_size = sizeof schema;
    schema.error = error->text;
    schema.error_size = sizeof error->text;
    struct guarded_call outer = guard_enter(guard_of_thread(), codec->label, "open_schema");
    void *opened = codec->as_codec.open_schema(&schema);
    guard_leave(guard_of_thread(), outer);
    if (!opened)
        return false;
    schema.data = arena_copy(&codec->arena, schema.data, schema.size);
    close_schema(codec);
    codec->schema = schema;
    codec->is.data = opened;
    return true;
}

void plugin_free(struct plugin *plugin)
{
    if (!plugin)
        return;
    close_schema(plugin);
    if (plugin->loader)
        plugin->loader->is.unload(plugin->loaded);
    plugin_free(plugin->loader);
    plugin_free(plugin->codec);
    arena_free(&plugin->arena);
    free(plugin->options);
    free(plugin);
}
