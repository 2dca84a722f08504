#include "app/workspace.h"

#include "app/installation.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/ini_file.h"
#include "engine/tally.h"
#include "net/transport.h"
#include "plugin/guard.h"

#include <stdlib.h>

#define PLAIN_SECTIONS                                                                             \
    "run\0thresholds\0ignore\0signals\0prices\0introspect\0generate\0replay\0repro\0worker\0hunt"  \
    "\0"

const struct setting **workspace_repeated(struct workspace *workspace, const char *key)
{
    struct settings *settings = &workspace->settings;
    const struct setting *last = settings_find(settings, "run", key);
    const struct setting **found =
        arena_zalloc(&settings->arena, (settings->count + 1) * sizeof(const struct setting *));
    for (size_t i = 0, count = 0; last && i < settings->count; i++)
        if (setting_is(&settings->all[i], "run", key) && !settings->all[i].folder == !last->folder)
            found[count++] = &settings->all[i];
    return found;
}

static void add_plugin_folders(struct workspace *workspace, const char *parent)
{
    struct arena *arena = &workspace->settings.arena;
    catalog_add_folder(&workspace->catalog, ST_DETECTOR, path_join(arena, parent, "plugins"),
                       false);
    catalog_add_folder(&workspace->catalog, ST_ADAPTER, path_join(arena, parent, "adapters"),
                       false);
}

/* A folder on the path may hold detectors and adapters alike. */
static bool add_plugin_path(struct workspace *workspace, const struct setting *setting,
                            struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    for (char *rest = arena_strdup(arena, setting->value); rest;) {
        const char *name = text_trim(strsep(&rest, ":"));
        if (!*name)
            continue;
        const char *folder = path_join(arena, setting->folder, name);
        if (!folder_exists(folder))
            return fail(error, "%s: there is no folder %s", setting->origin, folder);
        catalog_add_folder(&workspace->catalog, ST_DETECTOR, folder, false);
        catalog_add_folder(&workspace->catalog, ST_ADAPTER, folder, false);
    }
    return true;
}

bool workspace_find_plugins(struct workspace *workspace, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    add_plugin_folders(workspace, workspace->folder ? workspace->folder : ".");
    for (const struct setting **path = workspace_repeated(workspace, "plugin_path"); *path; path++)
        if (!add_plugin_path(workspace, *path, error))
            return false;
    const char *shipped = installation_folder(arena, "plugins");
    catalog_add_folder(&workspace->catalog, ST_DETECTOR, shipped, true);
    catalog_add_folder(&workspace->catalog, ST_ADAPTER, installation_folder(arena, "adapters"),
                       true);
    catalog_add_scripts(&workspace->catalog);
    return folder_exists(shipped) ||
           fail(error, "%s: the shipped plugins are missing; build or install swarmtest again",
                shipped);
}

bool workspace_load(struct workspace *workspace, struct error *error)
{
    struct settings *settings = &workspace->settings;
    const struct command_line *line = &workspace->line;
    workspace->secrets = secrets_new();
    workspace->ini_path = line->config               ? line->config
                          : file_exists(DEFAULT_INI) ? DEFAULT_INI
                                                     : NULL;
    workspace->folder = workspace->ini_path && !text_starts_with(workspace->ini_path, "/dev/")
                            ? path_folder(&settings->arena, workspace->ini_path)
                            : ".";
    if (workspace->ini_path && !ini_file_read(settings, workspace->ini_path, error))
        return false;
    for (size_t i = 0; i < line->flags.count; i++)
        settings_add(settings, line->flags.all[i]);
    if (!options_set_defaults(&settings->arena, run_option_table, &workspace->run, error) ||
        !options_apply(settings, "run", run_option_table, &workspace->run, error) ||

        !criteria_load(&workspace->criteria, settings, workspace->run.fail_on, error) ||
        !signal_mapping_load(&workspace->signal_mapping, settings, error))
        return false;
    guard_set_timeout(workspace->run.plugin_timeout_us);
    return workspace_find_plugins(workspace, error);
}

static bool open_adapter_file(struct workspace *workspace, const char *path, struct error *error)
{
    workspace->adapter = catalog_open_file(&workspace->catalog, path, ST_ADAPTER, error);
    if (!workspace->adapter)
        return false;
    if (workspace->adapter->is.kind != ST_ADAPTER)
        return fail(error, "%s: it is a detector, not an adapter", path);
    return plugin_configure(workspace->adapter, &workspace->settings, error);
}

bool workspace_open_adapter(struct workspace *workspace, struct error *error)
{
    const char *game = workspace->run.game;
    const struct setting *given = settings_find(&workspace->settings, "run", "game");
    if (given && (strchr(game, '/') || strchr(game, '.')))
        return open_adapter_file(workspace,
                                 path_join(&workspace->settings.arena, given->folder, game), error);
    const struct catalog_entry *entry = catalog_find(&workspace->catalog, ST_ADAPTER, game, error);
    if (!entry)
        return given ? fail_in(error, "%s", given->origin) : false;
    workspace->adapter = catalog_open(&workspace->catalog, entry, &workspace->settings, error);
    return workspace->adapter && (!workspace->adapter->is.load ||
                                  fail(error, "%s: give the script itself, as in --game mygame.%s",
                                       workspace_game_origin(workspace), entry->name));
}

const char *workspace_library(struct workspace *workspace)
{
    struct arena *arena = &workspace->settings.arena;
    return workspace->run.tree_dir
               ? workspace->run.tree_dir
               : path_join(arena, workspace->folder,
                           path_join(arena, "trees", workspace->adapter->is.name));
}

const char *workspace_game_origin(const struct workspace *workspace)
{
    const struct setting *given = settings_find(&workspace->settings, "run", "game");
    return given ? given->origin : "default";
}

bool workspace_check_sections(struct workspace *workspace, struct error *error)
{
    const char *game = workspace->adapter
                           ? workspace->adapter->is.name
                           : path_stem(&workspace->settings.arena, workspace->run.game);
    return catalog_check_settings(&workspace->catalog, &workspace->settings, PLAIN_SECTIONS, game,
                                  error);
}

static void mention(const struct workspace *workspace, const struct catalog_entry *entry, bool on)
{
    if (on && entry->on_by_default && !entry->shipped)
        notice("%s stands in for the shipped %s detector", entry->path, entry->name);
    else if (!on && !settings_find(&workspace->settings, "detectors", entry->name) &&
             (!workspace->adapter || !path_same(entry->path, workspace->adapter->path)))
        notice("%s is not enabled; to load it, add \"%s = on\" under [detectors] in %s",
               entry->path, entry->name, workspace->ini_path ? workspace->ini_path : DEFAULT_INI);
}

bool workspace_open_detectors(struct workspace *workspace, struct error *error)
{
    if (!workspace_check_sections(workspace, error))
        return false;
    for (size_t i = 0; i < workspace->catalog.count; i++) {
        const struct catalog_entry *entry = &workspace->catalog.entries[i];
        if (entry->kind != ST_DETECTOR)
            continue;
        bool on = catalog_is_enabled(entry, &workspace->settings);
        mention(workspace, entry, on);
        if (!on)
            continue;
        if (workspace->detector_count + 1 == PLUGIN_LIMIT)
            return fail(error, "more than the limit of %d detectors are on", PLUGIN_LIMIT - 1);
        struct plugin *detector =
            catalog_open(&workspace->catalog, entry, &workspace->settings, error);
        if (!detector)
            return false;
        APPEND(workspace->detectors, workspace->detector_count) = detector;
    }
    return true;
}

struct session *workspace_session(struct workspace *workspace, uint32_t agent_count)
{
    const struct run_options *options = &workspace->run;
    const struct transport *transport =
        transport_for(or_empty(options->url), &(bool){0}, &(struct error){0});
    session_free(workspace->session);
    findings_free(workspace->findings);
    workspace->findings =
        findings_new(workspace->secrets, (uint64_t)options->max_findings_per_group);
    workspace->session = session_new(&(struct session_setup){
        .adapter = workspace->adapter,
        .detectors = workspace->detectors,
        .detector_count = workspace->detector_count,
        .findings = workspace->findings,
        .secrets = workspace->secrets,
        .agent_count = agent_count,
        .seed = (uint64_t)options->seed,
        .max_message_values = (size_t)options->max_message_values,
        .check_interval_us = options->check_interval_us,
        .signal_mapping = &workspace->signal_mapping,
        .group_size = (uint32_t)options->group_size,
        .credentials = workspace->credentials,
        .url_path = workspace->url_path,
        .watches_server = options->server && *options->server,
        .is_lossy = transport && transport->is_udp,
        .lacks_pings = transport && !transport->ping,
        .lacks_close_codes = transport && !transport->has_close_codes,
        .history_bytes = (size_t)options->max_history_bytes,
        .max_signal_bytes = (uint64_t)options->max_signal_bytes,
    });
    return workspace->session;
}

void workspace_free(struct workspace *workspace)
{
    session_free(workspace->session);
    findings_free(workspace->findings);
    for (size_t i = 0; i < workspace->detector_count; i++)
        plugin_free(workspace->detectors[i]);
    free(workspace->detectors);
    plugin_free(workspace->adapter);
    secrets_free(workspace->secrets);
    catalog_free(&workspace->catalog);
    settings_free(&workspace->settings);
    settings_free(&workspace->line.flags);
}

int command_frame(const struct command *command, int argc, char **argv,
                  int (*job)(struct workspace *workspace, struct error *error))
{
    struct workspace workspace = {0};
    struct error error;
    int code = EXIT_PASS;
    guard_install();
    if (!command_line_parse(&workspace.line, command, argc, argv, &error))
        code = EXIT_USAGE;
    else if (workspace.line.wants_help)
        command_print_help(command);
    else
        code = job(&workspace, &error);
    if (code == EXIT_USAGE)
        notice("%s", error.text);
    workspace_free(&workspace);
    return code;
}
