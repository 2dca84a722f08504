/* swarmtest worker. Each run is played by a fresh child of this process, so a plugin that crashes
 * ends only that run, and a library that was replaced on disk is loaded anew. */
#include "app/interrupt.h"
#include "base/clock.h"
#include "cmd/cluster/cluster.h"
#include "plugin/guard.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 20 * US_PER_MS, RETRY_US = 2 * US_PER_SECOND };

static const st_option option_table[] = {
    {"allow", OPTION_REPEATED, 0, NULL, 0, 0,
     "HOST[:PORT]\tWhere agents may connect; repeatable (loopback only)"},
    {"name", ST_OPTION_TEXT, 0, NULL, 0, 0, "NAME\tFor reports (this machine's)"},
    {0},
};

static const struct command worker_command = {
    .usage =
        "Usage: swarmtest worker --nats URL [FLAGS]\n\nWaits at a NATS broker, and plays its share "
        "of each run that asks for workers.\nIt offers --threads, or else all its cores.\n",
    .groups = (const struct flag_group[]){{"worker", option_table, NULL},
                                          {"run", run_option_table,
                                           "nats\0nats_token\0nats_creds\0nats_ca\0nats_cert\0nats_"
                                           "key\0threads\0bind\0plugin_path\0"},
                                          {0}},
};

static bool load_own_settings(struct workspace *own, struct offer *offer,
                              struct allowlist *allowlist, struct endpoint *endpoint,
                              struct error *error)
{
    struct settings *settings = &own->settings;
    const char *name = NULL;
    char host[64] = {0};
    cpu_set_t cores;
    if (!workspace_load(own, error) ||
        !options_apply(settings, "worker", option_table, &name, error))
        return false;
    for (size_t i = 0; i < settings->count; i++)
        if (setting_is(&settings->all[i], "worker", "allow") &&
            !allowlist_add(allowlist, &settings->arena, settings->all[i].value, error))
            return fail_in(error, "%s", settings->all[i].origin);
    endpoint->allowlist = allowlist;
    gethostname(host, sizeof host - 1);
    snprintf(offer->name, sizeof offer->name, "%s",
             name ? name : arena_printf(&settings->arena, "%s-%d", host, getppid()));
    offer->cores = (uint32_t)(own->run.threads                                  ? own->run.threads
                              : sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                                                : 1);
    return load_sources(own, endpoint, error);
}

static int serve_one_run(struct workspace *own)
{
    struct offer offer = {.version = CLUSTER_VERSION};
    struct allowlist allowlist = {0};
    struct job job = {.certificates = -1};
    struct exchange *exchange = NULL;
    struct peer *coordinator = NULL;
    struct error error;
    guard_install();
    if (load_own_settings(own, &offer, &allowlist, &job.endpoint, &error) &&
        (exchange = exchange_new(own, &offer, &error)))
        notice("worker %s is waiting for a run", offer.name);
    else
        notice("%s", error.text);
    while (exchange && !interrupt_requested() && !exchange_is_cut_off(exchange) &&
           !(coordinator = exchange_first_peer(exchange)))
        clock_sleep_us(POLL_US);
    if (coordinator) {
        /* The wait may have been long, and plugins installed meanwhile. */
        catalog_free(&own->catalog);
        own->catalog = (struct catalog){0};
        workspace_find_plugins(own, &error);
        job.workspace.catalog = own->catalog;
        own->catalog = (struct catalog){0};
        worker_job_work(coordinator, &job);
    }
    int code = exchange ? EXIT_PASS : EXIT_USAGE;
    if (exchange && exchange_is_cut_off(exchange)) {
        notice("the broker has turned this worker away");
        code = EXIT_ERROR;
    }
    exchange_free(exchange);
    job_free(&job);
    allowlist_free(&allowlist);
    return code;
}

static int await(pid_t child)
{
    int status = 0;
    for (bool was_told = false; waitpid(child, &status, WNOHANG) == 0; clock_sleep_us(POLL_US))
        was_told = was_told || (interrupt_requested() && kill(child, SIGTERM) == 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_ERROR;
}

/* Wrong settings end the first child and the worker. Later ones retry: the broker may return. */
static int supervise(struct workspace *own)
{
    pid_t parent = getpid();
    interrupt_install();
    for (bool has_worked = false; !interrupt_requested(); has_worked = true) {
        pid_t child = fork();
        if (child == 0)
            return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent ? serve_one_run(own)
                                                                                : EXIT_ERROR;
        if (child < 0)
            notice("cannot start a process here: %s", strerror(errno));
        int code = child < 0 ? EXIT_ERROR : await(child);
        if (code == EXIT_USAGE && !has_worked)
            return code;
        for (int64_t left_us = code ? RETRY_US : 0; left_us > 0 && !interrupt_requested();
             left_us -= POLL_US)
            clock_sleep_us(POLL_US);
    }
    return EXIT_PASS;
}

/* command_frame() would start a thread, which must not come before a fork. */
int command_worker(int argc, char **argv)
{
    struct workspace own = {0};
    struct error error;
    int code = command_line_parse(&own.line, &worker_command, argc - 1, argv + 1, &error)
                   ? EXIT_PASS
                   : EXIT_USAGE;
    if (code == EXIT_USAGE)
        notice("%s", error.text);
    else if (own.line.wants_help)
        command_print_help(&worker_command);
    else
        code = supervise(&own);
    workspace_free(&own);
    return code;
}
