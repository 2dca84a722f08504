#include "app/live.h"

#include "base/clock.h"

enum { SERVER_STOP_US = 2 * US_PER_SECOND, DEATH_WAIT_US = 2 * US_PER_SECOND };

struct swarm_setup live_setup(struct workspace *workspace, struct endpoint *endpoint)
{
    const struct run_options *options = &workspace->run;
    bool traces = options->trace || settings_find(&workspace->settings, "run", "trace_agent");
    return (struct swarm_setup){
        .session = workspace->session,
        .endpoint = endpoint,
        .threads = (uint32_t)options->threads,
        .traced_agent = traces ? options->trace_agent : -1,
        .duration_us = options->duration_us,
        .tick_us = options->tick_us,
        .stagger_us = options->stagger_us,
        .ping_interval_us = options->ping_interval_us,
        .connect_timeout_us = options->connect_timeout_us,
        .death_wait_us = DEATH_WAIT_US,
        .max_message_bytes = (size_t)options->max_message_bytes,
        .max_unsent_bytes = (size_t)options->max_unsent_bytes,
    };
}

struct server_setup live_server_setup(struct workspace *workspace, const struct endpoint *endpoint)
{
    const struct run_options *options = &workspace->run;
    return (struct server_setup){
        .command = options->server,
        .probe_path =
            options->server_probe ? options->server_probe : workspace->adapter->is.probe_path,
        .timeout_us = options->server_timeout_us,
        .stop_patience_us = SERVER_STOP_US,
        .endpoint = endpoint,
        .secrets = workspace->secrets,
        .credentials = value_at(workspace->credentials, 0),
    };
}

bool workspace_declare_beliefs(const struct workspace *workspace, struct beliefs *beliefs,
                               struct error *error)
{
    return beliefs_declare_json(beliefs, workspace->adapter->is.beliefs, error) ||
           fail_in(error, "%s", workspace->adapter->path);
}
