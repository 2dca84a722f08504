/* The keys of [run], each of which is also a flag. */
#pragma once

#include "config/options.h"

struct run_options {
    const char *game, *url, *tree_dir, *out, *subprotocol, *origin, *ca_file, *framing;
    const char *credentials, *secret_columns;
    int64_t group_size, trace_agent;
    int64_t agents, threads, seed, fail_on;
    int64_t duration_us, tick_us, stagger_us;
    int64_t check_interval_us, ping_interval_us, connect_timeout_us, plugin_timeout_us,
        max_stall_us;
    int64_t max_findings_per_group, max_message_bytes, max_message_values, max_unsent_bytes;
    int64_t max_signal_bytes;
    const char *chaos, *server, *server_probe;
    double chaos_share;
    int64_t server_timeout_us, max_history_bytes;
    bool no_deflate;
    bool json, insecure, trace, regression_only, explore_only, no_llm, no_save, no_trim, shrink;
    const char *record;
    int64_t budget_us;
    const char *stages, *bind, *metrics;
    double churn;
    int64_t workers;
    const char *nats, *nats_token, *nats_creds, *nats_ca, *nats_cert, *nats_key;
};

extern const st_option run_option_table[];
