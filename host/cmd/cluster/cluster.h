/* What the coordinator and the worker share. */
#pragma once

#include "base/version.h"
#include "cmd/cluster/exchange.h"
#include "cmd/cluster/job.h"
#include "run/executor.h"

/* Both ends must agree on this. Raise its last part with any change to an order, a job, an update,
 * a tally or a sample. */
#define CLUSTER_VERSION SWARMTEST_VERSION " (protocol 2)"

/* An order to a worker is its kind, and then a job or two numbers. */
enum order {
    ORDER_JOB,
    ORDER_START, /* the start by the wall clock in milliseconds, and by the worker's steady clock */
    ORDER_SAMPLE, /* the sample's number */
    ORDER_SERVER, /* how often the server has died, and whether it is down */
    ORDER_LEAVE,
};

/* Follows the coordinator's orders until it leaves or falls silent. `job` starts as job.h says. */
void worker_job_work(struct peer *coordinator, struct job *job);
int command_worker(int argc, char **argv);
struct executor *find_workers(struct workspace *workspace, const struct endpoint *endpoint,
                              const struct tree_pool *pool, struct error *error);

/* A worker, as its coordinator knows it. */
struct remote {
    struct offer offer;
    struct peer *peer;
    struct share share;
};

/* Fills `remotes` with `wanted` workers that are ours alone, and whose clocks are known. */
bool discovery(struct exchange *exchange, struct remote *remotes, size_t wanted,
               struct error *error);
/* Deals threads to the workers in turn, as far as their cores and the groups of agents go. */
void discovery_deal(struct remote *remotes, size_t count, struct workspace *workspace);
