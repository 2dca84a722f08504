/* swarmtest run */
#include "app/evidence.h"
#include "app/interrupt.h"
#include "app/live.h"
#include "app/module.h"
#include "app/recording.h"
#include "app/reports.h"
#include "app/workspace.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "net/net.h"
#include "plugin/guard.h"
#include "report/progress.h"
#include "run/executor.h"

#include <stdlib.h>

enum { URL_SHOWN = 2400 };

struct run {
    struct workspace *workspace;
    struct endpoint endpoint;
    struct tree_pool pool;
    struct evidence evidence;
    struct intent intent;
    struct shape shape;
    struct executor *workers; /* until the swarm has them */
    struct server *server;
    struct swarm *swarm;
    struct progress *progress;
    struct timeline *timeline;
    struct metrics *metrics;
    bool has_ended;
};

static const struct command run_command = {
    .usage = "Usage: swarmtest run --url URL [FLAGS]\n\n"
             "Plays a server that you own, or may test, with a swarm of agents.\n"
             "Each flag is also a key under [run] in the INI file. Defaults are in brackets.\n",
    .groups = (const struct flag_group[]){{"run", run_option_table, NULL}, {0}},
};

static bool should_stop(void *user)
{
    struct run *run = user;
    struct observed observed;
    swarm_observe(run->swarm, &observed);
    timeline_note(run->timeline, &observed.tally, observed.elapsed_us);
    progress_show(run->progress, &observed);
    if (run->metrics)
        run->metrics->serve(run->metrics, &observed);
    evidence_gather(&run->evidence, observed.heard_until_us);
    return interrupt_requested();
}

static bool create_swarm(struct run *run, struct error *error)
{
    struct workspace *workspace = run->workspace;
    struct swarm_setup setup = live_setup(workspace, &run->endpoint);
    struct server_setup server = live_server_setup(workspace, &run->endpoint);
    server.log_path = path_join(&workspace->settings.arena, workspace->run.out, "server.log");
    if (workspace->session->run.watches_server &&
        !(setup.server = run->server = server_new(&server, error)))
        return false;
    setup.policy = (struct policy_setup){
        .pool = &run->pool, .chaos = run->intent.chaos, .chaos_share = workspace->run.chaos_share};
    setup.executor = run->workers;
    run->workers = NULL;
    setup.shape = run->shape;

    setup.should_stop = should_stop;
    setup.user = run;
    return (run->swarm = swarm_new(&setup, error)) != NULL;
}

static void state_intent(struct run *run)
{
    struct workspace *workspace = run->workspace;
    const struct run_options *options = &workspace->run;
    run->intent = (struct intent){
        .url = finding_clean_text(&workspace->settings.arena, workspace->secrets, options->url,
                                  URL_SHOWN),
        .game_origin = workspace_game_origin(workspace),
        .trees = run->pool.paths,
        .tree_count = run->pool.path_count,
        .threads = (uint32_t)options->threads,
        .duration_us = options->duration_us,
        .tick_us = options->tick_us,
        .max_stall_us = options->max_stall_us,
        .criteria = &workspace->criteria,
    };
    for (uint32_t agent = 0; agent < options->agents; agent++) {
        enum tree_source source = HANDWRITTEN;
        if (tree_pool_assign(&run->pool, agent, &source) || source == GENERATED)
            run->intent.agents_by_source[source]++;
    }
}

static bool find_room(struct run *run, struct error *error)
{
    struct workspace *workspace = run->workspace;
    const struct run_options *options = &workspace->run;
    if (!options->workers) {
        const struct setting *flag = settings_find(&workspace->line.flags, "run", "nats");
        return (!flag || fail(error, "%s: how many workers? Give --workers N", flag->origin)) &&
               net_reserve_descriptors((size_t)options->agents, (size_t)options->threads, error);
    }
    const struct module *module = module_open("cluster", error);
    run->workers =
        module ? module->find_workers(workspace, &run->endpoint, &run->pool, error) : NULL;
    run->intent.threads = (uint32_t)options->threads;
    return run->workers != NULL;
}

static bool open_metrics(struct run *run, struct error *error)
{
    struct workspace *workspace = run->workspace;
    const struct setting *given = settings_find(&workspace->settings, "run", "metrics");
    if (!given || !*given->value)
        return true;
    const struct module *module = module_open("metrics", error);
    run->metrics = module ? module->open_metrics(given->value, workspace->session, error) : NULL;
    return run->metrics || fail_in(error, "%s", given->origin);
}

static bool prepare(struct run *run, struct error *error)
{
    struct workspace *workspace = run->workspace;
    const struct run_options *options = &workspace->run;
    if (!workspace_load(workspace, error) || !workspace_open_adapter(workspace, error) ||
        !workspace_open_detectors(workspace, error) ||
        !load_endpoint(workspace, &run->endpoint, error) ||
        !settle_defaults(workspace, &run->shape, error) ||
        !load_credentials(workspace, &run->endpoint, error) ||
        !load_trees(workspace, workspace_session(workspace, (uint32_t)options->agents), &run->pool,
                    error))
        return false;
    state_intent(run);
    return load_chaos(workspace, &run->intent.chaos, error) && open_metrics(run, error) &&
           find_room(run, error) && reports_open(workspace, error) && create_swarm(run, error) &&
           (!options->record || recording_start(workspace, &run->intent, error));
}

static void point_to_repros(const struct run *run, struct run_outcome *outcome)
{
    const char *worst = NULL;
    for (size_t i = outcome->findings.group_count; i-- > 0;) {
        struct group *group = &outcome->findings.groups[i];
        for (size_t k = 0; k < run->evidence.count; k++) {
            if (strcmp(run->evidence.saved[k].fingerprint, group->fingerprint) != 0)
                continue;
            group->repro_path = run->evidence.saved[k].path;
            worst = group->command =
                reports_command(run->workspace, "repro", group->repro_path, SERVER_FLAGS);
        }
    }
    if (worst)
        verdict_note(&outcome->verdict, "to see a finding again: %s", worst);
}

static int conclude(struct run *run, const char *failure)
{
    struct run_outcome *outcome = must_zalloc(1, sizeof *outcome);
    outcome->session = run->workspace->session;
    outcome->intent = run->intent;
    outcome->timeline = run->timeline;
    progress_end(run->progress);
    swarm_observe(run->swarm, &outcome->observed);
    if (run->has_ended)
        swarm_add_coverage(run->swarm, &outcome->observed.coverage);
    outcome_judge(outcome, failure);
    if (run->has_ended)
        recording_finish(run->workspace->session, outcome);
    point_to_repros(run, outcome);
    return reports_conclude(run->workspace, outcome);
}

static void rescue(void *user, const char *cause)
{
    conclude(user, cause);
}

static int play(struct run *run)
{
    const struct run_options *options = &run->workspace->run;
    const struct session *session = run->workspace->session;
    struct error error;
    run->timeline = timeline_new(options->duration_us);
    run->progress = progress_new(
        session, &run->intent,
        !options->trace && !settings_find(&run->workspace->settings, "run", "trace_agent"));
    console_line(&run->progress->console, STYLE_PLAIN,
                 "Playing %s at %s with %s agent%s for %s (seed %lld)", session->run.game,
                 run->intent.url, count_text((uint64_t)options->agents).text,
                 plural((uint64_t)options->agents), time_text(options->duration_us).text,
                 (long long)options->seed);
    interrupt_install();
    guard_set_rescue(rescue, run);
    bool ok =
        swarm_run(run->swarm, &error) && findings_journal_intact(run->workspace->findings, &error);
    guard_set_rescue(NULL, NULL);
    run->has_ended = true;
    evidence_gather(&run->evidence, INT64_MAX);
    const char *failure = ok ? session_failure(session) : error.text;
    if (failure)
        notice("%s", failure);
    return conclude(run, failure);
}

/* Each is shrunk as by the command, with this run's own flags. */
static void shrink_all(struct run *run)
{
    const struct command_line *line = &run->workspace->line;
    struct error error;
    const struct module *module = module_open("repro", &error);
    char **words = must_zalloc((size_t)line->argc + 3, sizeof(char *));
    memcpy(words + 2, line->argv, (size_t)line->argc * sizeof(char *));
    words[0] = "shrink";
    if (!module)
        notice("%s", error.text);
    for (size_t i = 0; module && i < run->evidence.count && !interrupt_requested(); i++) {
        words[1] = (char *)run->evidence.saved[i].path;
        module->command(line->argc + 2, words);
    }
    free(words);
}

static int run_in(struct workspace *workspace, struct error *error)
{
    struct run run = {.workspace = workspace};
    run.evidence = (struct evidence){.workspace = workspace, .pool = &run.pool};
    int code = prepare(&run, error) ? play(&run) : EXIT_USAGE;
    server_free(run.server);
    swarm_free(run.swarm);
    if (run.workers)
        run.workers->calls->free(run.workers);
    if (run.metrics)
        run.metrics->close(run.metrics);
    free(run.progress);
    free(run.timeline);
    bool has_judged = code == EXIT_PASS || code == EXIT_FAIL;
    if (has_judged && workspace->run.shrink)
        shrink_all(&run);
    if (has_judged && !workspace->run.no_save && !*workspace_repeated(workspace, "tree"))
        evidence_add_to_library(&run.evidence);
    evidence_free(&run.evidence);
    tree_pool_free(&run.pool);
    endpoint_free(&run.endpoint);
    return code;
}

int command_run(int argc, char **argv)
{
    return command_frame(&run_command, argc, argv, run_in);
}
