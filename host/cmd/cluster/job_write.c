#include "app/stored_settings.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/cluster/job.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CA_FILE_LIMIT = 16 << 20 };

static void add_setting(struct buffer *out, const char *section, const char *key, const char *value)
{
    wire_text(out, section);
    wire_text(out, key);
    wire_text(out, value);
}

static void add_settled(struct buffer *out, struct workspace *workspace,
                        const struct endpoint *endpoint)
{
    const struct run_options *run = &workspace->run;
    struct arena *arena = &workspace->settings.arena;
    add_setting(out, "run", "url", run->url);
    add_setting(out, "run", "agents", arena_printf(arena, "%" PRId64, run->agents));
    add_setting(out, "run", "duration", arena_printf(arena, "%" PRId64 "us", run->duration_us));
    add_setting(out, "run", "stagger", arena_printf(arena, "%" PRId64 "us", run->stagger_us));
    add_setting(out, "run", "seed", arena_printf(arena, "%" PRId64, run->seed));
    add_setting(out, "run", "group_size", arena_printf(arena, "%" PRId64, run->group_size));
    if (run->stages && *run->stages)
        add_setting(out, "run", "stages",
                    settings_find(&workspace->settings, "run", "stages")->value);
    if (endpoint->host_header)
        add_setting(out, "run", "header", arena_printf(arena, "Host: %s", endpoint->host_header));
    for (const char *line = buffer_text(&endpoint->headers); *line; line = strchr(line, '\n') + 1)
        add_setting(out, "run", "header", arena_copy(arena, line, strcspn(line, "\r")));
}

static void add_settings(struct buffer *out, struct workspace *workspace,
                         const struct endpoint *endpoint)
{
    const struct settings *settings = &workspace->settings;
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->all[i];
        if (setting->key && settings_find(settings, setting->section, setting->key) == setting &&
            (section_is_a_plugins(setting->section) ||
             (setting_is(setting, "run", NULL) && st_list_has(JOB_KEYS, setting->key))))
            add_setting(out, setting->section, setting->key, setting->value);
    }
    add_settled(out, workspace, endpoint);
    wire_text(out, NULL);
    /* Values from the environment are sent for masking, but only if a setting above holds them. */
    size_t size = out->size;
    for (size_t i = 0; i < settings->environment_count; i++)
        if (memmem(out->data, size, settings->environment_values[i],
                   strlen(settings->environment_values[i])))
            wire_text(out, settings->environment_values[i]);
    wire_text(out, NULL);
}

/* A script goes whole, after the name and the hash of the library that loads it. */
static void add_plugin(struct buffer *out, struct arena *arena, const struct plugin *plugin)
{
    const struct plugin *library = plugin->loader ? plugin->loader : plugin;
    wire_text(out, library->is.name);
    wire_text(out, file_hash(arena, library->path));
    wire_text(out, plugin->script);
    wire_text(out, path_stem(arena, plugin->path));
    const st_schema *schema = plugin->codec ? &plugin->codec->schema : &(st_schema){0};
    wire_bytes(out, or_empty(schema->data), schema->size);
}

static void add_trees(struct buffer *out, struct arena *arena, const struct tree_pool *pool)
{
    wire_number(out, pool->generates);
    for (const struct tree_list *list = pool->lists; list < pool->lists + GENERATED; list++) {
        for (size_t i = 0; i < list->count; i++)
            wire_text(out, signal_text_of(arena, list->trees[i]->json));
        wire_text(out, NULL);
    }
}

/* Each cell says whether it is a secret, which it is if masking changes it. */
static void add_row(struct buffer *out, const struct workspace *workspace, uint64_t agent)
{
    const st_value *row = value_at(workspace->credentials, agent);
    wire_number(out, agent + 1);
    wire_number(out, value_size(row));
    for (uint64_t i = 0; i < value_size(row); i++) {
        const char *cell = value_text(value_at(row, i));
        char *masked = must_strdup(cell);
        secrets_mask(workspace->secrets, masked, strlen(masked));
        wire_text(out, value_key_at(row, i));
        wire_text(out, cell);
        wire_number(out, strcmp(masked, cell) != 0);
        free(masked);
    }
}

/* Sends the worker's own rows, and also the first row, against which trees are checked. */
static void add_credentials(struct buffer *out, const struct workspace *workspace,
                            const struct share *share)
{
    uint64_t size = (uint64_t)workspace->run.group_size,
             agents = workspace->credentials ? (uint64_t)workspace->run.agents : 0;
    for (uint32_t i = 0; i < share->count; i++)
        for (uint64_t group = share->threads[i]; group * size < agents; group += share->all_threads)
            for (uint64_t member = 0; member < size; member++)
                add_row(out, workspace, group * size + member);
    if (agents)
        add_row(out, workspace, 0);
    wire_number(out, 0);
}

bool job_write(struct buffer *out, struct workspace *workspace, const struct endpoint *endpoint,
               const struct tree_pool *pool, const struct share *share, struct error *error)
{
    const struct session *session = workspace->session;
    struct buffer certificates = {0};
    bool ok = !endpoint->ca_file ||
              file_read_text(endpoint->ca_file, CA_FILE_LIMIT, &certificates, error);
    add_settings(out, workspace, endpoint);
    wire_text(out, certificates.data);
    wire_number(out, session->run.watches_server);
    wire_number(out, workspace->run.record != NULL);
    wire_number(out, share->all_threads);
    wire_number(out, share->count);
    for (uint32_t i = 0; i < share->count; i++)
        wire_number(out, share->threads[i]);
    wire_number(out, session->instance_count);
    for (size_t instance = 0; instance < session->instance_count; instance++)
        add_plugin(out, &workspace->settings.arena, session->instances[instance].plugin);
    add_credentials(out, workspace, share);
    add_trees(out, &workspace->settings.arena, pool);
    buffer_free(&certificates);
    return ok;
}
