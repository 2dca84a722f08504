/* Which plugin a thread's CPU time goes to, by sampling, so that a call costs nothing more. */
#pragma once

#include "plugin/guard.h"

/* Starts sampling the calling thread. If no timer is available, nothing is counted. */
void meter_start(struct guard *guard);
/* Returns this thread's CPU time in `plugin` (as given to guard_enter(); NULL for the host). */
uint64_t meter_read_us(const char *plugin);
void meter_stop(void);
