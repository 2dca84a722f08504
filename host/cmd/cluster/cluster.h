#pragma once

#include "cmd/cluster/exchange.h"
#include "cmd/cluster/job.h"
#include "run/executor.h"

int command_worker(int argc, char **argv);
struct executor *find_workers(struct workspace *workspace, const struct endpoint *endpoint,
                              const struct tree_pool *pool, struct error *error);

struct recruit {
    struct offer offer;
    struct peer *peer;
    struct share share;
};

/* Fills `recruits` with `wanted` workers that are ours alone, and whose clocks are known. */
bool discovery(struct exchange *exchange, struct recruit *recruits, size_t wanted,
               struct error *error);
/* Deals threads to them in turn, as far as their cores and the groups of agents go. */
void discovery_deal(struct recruit *recruits, size_t count, struct workspace *workspace);
