/* swarmtest replay */
#include "app/module.h"
#include "app/recording.h"
#include "app/reports.h"
#include "app/stored_settings.h"
#include "app/workspace.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/replay/replayed_agents.h"
#include "policy/repro.h"
#include "report/console.h"

#include <stdlib.h>

enum { MOST_AGENTS = 10000000, MOST_THREADS = 65536, HEAD_VALUES = 100000000 };

static const st_option option_table[] = {{"agent", ST_OPTION_TEXT, 0, NULL, 0, 0,
                                          "ID\tPrint this agent's conversation, and nothing else"},
                                         {0}};

static const struct command replay_command = {
    .usage =
        "Usage: swarmtest replay FILE [FLAGS]\n\nRuns the detectors over a recording from run "
        "--record, with no server.\n"
        "They have the options that they had then, unless the INI file or --set says otherwise.\n",
    .groups = (const struct flag_group[]){{"replay", option_table, NULL},
                                          {"run", run_option_table,
                                           "game\0out\0json\0fail_on\0plugin_path\0max_stall\0"},
                                          {0}},
    .operand_count = 1,
};

static int64_t number_in(const st_value *head, const char *key)
{
    int64_t number = 0;
    value_int(value_get(head, key), &number);
    return number;
}

static const char *text_in(const st_value *head, const char *key)
{
    return or_empty(value_text(value_get(head, key)));
}

static const st_value *json_of(struct workspace *workspace, const struct recording_reader *reader)
{
    struct json_reader json_reader = {.max_values = HEAD_VALUES};
    const st_value *json =
        json_read(&json_reader, &workspace->settings.arena, reader->data, reader->size);
    json_reader_free(&json_reader);
    return json;
}

/* A script is in the recording. A library is found by name, never by a path in the recording. */
static bool open_adapter(struct workspace *workspace, const st_value *head, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    const char *game = text_in(head, "game"), *script = value_text(value_get(head, "script"));
    bool is_given = settings_find(&workspace->line.flags, "run", "game");
    if (script && !is_given) {
        struct stored_script stored = {.text = script};
        stored.schema = base64_decoded(arena, text_in(head, "schema"), &stored.schema_size);
        workspace->adapter = catalog_open_script(&workspace->catalog, text_in(head, "adapterFile"),
                                                 &stored, ST_ADAPTER, error);
        return workspace->adapter &&
               plugin_configure(workspace->adapter, &workspace->settings, error);
    }
    if (!is_given && !plugin_name_is_valid(game))
        return fail(error, "%s: it names no game", workspace->line.operand);
    if (!is_given && strcmp(path_stem(arena, workspace->run.game), game) != 0)
        workspace->run.game = game;
    if (!workspace_open_adapter(workspace, error))
        return false;
    if (strcmp(file_hash(arena, workspace->adapter->path), text_in(head, "adapterHash")) != 0)
        notice("%s is not the build of the adapter that was recorded, so the findings may differ",
               workspace->adapter->path);
    return true;
}

static bool load_head(struct workspace *workspace, struct recording_reader *reader,
                      struct replayed_agents *replayed, struct intent *intent, struct error *error)
{
    struct run_options *options = &workspace->run;
    enum read_status status = recording_reader_next(reader, error);
    const st_value *head =
        status == READ_OK && reader->thread == HEAD_BLOCK ? json_of(workspace, reader) : NULL;
    int64_t agents = number_in(head, "agents"), threads = number_in(head, "threads");
    options->group_size = number_in(head, "groupSize");
    if (agents < 1 || agents > MOST_AGENTS || threads < 1 || threads > MOST_THREADS ||
        options->group_size < 1 || options->group_size > agents)
        return status != READ_DAMAGED &&
               fail(error, "%s: it is damaged or cut short at offset %llu, before its first event",
                    reader->path, (unsigned long long)reader->offset);
    plugin_settings_adopt(workspace, value_get(head, "settings"), text_in(head, "game"),
                          reader->path);
    options->seed = number_in(head, "seed");
    options->check_interval_us = number_in(head, "checkIntervalUs");
    options->max_message_values = number_in(head, "maxMessageValues");
    options->server = value_truth(value_get(head, "watchesServer")) ? "as recorded" : NULL;
    workspace->credentials = value_type(value_get(head, "credentials")) == ST_ARRAY
                                 ? value_get(head, "credentials")
                                 : NULL;
    options->url = text_in(head, "url");
    workspace->url_path = text_in(head, "urlPath");
    if (!signal_mapping_load(&workspace->signal_mapping, &workspace->settings, error) ||
        !open_adapter(workspace, head, error) || !workspace_open_detectors(workspace, error))
        return false;
    const st_value *trees = value_get(head, "trees");
    const char **paths =
        arena_zalloc(&workspace->settings.arena, value_size(trees) * sizeof(const char *));
    for (uint64_t i = 0; i < value_size(trees); i++)
        paths[i] = value_text(value_at(trees, i));
    *intent = (struct intent){.url = text_in(head, "url"),
                              .game_origin = "the recording",
                              .trees = paths,
                              .tree_count = value_size(trees),
                              .threads = (uint32_t)threads,
                              .duration_us = number_in(head, "durationUs"),
                              .max_stall_us = options->max_stall_us,
                              .criteria = &workspace->criteria};
    replayed->session = workspace_session(workspace, (uint32_t)agents);
    replayed->thread_count = (uint32_t)threads;
    return replayed->shown_agent < agents ||
           fail(error, "--agent: the recording has %lld agents", (long long)agents);
}

static void point_to_conversations(struct workspace *workspace, struct run_outcome *outcome)
{
    const char *again =
        reports_command(workspace, "replay", workspace->line.operand, "game\0plugin_path\0");
    for (size_t i = 0; i < outcome->findings.group_count; i++) {
        struct group *group = &outcome->findings.groups[i];
        const char *name = group->first->agent;
        int64_t agent = name ? agent_number_of(value_of_string(&outcome->verdict.arena, name)) : -1;
        group->command = agent < 0 ? again
                                   : arena_printf(&outcome->verdict.arena, "%s --agent %lld", again,
                                                  (long long)agent);
    }
}

static int play_recording(struct workspace *workspace, struct recording_reader *reader,
                          struct replayed_agents *replayed, const struct intent *intent,
                          struct error *error)
{
    if (replayed->shown_agent < 0 && !reports_open(workspace, error))
        return EXIT_USAGE;
    replayed->timeline = timeline_new(intent->duration_us);
    enum read_status status = READ_OK;
    while (!session_failure(replayed->session) &&
           (status = recording_reader_next(reader, error)) == READ_OK &&
           reader->thread != END_BLOCK)
        if (!replayed_agents_play(replayed, reader, error)) {
            status = READ_DAMAGED;
            break;
        }
    struct run_outcome *outcome = must_zalloc(1, sizeof *outcome);
    const char *failure = session_failure(replayed->session);
    *outcome = (struct run_outcome){.session = replayed->session,
                                    .intent = *intent,
                                    .timeline = replayed->timeline,
                                    .verdict.secrets = workspace->secrets};
    replayed_agents_finish(replayed, &outcome->observed);
    if (status == READ_CUT) {
        verdict_doubt(&outcome->verdict, "the recording is cut short at offset %llu, after %s",
                      (unsigned long long)reader->offset, time_text(replayed->latest_us).text);
        notice("%s: %s", reader->path, outcome->verdict.doubts.all[0]);
    } else if (status == READ_OK && !failure) {
        recording_read_end(json_of(workspace, reader), &outcome->observed);
    }
    if (failure)
        notice("%s", failure);
    outcome_judge(outcome, failure);
    if (status != READ_DAMAGED && replayed->shown_agent < 0) {
        notice("replayed %s events", count_text(replayed->events).text);
        point_to_conversations(workspace, outcome);
        return reports_conclude(workspace, outcome);
    }
    outcome_free(outcome);
    free(outcome);
    return status == READ_DAMAGED ? EXIT_USAGE : failure ? EXIT_ERROR : EXIT_PASS;
}

static int replay(struct workspace *workspace, struct error *error)
{
    struct recording_reader reader = {.path = workspace->line.operand};
    struct replayed_agents replayed = {.shown_agent = -1};
    struct intent intent;
    const struct setting *agent = settings_find(&workspace->line.flags, "replay", "agent");
    if (agent)
        replayed.shown_agent =
            agent_number_of(value_of_string(&workspace->line.flags.arena, agent->value));
    bool ready = (reader.path || fail(error, "which recording? Usage: swarmtest replay FILE")) &&
                 (!agent || replayed.shown_agent >= 0 ||
                  fail(error, "--agent: expected an agent, such as 3 or agent-3")) &&
                 workspace_load(workspace, error) && recording_reader_open(&reader, error) &&
                 load_head(workspace, &reader, &replayed, &intent, error);
    int code = ready ? play_recording(workspace, &reader, &replayed, &intent, error) : EXIT_USAGE;
    recording_reader_close(&reader);
    free(replayed.timeline);
    return code;
}

static int command(int argc, char **argv)
{
    return command_frame(&replay_command, argc - 1, argv + 1, replay);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {
        .version = SWARMTEST_VERSION, .command = command, .open_recorder = recorder_open};
    return &module;
}
