/* All that a worker is told of a run. It holds no path that the worker opens, and no command. */
#pragma once

#include "app/live.h"
#include "base/wire.h"
#include "net/allowlist.h"

/* The keys of [run] that a worker takes from a run, as they were given. */
#define JOB_KEYS                                                                                   \
    "url\0subprotocol\0origin\0insecure\0tick\0churn\0chaos\0chaos_share\0ping_interval\0"         \
    "check_interval\0connect_timeout\0plugin_timeout\0max_findings_per_group\0"                    \
    "framing\0no_deflate\0max_message_bytes\0max_message_values\0max_unsent_bytes\0"
/* The keys of [run] whose final values the coordinator works out and sends. */
#define SETTLED_KEYS "header\0agents\0duration\0stagger\0seed\0group_size\0stages\0"

/* One worker's part. Group N is played by the run's thread N modulo `all_threads`. */
struct share {
    uint32_t all_threads, count;
    uint32_t *threads;
};

bool job_write(struct buffer *out, struct workspace *workspace, const struct endpoint *endpoint,
               const struct tree_pool *pool, const struct share *share, struct error *error);

/* Start with {.workspace.catalog = the worker's own, .certificates = -1}, and its endpoint's
 * allowlist and sources. */
struct job {
    struct workspace workspace;
    struct endpoint endpoint;
    struct tree_pool pool;
    struct share share;
    struct swarm_setup setup;
    bool records;
    int certificates; /* a file in memory */
};

bool job_read(struct job *job, struct wire *wire, struct error *error);
void job_free(struct job *job);
