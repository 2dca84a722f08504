/* swarmtest hunt */
#include "app/interrupt.h"
#include "app/module.h"
#include "app/reports.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/hunt/baseline.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/proof.h"
#include "cmd/hunt/report.h"
#include "cmd/hunt/search.h"
#include "report/console.h"

#include <stdlib.h>

enum {
    CLOSING_US = US_PER_SECOND /* of the budget, for the reports and for stopping the servers */
};

struct options {
    int64_t budget_us, parallel;
};

static const st_option option_table[] = {
    {"budget", ST_OPTION_TIME, offsetof(struct options, budget_us), "5m", 2 * CLOSING_US, 8.64e10,
     "T\tFor everything, proofs and shrinking included"},
    {"parallel", ST_OPTION_INT, offsetof(struct options, parallel), "24", 1, 64,
     "N\tThe most servers to keep going, if --server has {port}"},
    {0},
};

static const struct command hunt_command = {
    .usage =
        "Usage: swarmtest hunt --server 'COMMAND {port}' [FLAGS]\n\n"
        "Learns a game from honest play, changes one thing at a time, and proves each fault that "
        "shows.\n"
        "It sends bad input on purpose, so use it only on a server that you own or may test.\n",
    .groups = (const struct flag_group[]){{"hunt", option_table, NULL},
                                          {"run", run_option_table,
                                           SERVER_FLAGS "seed\0out\0json\0fail_on\0group_size\0"},
                                          {0}},
};

static bool prepare(struct hunt *hunt, struct error *error)
{
    struct workspace *workspace = hunt->workspace;
    struct run_options *run = &workspace->run;
    struct options options = {0};
    if (!workspace_load(workspace, error) ||
        !options_set_defaults(&workspace->settings.arena, option_table, &options, error) ||
        !options_apply(&workspace->settings, "hunt", option_table, &options, error) ||
        !workspace_open_adapter(workspace, error) || !workspace_open_detectors(workspace, error) ||
        !load_endpoint(workspace, &hunt->endpoint, error))
        return false;
    hunt->game = &workspace->adapter->is;
    run->budget_us = options.budget_us;
    run->group_size = run->group_size          ? run->group_size
                      : hunt->game->group_size ? (int64_t)hunt->game->group_size
                                               : 1;
    run->agents = run->group_size;
    settle_seed(workspace);
    if (!load_credentials(workspace, &hunt->endpoint, error) ||
        !workspace_declare_beliefs(workspace, &hunt->beliefs, error))
        return false;
    hunt->known.most_agents =
        workspace->credentials ? (uint32_t)value_size(workspace->credentials) : UINT32_MAX;
    hunt->judge =
        (struct judge){workspace_session(workspace, (uint32_t)run->agents), &hunt->beliefs};
    tree_pool_find_free_actions(&hunt->pool, workspace->session);
    struct error lookup;
    if (!endpoint_resolve(&hunt->endpoint, &lookup))
        hunt_stop(hunt, lookup.text, false);
    return labs_create(hunt, hunt->endpoint.replaced_port ? (size_t)options.parallel : 1, error) &&
           reports_open(workspace, error);
}

static int run_hunt(struct hunt *hunt)
{
    const struct run_options *run = &hunt->workspace->run;
    struct console console = console_for(stderr);
    console_line(&console, STYLE_PLAIN, "Hunting in %s for %s, on %s%zu server%s (seed %lld)",
                 hunt->game->name, time_text(run->budget_us).text,
                 hunt->lab_count > hunt->open_labs ? "up to " : "", hunt->lab_count,
                 plural(hunt->lab_count), (long long)run->seed);
    interrupt_install();
    hunt->began_us = clock_steady_us();
    hunt->end_us = hunt->began_us + run->budget_us - CLOSING_US;
    session_start(hunt->judge.session, clock_epoch_ms());
    if (!hunt->is_stopped && baseline_run(hunt, report_progress))
        search_run(hunt, report_progress);
    report_progress(hunt);
    int code = report_conclude(hunt);
    session_end(hunt->judge.session, 0);
    return code;
}

static int job(struct workspace *workspace, struct error *error)
{
    struct hunt *hunt = must_zalloc(1, sizeof *hunt);
    hunt->workspace = workspace;
    pthread_mutex_init(&hunt->lock, NULL);
    int code = prepare(hunt, error) ? run_hunt(hunt) : EXIT_USAGE;
    labs_close(hunt);
    for (size_t i = 0; i < hunt->suspect_count; i++)
        proof_free(hunt->suspects[i].evidence);
    for (size_t i = 0; i < hunt->known.first_play_count; i++)
        episode_free(&hunt->known.first_plays[i]);
    free(hunt->known.first_plays);
    episode_free(&hunt->known.logins);
    arena_free(&hunt->known.arena);
    beliefs_free(&hunt->beliefs);
    struct map *const counts[] = {&hunt->tried, &hunt->topics,     &hunt->setbacks, &hunt->deaths,
                                  &hunt->cuts,  &hunt->dismissals, &hunt->successes};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        map_free(counts[i]);
    tree_pool_free(&hunt->pool);
    endpoint_free(&hunt->endpoint);
    pthread_mutex_destroy(&hunt->lock);
    free(hunt);
    return code;
}

static int command(int argc, char **argv)
{
    return command_frame(&hunt_command, argc - 1, argv + 1, job);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION, .command = command};
    return &module;
}
