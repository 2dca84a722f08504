#include "app/stored_settings.h"
#include "base/file.h"
#include "base/memory.h"
#include "cmd/cluster/job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_THREADS = 65536,
    MOST_OWN_THREADS = 256,
    MOST_SETTINGS = 10000,
    HISTORY_BYTES = 256 << 20
};

static bool makes_no_sense(struct error *error)
{
    return fail(error, "the run's description makes no sense");
}

static bool take_settings(struct workspace *workspace, struct wire *wire, struct error *error)
{
    struct settings *settings = &workspace->settings;
    for (const char *section = NULL; (section = wire_take_text_or_null(wire));) {
        const char *key = wire_take_text(wire), *value = wire_take_text(wire);
        if (!section_is_a_plugins(section) &&
            (strcmp(section, "run") != 0 || !st_list_has(JOB_KEYS SETTLED_KEYS, key)))
            return fail(error, "a worker does not take %.60s.%.60s from a run", section, key);
        settings_add(settings, (struct setting){section, key, value, "the run", NULL});
        wire->is_broken |= settings->count > MOST_SETTINGS;
    }
    for (const char *value = NULL; (value = wire_take_text_or_null(wire));)
        APPEND(settings->environment_values, settings->environment_count) =
            arena_strdup(&settings->arena, value);
    return options_set_defaults(&settings->arena, run_option_table, &workspace->run, error) &&
           options_apply(settings, "run", run_option_table, &workspace->run, error) &&
           signal_mapping_load(&workspace->signal_mapping, settings, error) &&
           ((workspace->run.group_size && workspace->run.agents % workspace->run.group_size == 0) ||
            makes_no_sense(error));
}

/* The TLS library reads certificates only from a path, so they go into a file in memory. */
static bool take_certificates(struct job *job, struct wire *wire, struct error *error)
{
    const char *text = wire_take_text_or_null(wire);
    if (!text)
        return true;
    job->certificates = memfd_create("certificates", MFD_CLOEXEC);
    job->workspace.run.ca_file =
        arena_printf(&job->workspace.settings.arena, "/proc/self/fd/%d", job->certificates);
    return (job->certificates >= 0 && file_write_all(job->certificates, text, strlen(text))) ||
           fail(error, "cannot keep the run's certificates: %s", strerror(errno));
}

static bool take_share(struct job *job, struct wire *wire, struct error *error)
{
    const struct run_options *run = &job->workspace.run;
    struct share *share = &job->share;
    uint64_t groups = (uint64_t)(run->agents / run->group_size);
    share->all_threads =
        (uint32_t)wire_take_number(wire, groups < MOST_THREADS ? groups : MOST_THREADS);
    share->count = (uint32_t)wire_take_number(wire, MOST_OWN_THREADS);
    share->threads =
        arena_alloc(&job->workspace.settings.arena, share->count * sizeof *share->threads);
    for (uint32_t i = 0; i < share->count; i++)
        share->threads[i] = (uint32_t)wire_take_number(wire, share->all_threads - 1);
    return (share->all_threads && share->count && !wire->is_broken) || makes_no_sense(error);
}

/* A library is found only among the worker's own, and its hash is checked before any of it runs. */
static struct plugin *take_plugin(struct workspace *workspace, struct wire *wire, uint64_t kind,
                                  struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    const char *name = wire_take_text(wire), *hash = wire_take_text(wire),
               *script = wire_take_text_or_null(wire), *stem = wire_take_text(wire);
    struct stored_script stored = {.text = script};
    stored.schema = wire_take_bytes(wire, &stored.schema_size);
    const struct catalog_entry *entry =
        catalog_find(&workspace->catalog, script ? ST_ADAPTER : kind, name, error);
    if (!entry) {
        error_set(
            error,
            "it has no %.60s.so, and a run never sends one; install it there, or see --plugin-path",
            name);
        return NULL;
    }
    const char *own_hash = file_hash(arena, entry->path);
    if (strcmp(own_hash, hash) != 0) {
        error_set(error, "its %s is not the coordinator's build: the hashes are %s and %.16s",
                  entry->path, own_hash, hash);
        return NULL;
    }
    if (!script)
        return catalog_open(&workspace->catalog, entry, &workspace->settings, error);
    struct plugin *plugin = catalog_open_script(
        &workspace->catalog, arena_printf(arena, "%s.%s", stem, entry->name), &stored, kind, error);
    if (!plugin || plugin_configure(plugin, &workspace->settings, error))
        return plugin;
    plugin_free(plugin);
    return NULL;
}

static bool take_plugins(struct workspace *workspace, struct wire *wire, struct error *error)
{
    uint64_t count = wire_take_number(wire, PLUGIN_LIMIT);
    if (!(workspace->adapter = take_plugin(workspace, wire, ST_ADAPTER, error)))
        return false;
    for (uint64_t instance = FIRST_DETECTOR_INDEX; instance < count; instance++) {
        struct plugin *detector = take_plugin(workspace, wire, ST_DETECTOR, error);
        if (!detector)
            return false;
        APPEND(workspace->detectors, workspace->detector_count) = detector;
    }
    return true;
}

static const st_value *take_row(struct workspace *workspace, struct wire *wire)
{
    struct arena *arena = &workspace->settings.arena;
    size_t count = wire_take_number(wire, wire_left(wire));
    st_member *cells = must_zalloc(count, sizeof *cells);
    for (size_t i = 0, size = 0; i < count; i++) {
        cells[i].key = arena_strdup(arena, wire_take_text(wire));
        const char *cell = wire_take_bytes(wire, &size);
        cells[i].value = value_of_text(arena, cell, size);
        if (wire_take_number(wire, true))
            secrets_add(workspace->secrets, cell, size);
    }
    const st_value *row = value_of_members(arena, cells, count);
    free(cells);
    return row;
}

static void take_credentials(struct workspace *workspace, struct wire *wire)
{
    size_t agents = (size_t)workspace->run.agents;
    const st_value **rows = NULL;
    for (uint64_t number = 0; (number = wire_take_number(wire, agents));) {
        rows = rows ? rows : must_zalloc(agents, sizeof(const st_value *));
        rows[number - 1] = take_row(workspace, wire);
    }
    for (size_t i = 0; rows && i < agents; i++)
        rows[i] = rows[i] ? rows[i] : value_null();
    workspace->credentials = rows ? value_of_items(&workspace->settings.arena, rows, agents) : NULL;
    free(rows);
}

static bool take_trees(struct job *job, struct wire *wire, struct session *session,
                       struct error *error)
{
    tree_pool_find_free_actions(&job->pool, session);
    job->pool.generates = wire_take_number(wire, true) && job->pool.free_action_count;
    for (enum tree_source source = HANDWRITTEN; source < GENERATED; source++)
        for (const char *json = NULL; (json = wire_take_text_or_null(wire));)
            if (!tree_pool_add(
                    &job->pool, source,
                    tree_parse("a tree of the run", json, job->workspace.adapter, session, error),
                    session))
                return false;
    return true;
}

static bool set_up(struct job *job, struct error *error)
{
    struct workspace *workspace = &job->workspace;
    struct swarm_setup *setup = &job->setup;
    *setup = live_setup(workspace, &job->endpoint);

    setup->policy.pool = &job->pool;
    setup->policy.chaos_share = workspace->run.chaos_share;
    setup->shape.churn = workspace->run.churn;
    setup->threads = job->share.all_threads;
    setup->own_threads = job->share.threads;
    setup->own_thread_count = job->share.count;
    return load_chaos(workspace, &setup->policy.chaos, error) &&
           (!workspace->run.stages || shape_read_stages(&setup->shape, &workspace->settings.arena,
                                                        workspace->run.stages, error));
}

bool job_read(struct job *job, struct wire *wire, struct error *error)
{
    struct workspace *workspace = &job->workspace;
    workspace->secrets = secrets_new();
    if (!take_settings(workspace, wire, error) || !take_certificates(job, wire, error) ||
        !load_endpoint(workspace, &job->endpoint, error) ||
        !allowlist_check(job->endpoint.allowlist, &job->endpoint.url, error))
        return false;
    bool watches_server = wire_take_number(wire, true);
    job->records = wire_take_number(wire, true);
    if (!take_share(job, wire, error) || !take_plugins(workspace, wire, error))
        return false;
    take_credentials(workspace, wire);
    workspace->run.max_history_bytes = HISTORY_BYTES;
    struct session *session = workspace_session(workspace, (uint32_t)workspace->run.agents);
    session->run.watches_server = watches_server;
    return take_trees(job, wire, session, error) && (!wire->is_broken || makes_no_sense(error)) &&
           set_up(job, error);
}

void job_free(struct job *job)
{
    if (job->certificates >= 0)
        close(job->certificates);
    tree_pool_free(&job->pool);
    endpoint_free(&job->endpoint);
    workspace_free(&job->workspace);
}
