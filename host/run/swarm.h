/* A live run: shards of agents on threads, and the checks across them. */
#pragma once

#include "report/outcome.h"
#include "run/setup.h"

struct swarm *swarm_new(const struct swarm_setup *setup, struct error *error);
/* False if swarmtest itself failed. */
bool swarm_run(struct swarm *swarm, struct error *error);
/* The counts so far. Safe from any thread, at any time. */
void swarm_observe(struct swarm *swarm, struct observed *observed);
/* Only once it has run. */
void swarm_add_coverage(const struct swarm *swarm, struct coverage *coverage);
void swarm_free(struct swarm *swarm);
