#include "plugin/catalog.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "base/text.h"
#include "config/options.h"

#include <stdlib.h>

static struct catalog_entry *entry_named(const struct catalog *catalog, uint64_t kind,
                                         const char *name)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->entries[i].kind == kind && strcmp(catalog->entries[i].name, name) == 0)
            return &catalog->entries[i];
    return NULL;
}

/* Adds the files of folder `index` that have this ending, unless an earlier folder has the name. */
static void add_files(struct catalog *catalog, size_t index, const char *ending, bool shipped)
{
    struct arena *arena = &catalog->arena;
    const struct catalog_folder *folder = &catalog->folders[index];
    ST_EACH (file, folder_list(arena, folder->path, ending)) {
        const char *name = settings_name(arena, path_stem(arena, file));
        const char *path = path_join(arena, folder->path, file);
        struct catalog_entry *entry = entry_named(catalog, folder->kind, name);
        if (!entry || entry->folder > index) {
            entry = entry ? entry : &APPEND(catalog->entries, catalog->count);
            *entry = (struct catalog_entry){folder->kind, index, name,
                                            path,         false, entry->on_by_default};
        }
        entry->on_by_default |= shipped;
        entry->shipped |= shipped && path_same(path, entry->path);
    }
}

void catalog_add_folder(struct catalog *catalog, uint64_t kind, const char *folder, bool shipped)
{
    struct arena *arena = &catalog->arena;
    if (!catalog->first_folder[kind])
        catalog->first_folder[kind] = arena_strdup(arena, folder);
    APPEND(catalog->folders, catalog->folder_count) =
        (struct catalog_folder){kind, arena_strdup(arena, folder)};
    add_files(catalog, catalog->folder_count - 1, ".so", shipped);
    if (kind == ST_ADAPTER)
        catalog_add_folder(catalog, ST_CODEC, path_join(arena, folder, "codecs"), shipped);
}

void catalog_add_scripts(struct catalog *catalog)
{
    for (size_t i = 0, libraries = catalog->count; i < libraries; i++)
        for (size_t folder = 0; folder < catalog->folder_count; folder++)
            if (catalog->entries[i].kind == ST_ADAPTER && catalog->folders[folder].kind != ST_CODEC)
                add_files(catalog, folder,
                          arena_printf(&catalog->arena, ".%s", catalog->entries[i].name), false);
}

void catalog_free(struct catalog *catalog)
{
    free(catalog->folders);
    arena_free(&catalog->arena);
    free(catalog->entries);
}

const struct catalog_entry *catalog_find(struct catalog *catalog, uint64_t kind, const char *name,
                                         struct error *error)
{
    const struct catalog_entry *entry =
        entry_named(catalog, kind, settings_name(&catalog->arena, name));
    if (entry)
        return entry;
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->entries[i].kind == kind)
            suggest(&suggestion, catalog->entries[i].name);
    error_unknown(error, plugin_kind_name(kind), &suggestion);
    error_prefix(error, "there is no file %s/%.80s.so", catalog->first_folder[kind], name);
    return NULL;
}

static bool check_switch(struct catalog *catalog, const struct settings *settings,
                         const struct setting *setting, struct error *error)
{
    bool on = false;
    if (!catalog_find(catalog, ST_DETECTOR, setting->key, error) ||
        !option_parse_bool(setting->value, &on, error))
        return fail_in(error, "%s", setting->origin);
    return settings_check_single(settings, setting, error);
}

static bool check_section(struct catalog *catalog, const char *section, const char *others,
                          const char *game, struct error *error)
{
    const char *dot = strchr(section, '.');
    if (st_list_has(others, section) || strcmp(section, "detectors") == 0)
        return true;
    if (text_starts_with(section, "detector."))
        return catalog_find(catalog, ST_DETECTOR, dot + 1, error);
    if (text_starts_with(section, "adapter."))
        return (game && strcmp(dot + 1, game) == 0) ||
               catalog_find(catalog, ST_ADAPTER, dot + 1, error);

    struct suggestion suggestion = {.typed = section};
    suggest_list(&suggestion, others);
    suggest(&suggestion, "detectors");
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->entries[i].kind != ST_CODEC)
            suggest(&suggestion, arena_printf(&catalog->arena, "%s.%s",
                                              plugin_kind_name(catalog->entries[i].kind),
                                              catalog->entries[i].name));
    return fail_unknown(error, "section", &suggestion);
}

bool catalog_check_settings(struct catalog *catalog, const struct settings *settings,
                            const char *others, const char *game, struct error *error)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->all[i];
        if (!check_section(catalog, setting->section, others, game, error))
            return fail_in(error, "%s", setting->origin);
        if (setting_is(setting, "detectors", NULL) &&
            !check_switch(catalog, settings, setting, error))
            return false;
    }
    return true;
}

bool catalog_is_enabled(const struct catalog_entry *entry, const struct settings *settings)
{
    const struct setting *setting = settings_find(settings, "detectors", entry->name);
    bool on = entry->on_by_default;
    if (setting)
        option_parse_bool(setting->value, &on, &(struct error){0});
    return on;
}

static const struct catalog_entry *loader_for(struct catalog *catalog, const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? entry_named(catalog, ST_ADAPTER, settings_name(&catalog->arena, dot + 1)) : NULL;
}

/* A script that came as text came from elsewhere, so it does not get to name a file here. */
static bool open_schema(struct plugin *adapter, const struct stored_script *stored,
                        struct error *error)
{
    const char *path = adapter->is.schema_path;
    if (!path)
        return !adapter->codec->as_codec.open_schema ||
               fail(error, "the %s codec needs a schema", adapter->is.codec_name);
    return plugin_open_schema(
        adapter->codec,
        (st_schema){
            .path = path_join(&adapter->arena, path_folder(&adapter->arena, adapter->path), path),
            .data = stored ? or_empty(stored->schema) : NULL,
            .size = stored ? stored->schema_size : 0,
            .settings = or_empty(adapter->is.schema_settings)},
        error);
}

/* Frees the plugin, and returns NULL, if it names a codec that cannot be opened. */
static struct plugin *with_codec(struct catalog *catalog, struct plugin *plugin,
                                 const struct stored_script *stored, struct error *error)
{
    if (!plugin || plugin->is.kind != ST_ADAPTER || !plugin->is.codec_name)
        return plugin;
    const struct catalog_entry *entry =
        catalog_find(catalog, ST_CODEC, plugin->is.codec_name, error);
    plugin->codec = entry ? catalog_open(catalog, entry, NULL, error) : NULL;
    if (plugin->codec && open_schema(plugin, stored, error))
        return plugin;
    error_prefix(error, "%s", plugin->path);
    plugin_free(plugin);
    return NULL;
}

struct plugin *catalog_open_script(struct catalog *catalog, const char *path,
                                   const struct stored_script *stored, uint64_t kind,
                                   struct error *error)
{
    const struct catalog_entry *named = loader_for(catalog, path);
    struct plugin *loader = named || fail(error, "%s: no adapter loads that kind of script", path)
                                ? plugin_open(named->path, error)
                                : NULL;
    return loader ? with_codec(
                        catalog,
                        plugin_open_script(loader, path, stored ? stored->text : NULL, kind, error),
                        stored, error)
                  : NULL;
}

struct plugin *catalog_open_file(struct catalog *catalog, const char *path, uint64_t kind,
                                 struct error *error)
{
    return loader_for(catalog, path) ? catalog_open_script(catalog, path, NULL, kind, error)
                                     : with_codec(catalog, plugin_open(path, error), NULL, error);
}

struct plugin *catalog_open(struct catalog *catalog, const struct catalog_entry *entry,
                            struct settings *settings, struct error *error)
{
    struct plugin *plugin = entry->kind == ST_CODEC
                                ? plugin_open(entry->path, error)
                                : catalog_open_file(catalog, entry->path, entry->kind, error);
    if (!plugin)
        return NULL;
    if (plugin->is.kind != entry->kind)
        error_set(error, "%s: this %s belongs in %s/", entry->path,
                  plugin_kind_name(plugin->is.kind),
                  plugin->is.kind == ST_ADAPTER ? "adapters"
                  : plugin->is.kind == ST_CODEC ? "adapters/codecs"
                                                : "plugins");
    else if (strcmp(plugin->is.name, entry->name) != 0)
        error_set(error, "%s: the plugin calls itself \"%s\"; give the file and it one name",
                  entry->path, plugin->is.name);
    else if (entry->kind == ST_CODEC || plugin_configure(plugin, settings, error))
        return plugin;
    plugin_free(plugin);
    return NULL;
}
