/* swarmtest introspect */
#include "app/interrupt.h"
#include "app/module.h"
#include "app/workspace.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/introspect/log.h"
#include "engine/signals.h"
#include "output/health/gauges.h"
#include "plugin/guard.h"
#include "report/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* While following, the analyses take at most a tenth of the time. */
enum { SHORTEST_PAUSE_US = 250 * US_PER_MS, PAUSE_FACTOR = 10 };

struct introspect_options {
    const char *from, *format;
    bool follow, skip_bad;
};

static const st_option introspect_option_table[] = {
    {"from", ST_OPTION_TEXT, offsetof(struct introspect_options, from), NULL, 0, 0,
     "READER\tsignals, chat, claude-code, autogen, otel, jaeger or langfuse (by content)"},
    {"format", ST_OPTION_TEXT, offsetof(struct introspect_options, format), NULL, 0, 0,
     "FORMAT\ttext, json, html, dot, mermaid or prometheus (text)"},
    {"follow", ST_OPTION_BOOL, offsetof(struct introspect_options, follow), NULL, 0, 0,
     "\tKeep reading as the file grows, until interrupted"},
    {"skip_bad", ST_OPTION_BOOL, offsetof(struct introspect_options, skip_bad), NULL, 0, 0,
     "\tSkip and count broken records"},
    {0},
};

struct job {
    struct workspace *workspace;
    struct introspect_options options;
    struct prices prices;
    struct results results;
    struct runs runs;
    struct log log;
    void (*print)(const struct introspection *found);
    int64_t began_us, next_analysis_us;
    size_t announced;
};

static const struct command introspect_command = {
    .usage = "Usage: swarmtest introspect FILE [FLAGS]\n\n"
             "Shows who talks to whom in a log of agents, and finds groupthink, loops and waste.\n"
             "FILE may be a folder, or - for standard input.\n",
    .groups = (const struct flag_group[]){{"introspect", introspect_option_table, NULL},
                                          {"run", run_option_table, "json\0fail_on\0plugin_path\0"},
                                          {0}},
    .operand_count = 1,
};

static void print_prometheus(const struct introspection *found)
{
    struct buffer out = {0};
    gauges_add_analyses(&out, &found->is);
    fputs(out.data, stdout);
    buffer_free(&out);
}

static bool choose_format(struct job *job, struct error *error)
{
    static const struct {
        const char *name;
        void (*print)(const struct introspection *found);
    } formats[] = {{"text", print_text},       {"json", print_json},
                   {"html", print_html},       {"dot", print_dot},
                   {"mermaid", print_mermaid}, {"prometheus", print_prometheus}};
    struct workspace *workspace = job->workspace;
    const struct setting *given = settings_find(&workspace->settings, "introspect", "format");
    const struct setting *json = settings_find(&workspace->settings, "run", "json");
    const char *name = workspace->run.json && json > given ? "json" : given ? given->value : "text";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            job->print = formats[i].print;
    if (job->print == print_html)
        return (workspace->formats = module_open("formats", error)) != NULL;
    return job->print ||
           fail(error, "%s: expected text, json, html, dot, mermaid or prometheus, not \"%.60s\"",
                given ? given->origin : "", name);
}

static void keep_signal_detectors(struct workspace *workspace)
{
    size_t kept = 0;
    for (size_t i = 0; i < workspace->detector_count; i++) {
        if (plugin_hears_signals(workspace->detectors[i]))
            workspace->detectors[kept++] = workspace->detectors[i];
        else
            plugin_free(workspace->detectors[i]);
    }
    workspace->detector_count = kept;
}

static int64_t now_us(const struct job *job)
{
    return clock_steady_us() - job->began_us;
}

static void analyse_so_far(void *user)
{
    struct job *job = user;
    int64_t start_us = now_us(job);
    if (start_us < job->next_analysis_us || !job->results.is_open)
        return;
    struct console progress = console_for(stderr);
    session_analyse(job->workspace->session, start_us, false);
    summary_announce(&progress, job->workspace->session, &job->announced);
    job->next_analysis_us = start_us + SHORTEST_PAUSE_US + PAUSE_FACTOR * (now_us(job) - start_us);
    job->log.input.follow = !session_failure(job->workspace->session);
}

static bool prepare(struct job *job, struct error *error)
{
    static const st_plugin no_game = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "log"};
    struct workspace *workspace = job->workspace;
    const struct introspect_options *options = &job->options;
    if (!workspace->line.operand)
        return fail(error, "which log? Usage: swarmtest introspect FILE");
    if (!workspace_load(workspace, error) ||
        !options_apply(&workspace->settings, "introspect", introspect_option_table, &job->options,
                       error) ||
        !choose_format(job, error) || !prices_load(&job->prices, &workspace->settings, error) ||
        !workspace_open_detectors(workspace, error))
        return false;
    if (options->from && !(job->log.given_reader = reader_named(options->from, error)))
        return fail_in(error, "%s",
                       settings_find(&workspace->settings, "introspect", "from")->origin);
    keep_signal_detectors(workspace);
    workspace->adapter = plugin_adopt(&no_game, "introspect", error);
    job->results = (struct results){workspace, &job->prices, job->print == print_json,
                                    .wants_page = job->print == print_html};
    job->runs.results = &job->results;
    job->log.context = (struct read_context){&job->runs, .mapping = &workspace->signal_mapping};
    job->log.skip_bad = options->skip_bad;
    job->log.input = (struct input){.path = workspace->line.operand,
                                    .follow = options->follow,
                                    .while_waiting = analyse_so_far,
                                    .user = job};
    return true;
}

static void note_log_problems(struct verdict *verdict, const struct job *job)
{
    const struct log *log = &job->log;
    if (log->facts.skipped)
        verdict_note(verdict, "skipped %" PRIu64 " broken record%s; the first was %s",
                     log->facts.skipped, plural(log->facts.skipped), log->first_skipped.text);
    if (log->files_left_out)
        verdict_note(verdict, "left out %" PRIu64 " file%s with no log; the first was %s",
                     log->files_left_out, plural(log->files_left_out), log->first_left_out.text);
    if (log->cut_short.file)
        verdict_note(verdict, "%s:%" PRIu64 ": the last record is cut short, and was left out",
                     log->cut_short.file, log->cut_short.line);
    if (log->converted.file)
        verdict_note(verdict, "%s:%" PRIu64 ": text that is not UTF-8 was read as Windows-1252",
                     log->converted.file, log->converted.line);
    if (interrupt_requested() && !job->options.follow)
        verdict_doubt(verdict, "reading was stopped after %" PRIu64 " records", log->facts.records);
}

static int conclude(struct job *job, const char *failure)
{
    struct introspection *found = must_zalloc(1, sizeof *found);
    struct verdict *verdict = &found->outcome.verdict;
    found->log = job->log.facts;
    found->log.empty_runs = job->runs.empty;
    found->formats = job->workspace->formats;
    results_sum_up(&job->results, found);
    note_log_problems(verdict, job);
    introspection_judge(found, job->workspace, failure);
    job->print(found);
    fflush(stdout);
    if (job->print != print_text || !isatty(STDOUT_FILENO)) {
        for (size_t i = 0; i < verdict->notes.count; i++)
            notice("warning: %s", verdict->notes.all[i]);
        verdict_explain_doubts(verdict);
    }
    if (job->print != print_text && job->print != print_json) {
        struct console progress = console_for(stderr);
        if (job->results.findings)
            job->workspace->session->setup.findings = job->results.findings;
        summary_announce(&progress, job->workspace->session, &job->announced);
    }
    int code = (int)verdict->code;
    outcome_free(&found->outcome);
    free(found);
    return code;
}

static void rescue(void *user, const char *cause)
{
    struct job *job = user;
    results_end_run(&job->results, &job->results.facts, true);
    conclude(job, cause);
}

static int introspect(struct workspace *workspace, struct error *error)
{
    struct job *job = must_zalloc(1, sizeof *job);
    job->workspace = workspace;
    bool ok = prepare(job, error);
    if (ok) {
        interrupt_install();
        guard_set_rescue(rescue, job);
        job->began_us = clock_steady_us();
        ok = log_read(&job->log, error);
        runs_end(&job->runs);
        guard_set_rescue(NULL, NULL);
    }
    const char *failure = ok ? session_failure(workspace->session) : NULL;
    if (failure)
        notice("%s", failure);
    int code = ok ? conclude(job, failure) : EXIT_USAGE;
    log_free(&job->log);
    runs_free(&job->runs);
    results_free(&job->results);
    free(job);
    return code;
}

static int command_introspect(int argc, char **argv)
{
    return command_frame(&introspect_command, argc - 1, argv + 1, introspect);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION,
                                         .command = command_introspect};
    return &module;
}
