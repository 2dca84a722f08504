/* What a live run is to do. */
#pragma once

#include "policy/policy.h"
#include "target/server.h"

/* Over its length, the number of agents goes evenly from the last stage's to its own. */
struct load_stage {
    int64_t length_us, agents;
};

/* A zeroed one holds every agent for the whole run. */
struct shape {
    const struct load_stage *stages;
    size_t stage_count;
    double churn; /* agents a second */
};

struct swarm_setup {
    struct session *session;
    struct endpoint *endpoint;
    struct policy_setup policy;
    struct server *server; /* the caller's; NULL if the server is not ours to start */
    struct shape shape;
    struct executor *executor;   /* which the swarm takes over; NULL for threads of this process */
    uint32_t threads;            /* of the whole run */
    const uint32_t *own_threads; /* on a worker, which of those it runs; otherwise NULL */
    uint32_t own_thread_count;
    int64_t traced_agent; /* or -1 */
    int64_t duration_us, tick_us, stagger_us, ping_interval_us, connect_timeout_us;
    int64_t death_wait_us; /* a dying server's sockets close before its process is seen to end */
    size_t max_message_bytes, max_unsent_bytes;
    /* Called on the caller's thread many times a second. True ends the run early. */
    bool (*should_stop)(void *user);
    void *user;
};
