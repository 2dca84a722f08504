/* swarmtest introspect */
#include "app/interrupt.h"
#include "app/module.h"
#include "app/workspace.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/introspect/formats.h"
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
     "READER\tsignals, chat, autogen or otel (chosen by content)"},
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
    struct log log;
    void (*print)(const struct introspection *found);
    int64_t began_us, next_analysis_us;
    size_t announced;
};

static const struct command introspect_command = {
    .usage = "Usage: swarmtest introspect FILE [FLAGS]\n\n"
             "Shows who talks to whom in a log of agents, and finds groupthink, loops and waste.\n"
             "FILE may be - for standard input.\n",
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
    if (start_us < job->next_analysis_us)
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
        !choose_format(job, error) || !workspace_open_detectors(workspace, error))
        return false;
    if (options->from && !(job->log.reader = reader_named(options->from, error)))
        return fail_in(error, "%s",
                       settings_find(&workspace->settings, "introspect", "from")->origin);
    keep_signal_detectors(workspace);
    workspace->adapter = plugin_adopt(&no_game, "introspect", error);
    job->log.context.session = workspace_session(workspace, 0);
    job->log.skip_bad = options->skip_bad;
    job->log.input = (struct input){.path = workspace->line.operand,
                                    .follow = options->follow,
                                    .while_waiting = analyse_so_far,
                                    .user = job};
    return true;
}

static void note_log_problems(struct verdict *verdict, const struct log *log,
                              const st_deadlock *flaws)
{
    const char *name = log->input.name;
    if (log->skipped)
        verdict_note(verdict, "skipped %" PRIu64 " broken record%s; the first was %s", log->skipped,
                     plural(log->skipped), log->first_skipped.text);
    if (log->cut_line)
        verdict_note(verdict, "%s:%" PRIu64 ": the last record is cut short, and was left out",
                     name, log->cut_line);
    if (log->first_converted_line)
        verdict_note(verdict, "%s:%" PRIu64 ": text that is not UTF-8 was read as Windows-1252",
                     name, log->first_converted_line);
    if (flaws->duplicate_ids)
        verdict_note(verdict,
                     "%" PRIu64 " duplicate signalId%s: each counts, but replies go to the first",
                     flaws->duplicate_ids, plural(flaws->duplicate_ids));
    if (flaws->unknown_replies)
        verdict_note(verdict, "%" PRIu64 " unknown replyTo: what is answered is not in the log",
                     flaws->unknown_replies);
    if (flaws->circular_replies)
        verdict_note(verdict, "%" PRIu64 " circular replyTo chain%s, each cut at its first signal",
                     flaws->circular_replies, plural(flaws->circular_replies));
}

static void judge(const struct job *job, struct introspection *found, const char *failure)
{
    struct run_outcome *outcome = &found->outcome;
    struct verdict *verdict = &outcome->verdict;
    const struct session *session = outcome->session = job->workspace->session;
    outcome->observed.tally = session->serial->tally;
    outcome->findings = findings_list(job->workspace->findings);
    verdict->secrets = job->workspace->secrets;
    note_log_problems(verdict, &job->log, found->is.deadlock);
    outcome_doubt_dropped_signals(outcome);
    if (!found->is.graph->total_signals)
        verdict_doubt(verdict, "%s holds no signal", job->log.input.name);
    else if (job->log.skipped > found->is.graph->total_signals)
        verdict_doubt(verdict, "more of %s was skipped than was read", job->log.input.name);
    else if (!outcome_judged_anything(outcome))
        verdict_doubt(verdict, "nothing was judged: no detector checked anything");
    if (interrupt_requested() && !job->options.follow)
        verdict_note(verdict, "reading was stopped after %" PRIu64 " records", job->log.records);
    criteria_judge_findings(&job->workspace->criteria, &outcome->findings, true, verdict);
    verdict_settle(verdict, failure);
}

static int conclude(struct job *job, const char *failure)
{
    struct introspection *found = must_zalloc(1, sizeof *found);
    const struct verdict *verdict = &found->outcome.verdict;
    found->log = &job->log;
    found->formats = job->workspace->formats;
    found->is = analyses_of(job->workspace->session->introspect);
    judge(job, found, failure);
    job->print(found);
    fflush(stdout);
    if (job->print != print_text || !isatty(STDOUT_FILENO)) {
        for (size_t i = 0; i < verdict->notes.count; i++)
            notice("warning: %s", verdict->notes.all[i]);
        verdict_explain_doubts(verdict);
    }
    if (job->print != print_text && job->print != print_json) {
        struct console progress = console_for(stderr);
        summary_announce(&progress, job->workspace->session, &job->announced);
    }
    int code = (int)verdict->code;
    outcome_free(&found->outcome);
    free(found);
    return code;
}

static void rescue(void *user, const char *cause)
{
    conclude(user, cause);
}

static int introspect(struct workspace *workspace, struct error *error)
{
    struct job *job = &(struct job){.workspace = workspace};
    if (!prepare(job, error))
        return EXIT_USAGE;
    struct session *session = job->workspace->session;
    interrupt_install();
    guard_set_rescue(rescue, job);
    job->began_us = clock_steady_us();
    session_start(session, clock_epoch_ms());
    bool ok = log_read(&job->log, error);
    session_end(session, now_us(job));
    guard_set_rescue(NULL, NULL);
    if (!ok && job->log.records && !job->log.input.failure) {
        struct error cause = *error;
        error_set(error, "%s (--skip-bad skips such records)", cause.text);
    }
    if (!ok)
        return EXIT_USAGE;
    if (session_failure(session))
        notice("%s", session_failure(session));
    return conclude(job, session_failure(session));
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
