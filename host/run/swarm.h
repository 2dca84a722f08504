/* A live run: shards of agents on threads, and the checks across them. */
#pragma once

#include "net/endpoint.h"
#include "policy/tree_pool.h"
#include "report/outcome.h"
#include "run/load_shape.h"
#include "target/server.h"

struct swarm_setup {
    struct session *session;
    struct endpoint *endpoint;
    const struct tree_pool *pool;
    struct replayer *replayer; /* or NULL. With one, on one thread, agents do only as it says */
    uint32_t chaos;            /* a bit for each misbehaviour */
    double chaos_share;
    struct managed_setup server; /* with no command, the server is not ours to start */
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

struct swarm *swarm_new(const struct swarm_setup *setup, struct error *error);
/* False if swarmtest itself failed. */
bool swarm_run(struct swarm *swarm, struct error *error);
/* The counts so far. Safe from any thread, at any time. */
void swarm_observe(struct swarm *swarm, struct observed *observed);
/* Only once it has run. */
void swarm_add_coverage(const struct swarm *swarm, struct coverage *coverage);
void swarm_free(struct swarm *swarm);
