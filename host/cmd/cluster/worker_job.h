/* A worker's part in one run. */
#pragma once

#include "cmd/cluster/exchange.h"
#include "cmd/cluster/job.h"

/* Does as `coordinator` orders, until that leaves or falls silent. `job` starts as job.h says. */
void worker_job_work(struct peer *coordinator, struct job *job);
