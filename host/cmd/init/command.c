/* swarmtest init */
#include "app/module.h"
#include "app/workspace.h"
#include "base/file.h"
#include "base/version.h"
#include "cmd/init/summary.h"
#include "net/url.h"

extern const char *const starter_files[][2];

struct init_options {
    const char *name, *url, *codec, *proto, *server;
    bool check;
};

#define AT(field) offsetof(struct init_options, field)

static const st_option init_options[] = {
    {"from", OPTION_REPEATED, 0, NULL, 0, 0,
     "PATH\tDraft both from a recording (.har), or a folder of them; repeatable"},
    {"check", ST_OPTION_BOOL, AT(check), NULL, 0, 0,
     "\tPlay the draft for a few seconds, and mend what fails"},
    {"server", ST_OPTION_TEXT, AT(server), NULL, 0, 0,
     "COMMAND\tFor --check: start and stop the server"},
    {"url", ST_OPTION_TEXT, AT(url), NULL, 0, 0,
     "URL\tThe server, if not the recorded one (ws://localhost:8080)"},
    {"codec", ST_OPTION_TEXT, AT(codec), NULL, 0, 0,
     "NAME\tRead the frames with this codec, such as one of your own"},
    {"proto", ST_OPTION_TEXT, AT(proto), NULL, 0, 0,
     "FILE\tRead them as Protobuf, by this .proto file or descriptor set"},
    {"name", ST_OPTION_TEXT, AT(name), "game", 0, 0, "NAME\tOf the adapter"},
    {0},
};

static const struct command init_command = {
    .usage = "Usage: swarmtest init [FOLDER] [FLAGS]\n\nWrites swarmtest.ini and a Lua adapter. It "
             "overwrites nothing.\n",
    .groups = (const struct flag_group[]){{"init", init_options, NULL}, {0}},
    .operand_count = 1,
};

struct init {
    struct workspace *workspace;
    struct init_options options;
    const char *ini_path, *script_path;
    struct har har;
    struct decoded decoded;
    struct model model;
    struct draft draft;
    struct check_result checked;
};

static void make_draft(struct init *init, unsigned readings, const char *refusal_types,
                       bool logs_outcomes)
{
    draft_free(&init->draft);
    if (!init->model.recording || init->model.readings != readings) {
        model_free(&init->model);
        init->model = (struct model){.recording = &init->decoded.recording, .readings = readings};
        model_learn(&init->model);
    }
    init->draft =
        (struct draft){init->options.name, init->har.endpoint, &init->decoded,
                       &init->model,       refusal_types,      .logs_outcomes = logs_outcomes};
    /* A draft that is only being checked is played in another folder. */
    if (init->options.proto)
        init->draft.schema_path =
            path_seen_from(&init->har.arena,
                           logs_outcomes ? NULL : path_folder(&init->har.arena, init->script_path),
                           init->options.proto);
    draft_script(&init->draft);
    draft_ini(&init->draft);
}

static bool is_better(const struct check_result *result, const struct check_result *best)
{
    uint64_t share = (uint64_t)result->playing * best->agents,
             best_share = (uint64_t)best->playing * result->agents;
    return share != best_share ? share > best_share : result->accepted > best->accepted;
}

/* Plays the draft, and while something fails, tries the model's alternative guesses. */
static bool check(struct init *init, struct error *error)
{
    static const struct {
        unsigned reading;
        bool is_about_login;
        const char *text;
    } others[] = {
        {READ_GROUPS_AS_PAIRS, true, "two players in a room"},
        {READ_ROOMS_AS_FIXED, true, "the recorded room's name"},
        {READ_NAMES_AS_ACCOUNTS, true, "the recorded player's name"},
        {READ_NO_CONDITIONS, false, "every action on offer at any time"},
    };
    struct arena *arena = &init->workspace->settings.arena;
    const char *flags[] = {"--plugin-path", path_join(arena, init->workspace->folder, "adapters"),
                           "--server", init->options.server, NULL};
    flags[2] = init->options.server ? flags[2] : NULL;
    const char *const *given = folder_exists(flags[1]) ? flags : flags + 2;
    unsigned readings = 0;
    make_draft(init, readings, NULL, true);
    const char *script = arena_strdup(arena, init->draft.script.data);
    SAY(STYLE_PLAIN, "Playing the draft against %s...", init->har.endpoint);
    fflush(stdout);
    bool ok = check_draft(arena, &init->draft, given, &init->checked, error);
    EACH (other, others, ok ? COUNT_OF(others) : 0) {
        struct check_result *best = &init->checked, result;
        if (other->is_about_login ? best->playing == best->agents
                                  : !best->playing || best->working == best->action_count)
            continue;
        make_draft(init, readings | other->reading, NULL, true);
        if (strcmp(init->draft.script.data, script) == 0)
            continue;
        SAY(STYLE_PLAIN, "Trying again with %s...", other->text);
        fflush(stdout);
        if (!check_draft(arena, &init->draft, given, &result, &(struct error){0}) ||
            !is_better(&result, best))
            continue;
        SAY(STYLE_PLAIN, "That did better, and was kept.");
        *best = result;
        readings |= other->reading;
        script = arena_strdup(arena, init->draft.script.data);
    }
    make_draft(init, readings, init->checked.refusal_types, false);
    return ok;
}

static bool read_recordings(struct init *init, struct error *error)
{
    const struct settings *flags = &init->workspace->line.flags;
    EACH (flag, flags->all, flags->count)
        if (setting_is(flag, "init", "from") && !har_read(&init->har, flag->value, error))
            return false;
    if (!init->har.file_count && init->options.proto)
        return fail(error, "--proto is for reading recordings, so it needs --from");
    if (!init->har.file_count)
        return !init->options.check || fail(error, "--check tries a draft, so it needs --from");
    har_merge_redirects(&init->har);
    har_find_players(&init->har);
    init->workspace->folder = init->workspace->line.operand;
    struct url url;
    struct arena *arena = &init->har.arena;
    if (!workspace_find_plugins(init->workspace, error) ||
        !decoded_make(&init->decoded, &init->har, &init->workspace->catalog,
                      init->options.proto && !init->options.codec ? "protobuf"
                                                                  : init->options.codec,
                      init->options.proto, error))
        return false;
    if (!url_parse(arena, init->options.url ? init->options.url : init->har.endpoint, &url, error))
        return fail_in(error, init->options.url ? "--url" : "the recorded URL");
    init->har.endpoint = arena_printf(arena, "%s%s", url_scheme(&url), url.authority);
    return true;
}

static bool read_flags(struct init *init, struct error *error)
{
    struct command_line *line = &init->workspace->line;
    struct arena *arena = &line->flags.arena;
    if (!options_set_defaults(arena, init_options, &init->options, error) ||
        !options_apply(&line->flags, "init", init_options, &init->options, error))
        return false;
    if (!plugin_name_is_valid(init->options.name))
        return fail(error, "--name: use 1 to %d of a-z, 0-9 and _", PLUGIN_NAME_LIMIT);
    if (init->options.server && !init->options.check)
        return fail(error, "--server is for --check");
    init->ini_path = path_join(arena, line->operand, "swarmtest.ini");
    init->script_path =
        path_join(arena, line->operand, arena_printf(arena, "%s.lua", init->options.name));
    const char *taken = file_exists(init->ini_path) ? init->ini_path : init->script_path;
    return !file_exists(taken) || fail(error,
                                       "%s: it exists already, so nothing was written; give "
                                       "another folder, as in: swarmtest init mygame",
                                       taken);
}

static int run_init(struct init *init, struct error *error)
{
    struct draft *draft = &init->draft;
    const char *folder = init->workspace->line.operand;
    if (!read_flags(init, error) || !read_recordings(init, error) ||
        (folder && !folder_create(folder, error)))
        return EXIT_USAGE;
    bool is_drafted = init->har.file_count, was_played = init->options.check && check(init, error);
    if (!is_drafted) {
        buffer_add_text(&draft->script, starter_files[0][1]);
        buffer_printf(&draft->ini, INI_HEADER "url = %s\nagents = 10\nduration = 30s\n",
                      init->options.name,
                      init->options.url ? init->options.url : "ws://localhost:8080");
    } else if (!init->options.check) {
        make_draft(init, 0, NULL, false);
    }
    if (!file_replace(init->script_path, draft->script.data, draft->script.size, error) ||
        !file_replace(init->ini_path, draft->ini.data, draft->ini.size, error))
        return EXIT_USAGE;
    if (is_drafted)
        summarize_draft(draft, &init->har);
    if (was_played)
        summarize_check(&init->checked);
    SAY(STYLE_PLAIN, "Wrote %s and %s.", init->ini_path, init->script_path);
    bool plays = !init->options.check || (init->checked.playing == init->checked.agents &&
                                          (init->checked.working || !init->checked.action_count));
    SAY(STYLE_PLAIN, "%s: swarmtest run%s%s%s",
        !is_drafted ? "Put your game's messages in it, and then"
        : plays     ? "Next"
                    : "To see where it stops",
        folder ? " --config " : "", folder ? init->ini_path : "",
        is_drafted && plays ? "" : " --trace");
    if (is_drafted && plays)
        SAY(STYLE_PLAIN, "To find logic bugs: swarmtest hunt%s%s --server 'COMMAND {port}'",
            folder ? " --config " : "", folder ? init->ini_path : "");
    fflush(stdout);
    return init->options.check && !was_played ? EXIT_USAGE : plays ? EXIT_PASS : EXIT_INCONCLUSIVE;
}

static int init_in(struct workspace *workspace, struct error *error)
{
    struct init init = {.workspace = workspace};
    int code = run_init(&init, error);
    draft_free(&init.draft);
    model_free(&init.model);
    decoded_free(&init.decoded);
    har_free(&init.har);
    return code;
}

static int command_init(int argc, char **argv)
{
    return command_frame(&init_command, argc - 1, argv + 1, init_in);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION, .command = command_init};
    return &module;
}
