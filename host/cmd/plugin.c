/* swarmtest plugin list, check and new */
#include "app/installation.h"
#include "app/workspace.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "cmd/commands.h"
#include "cmd/describe.h"

enum { TEMPLATE_LIMIT = 1 << 20 };

static const st_option new_options[] = {
    {"adapter", ST_OPTION_BOOL, 0, NULL, 0, 0, "\tFor new: write an adapter, not a detector"},
    {0},
};

static const struct command plugin_command = {
    .usage = "Usage: swarmtest plugin list         Show detectors, adapters and codecs, with their "
             "options\n"
             "       swarmtest plugin check FILE   Load a .so or a script, and validate it\n"
             "       swarmtest plugin new NAME     Write plugins/NAME.c, to build on\n",
    .groups = (const struct flag_group[]){{"new", new_options, NULL},
                                          {"run", run_option_table, "plugin_path\0"},
                                          {0}},
    .operand_count = 1,
};

/* Opening a plugin runs its code, so one that is neither shipped nor in use is only named. */
static bool list_entry(struct workspace *workspace, struct console *console,
                       const struct catalog_entry *entry, struct error *error)
{
    bool detector = entry->kind == ST_DETECTOR;
    const struct plugin *used =
        entry->kind == ST_CODEC ? workspace->adapter->codec : workspace->adapter;
    bool on = detector ? catalog_is_enabled(entry, &workspace->settings)
                       : used && path_same(entry->path, used->path);
    if (!on && !entry->shipped) {
        console_add(console, STYLE_BOLD, "  %s", entry->name);
        console_line(console, STYLE_PLAIN, "  off  %s", entry->path);
        console_add(console, STYLE_PLAIN, "    Not opened. To use it, ");
        if (entry->kind == ST_CODEC)
            console_line(console, STYLE_PLAIN, "name it as an adapter's codec.");
        else if (detector)
            console_line(console, STYLE_PLAIN, "add \"%s = on\" under [detectors].", entry->name);
        else
            console_line(console, STYLE_PLAIN, "add \"game = %s\" under [run].", entry->name);
        return true;
    }
    struct plugin *plugin = catalog_open(&workspace->catalog, entry, &workspace->settings, error);
    if (!plugin)
        return false;
    describe_plugin(console, plugin, !on ? "off" : detector ? "on" : "selected");
    plugin_free(plugin);
    return true;
}

static bool list(struct workspace *workspace, struct error *error)
{
    static const char *const headings[] = {"Detectors", "Adapters", "Codecs"};
    if (!workspace_load(workspace, error) || !workspace_open_adapter(workspace, error) ||
        !workspace_check_sections(workspace, error))
        return false;
    struct console console = console_for(stdout);
    for (uint64_t kind = ST_DETECTOR; kind <= ST_CODEC; kind++) {
        console_line(&console, STYLE_BOLD, "%s", headings[kind - ST_DETECTOR]);
        for (size_t i = 0; i < workspace->catalog.count; i++) {
            const struct catalog_entry *entry = &workspace->catalog.entries[i];
            if (entry->kind != kind)
                continue;
            if (!list_entry(workspace, &console, entry, error))
                return false;
            console_end_line(&console);
        }
    }
    return true;
}

static bool check(struct workspace *workspace, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    struct plugin *plugin =
        workspace_find_plugins(workspace, error)
            ? catalog_open_file(&workspace->catalog, workspace->line.operand, 0, error)
            : NULL;
    bool ok = plugin && plugin_configure(plugin, &workspace->settings, error);
    if (ok) {
        struct console console = console_for(stdout);
        console_line(&console, STYLE_GREEN, "%s: a valid %s, for plugin ABI %u.%u", plugin->path,
                     plugin_kind_name(plugin->is.kind), plugin->is.abi_major, plugin->is.abi_minor);
        describe_plugin(&console, plugin, "ok");
        if (strcmp(settings_name(arena, path_stem(arena, plugin->path)), plugin->is.name) != 0)
            notice("name the file %s.so for the INI file to find it", plugin->is.name);
    }
    plugin_free(plugin);
    return ok;
}

/* The template is an example from the SDK, so the tests that keep it working cover this too. */
static bool write_from_example(const char *example_path, const char *example_name, const char *name,
                               const char *path, struct error *error)
{
    struct buffer example = {0}, source = {0};
    bool ok = file_read_text(example_path, TEMPLATE_LIMIT, &example, error);
    const char *rest = buffer_text(&example);
    for (const char *found = NULL; (found = strstr(rest, example_name));) {
        buffer_printf(&source, "%.*s%s", (int)(found - rest), rest, name);
        rest = found + strlen(example_name);
    }
    buffer_add_text(&source, rest);
    ok = ok && file_replace(path, source.data, source.size, error);
    buffer_free(&example);
    buffer_free(&source);
    return ok;
}

static bool scaffold(struct workspace *workspace, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    const char *name = workspace->line.operand;
    bool adapter = false;
    if (!options_apply(&workspace->line.flags, "new", new_options, &adapter, error))
        return false;
    if (!plugin_name_is_valid(name))
        return fail(error, "\"%.80s\" cannot name a plugin: use 1 to %d of a-z, 0-9 and _", name,
                    PLUGIN_NAME_LIMIT);
    const char *config = workspace->line.config;
    const char *folder = path_join(arena, config ? path_folder(arena, config) : NULL,
                                   adapter ? "adapters" : "plugins");
    const char *path = arena_printf(arena, "%s/%s.c", folder, name), *sdk = installation_sdk(arena);
    const char *example = adapter ? "lobby_chat" : "large_message";
    if (file_exists(arena_printf(
            arena, "%s/%s.so", installation_folder(arena, adapter ? "adapters" : "plugins"), name)))
        notice("once built, this will take the place of the shipped %s", name);
    if (file_exists(path))
        return fail(error, "%s: it exists already, and was left as it is", path);
    if (!folder_create(folder, error) ||
        !write_from_example(arena_printf(arena, "%s/examples/%s.c", sdk, example), example, name,
                            path, error))
        return false;
    const char *quote = strchr(sdk, ' ') ? "'" : "";
    printf("Wrote %s. Build it with\n\n  cc -shared -fPIC -I%s%s%s %s -o %s/%s.so\n\n", path, quote,
           sdk, quote, path, folder, name);
    printf("and add this to swarmtest.ini:\n\n  [%s]\n  %s = %s\n", adapter ? "run" : "detectors",
           adapter ? "game" : name, adapter ? name : "on");
    return true;
}

static bool run_subcommand(struct workspace *workspace, const char *name, struct error *error)
{
    static const struct {
        const char *name, *operand;
        bool (*run)(struct workspace *, struct error *);
    } subcommands[] = {
        {"list", NULL, list}, {"check", "FILE.so", check}, {"new", "NAME", scaffold}};
    if (!name)
        return fail(error, "usage: swarmtest plugin list | check FILE.so | new NAME");
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        const char *operand = subcommands[i].operand;
        suggest(&suggestion, subcommands[i].name);
        if (strcmp(name, subcommands[i].name) != 0)
            continue;
        if (!operand != !workspace->line.operand)
            return fail(error, "usage: swarmtest plugin %s %s", name, operand ? operand : "");
        return subcommands[i].run(workspace, error);
    }
    return fail_unknown(error, "plugin command", &suggestion);
}

static const char *subcommand; /* the word after "plugin", or NULL */

static int job(struct workspace *workspace, struct error *error)
{
    return run_subcommand(workspace, subcommand, error) ? EXIT_PASS : EXIT_USAGE;
}

int command_plugin(int argc, char **argv)
{
    int named = argc > 0 && argv[0][0] != '-';
    subcommand = named ? argv[0] : NULL;
    return command_frame(&plugin_command, argc - named, argv + named, job);
}
