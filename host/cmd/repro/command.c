/* swarmtest repro and shrink */
#include "app/interrupt.h"
#include "app/module.h"
#include "app/workspace.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/repro/stages.h"

#include <sys/stat.h>

#define PLAY_FLAGS SERVER_FLAGS "trace\0trace_agent\0"
#define LIBRARY_FLAGS "game\0tree_dir\0plugin_path\0"

enum { FILE_LIMIT = 64 << 20 };

struct options {
    int64_t times;
    const char *output;
};

static const st_option option_table[] = {
    {"times", ST_OPTION_INT, offsetof(struct options, times), "1", 1, 1e6,
     "N\tPlay it this often, and give the rate"},
    {"output", OPTION_PATH, offsetof(struct options, output), NULL, 0, 0,
     "FILE\tWhere the result goes (over FILE itself, which is kept as FILE.full)"},
    {0},
};

static bool read_options(struct workspace *workspace, struct options *options, struct error *error)
{
    struct settings *flags = &workspace->line.flags;
    return options_set_defaults(&flags->arena, option_table, options, error) &&
           options_apply(flags, "repro", option_table, options, error) &&
           (workspace->line.operand ||
            fail(error, "which reproduction? A run writes them to repro/ in its report's folder"));
}

/* In a short reproduction, the last step is the one that sets the fault off. */
static void question_a_pass(struct trial *trial, const struct repro *repro, const char *path)
{
    enum { SHORT = 20 };
    if (trial->other_is_a_crash)
        error_set(&trial->why, "another fault got in the way: %s; shrink may get past it",
                  trial->other.text);
    else if (!trial->last_was_done && repro->count <= SHORT)
        error_set(&trial->why, "its last step could not be done");
    if (*trial->why.text) {
        trial->end = COULD_NOT_RUN;
        return;
    }
    if (*trial->other.text)
        notice("%s: a different finding came: %s", path, trial->other.text);
    if (trial->skipped)
        notice("%s: %zu of its %zu steps were not on offer", path, trial->skipped, repro->count);
}

/* Each file has a workspace of its own, since it may have its own game and settings. */
static int play_file(const struct command_line *line, const char *path, int64_t times,
                     struct error *error)
{
    struct workspace workspace = {.line = *line};
    struct trial_setup setup = {.workspace = &workspace};
    struct console console = console_for(stdout);
    int64_t ends[COULD_NOT_RUN + 1] = {0}, played = 0;
    bool ready = trial_setup_load(&setup, path, error);
    for (; ready && played < times && !(played && interrupt_requested()); played++) {
        struct trial trial = trial_play(&setup, &setup.repro, NULL);
        if (trial.end == FAULT_STAYED_AWAY)
            question_a_pass(&trial, &setup.repro, path);
        ends[trial.end]++;
        if (trial.end == COULD_NOT_RUN)
            notice("%s could not run: %s", path, trial.why.text);
    }
    if (ends[FAULT_CAME_BACK]) {
        console_line(&console, STYLE_RED, "FAIL  %s: the fault came back %lld of %lld time%s", path,
                     (long long)ends[FAULT_CAME_BACK], (long long)played, plural((uint64_t)played));
        print_steps(&console, &setup.repro);
    } else if (ends[COULD_NOT_RUN]) {
        console_line(&console, STYLE_YELLOW, "INCONCLUSIVE  %s: its steps could not run", path);
    } else if (ready) {
        console_line(&console, STYLE_GREEN, "PASS  %s: the fault came back 0 of %lld time%s", path,
                     (long long)played, plural((uint64_t)played));
    }
    trial_setup_free(&setup);
    workspace.line = (struct command_line){0};
    workspace_free(&workspace);
    return !ready                  ? EXIT_USAGE
           : ends[FAULT_CAME_BACK] ? EXIT_FAIL
           : ends[COULD_NOT_RUN]   ? EXIT_INCONCLUSIVE
                                   : EXIT_PASS;
}

static int play_folder(struct workspace *workspace, int64_t times, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    size_t codes[EXIT_ERROR] = {0}, count = 0;
    ST_EACH (name, folder_list(arena, workspace->line.operand, ".json")) {
        const char *path = path_join(arena, workspace->line.operand, name);
        const st_value *json = json_read_file(arena, path, FILE_LIMIT, error);
        if (json && !is_a_repro(json))
            continue;
        int code = interrupt_requested() ? EXIT_INCONCLUSIVE
                                         : play_file(&workspace->line, path, times, error);
        if (code == EXIT_USAGE)
            notice("%s", error->text);
        codes[code == EXIT_USAGE ? EXIT_INCONCLUSIVE : code]++;
        count++;
    }
    printf("%zu reproduction%s: %zu failed, %zu passed, %zu could not run\n", count, plural(count),
           codes[EXIT_FAIL], codes[EXIT_PASS], codes[EXIT_INCONCLUSIVE]);
    return codes[EXIT_FAIL]                     ? EXIT_FAIL
           : codes[EXIT_INCONCLUSIVE] || !count ? EXIT_INCONCLUSIVE
                                                : EXIT_PASS;
}

static int job_repro(struct workspace *workspace, struct error *error)
{
    struct options options = {0};
    if (!read_options(workspace, &options, error))
        return EXIT_USAGE;
    return folder_exists(workspace->line.operand)
               ? play_folder(workspace, options.times, error)
               : play_file(&workspace->line, workspace->line.operand, options.times, error);
}

static bool keep_original(struct workspace *workspace, struct error *error)
{
    const char *copy = arena_printf(&workspace->settings.arena, "%s.full", workspace->line.operand);
    for (unsigned number = 2; file_exists(copy); number++)
        copy =
            arena_printf(&workspace->settings.arena, "%s.full%u", workspace->line.operand, number);
    struct buffer text = {0};
    bool ok = file_read_text(workspace->line.operand, FILE_LIMIT, &text, error) &&
              file_replace(copy, text.data, text.size, error);
    buffer_free(&text);
    return ok;
}

/* The result may replace only an empty file, or another reproduction of the same fault. */
static bool may_replace(struct trial_setup *setup, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || (!status.st_size && !S_ISDIR(status.st_mode)))
        return true;
    const st_value *json =
        json_read_file(&setup->workspace->settings.arena, path, FILE_LIMIT, error);
    return (json && is_a_repro(json) &&
            strcmp(or_empty(value_text(value_get(json, "fingerprint"))),
                   setup->repro.fingerprint) == 0) ||
           fail(error,
                "--output: %s exists and is no reproduction of this fault, so it was left alone",
                path);
}

static int shrink(struct trial_setup *setup, const char *output)
{
    struct workspace *workspace = setup->workspace;
    struct search search = {.setup = setup, .output = output, .progress = console_for(stderr)};
    struct console console = console_for(workspace->run.json ? stderr : stdout);
    int64_t began_us = clock_steady_us();
    setup->stop_at_us = began_us + workspace->run.budget_us;

    console_line(&search.progress, STYLE_PLAIN, "Shrinking %s, of %s steps",
                 workspace->line.operand, count_text(setup->repro.count).text);
    bool came_back = search_run(&search);
    if (came_back) {
        console_line(&console, STYLE_BOLD, "%s: %s step%s, down from %s in %u tries and %s%s",
                     output, count_text(search.best.count).text, plural(search.best.count),
                     count_text(setup->repro.count).text, search.tries,
                     time_text(clock_steady_us() - began_us).text,
                     interrupt_requested()                   ? "; interrupted"
                     : clock_steady_us() > setup->stop_at_us ? "; the budget ran out"
                                                             : "");
        print_steps(&console, &search.best);
    } else {
        notice("%s: the fault did not come back, so nothing was changed%s%s",
               workspace->line.operand, *search.why.text ? ": " : "", search.why.text);
    }
    search_free(&search);
    return came_back ? EXIT_PASS : EXIT_INCONCLUSIVE;
}

static int job_shrink(struct workspace *workspace, struct error *error)
{
    struct options options = {0};
    struct trial_setup setup = {.workspace = workspace, .is_in_a_hurry = true};
    bool ready = read_options(workspace, &options, error) &&
                 trial_setup_load(&setup, workspace->line.operand, error) &&
                 (options.output && !path_same(options.output, workspace->line.operand)
                      ? may_replace(&setup, options.output, error)
                      : keep_original(workspace, error));
    int code = ready ? shrink(&setup, options.output ? options.output : workspace->line.operand)
                     : EXIT_USAGE;
    trial_setup_free(&setup);
    return code;
}

static const struct {
    const char *name;
    int (*job)(struct workspace *workspace, struct error *error);
    struct command command;
} commands[] = {
    {"repro",
     job_repro,
     {"Usage: swarmtest repro FILE|FOLDER [FLAGS]\n\nPlays reproductions. Exits 1 if a fault comes "
      "back, 0 if none does, and 3 if steps could not run.\n",
      (const struct flag_group[]){
          {"repro", option_table, "times\0"}, {"run", run_option_table, PLAY_FLAGS}, {0}},
      1}},
    {"shrink",
     job_shrink,
     {"Usage: swarmtest shrink FILE [FLAGS]\n\nDrops agents, steps and waits from a reproduction "
      "while its fault still comes back.\nIt takes the flags of run, and heeds --budget and those "
      "about the server.\n",
      (const struct flag_group[]){
          {"repro", option_table, "output\0"}, {"run", run_option_table, NULL}, {0}},
      1}},
    {"list-trees",
     job_list_trees,
     {"Usage: swarmtest list-trees [FLAGS]\n",
      (const struct flag_group[]){{"run", run_option_table, LIBRARY_FLAGS}, {0}}, 0}},
    {"trim",
     job_trim,
     {"Usage: swarmtest trim [FLAGS]\n\nOf trees that are more than 80% alike, keeps the one that "
      "has found more.\n",
      (const struct flag_group[]){{"run", run_option_table, LIBRARY_FLAGS}, {0}}, 0}},
};

static int command(int argc, char **argv)
{
    size_t index = 0;
    while (index + 1 < COUNT_OF(commands) && strcmp(commands[index].name, argv[0]) != 0)
        index++;
    return command_frame(&commands[index].command, argc - 1, argv + 1, commands[index].job);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION, .command = command};
    return &module;
}
