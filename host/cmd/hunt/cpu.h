/* How busy the machine is. */
#pragma once

#include <stdint.h>

/* Start with a zeroed one. */
struct cpu_times {
    uint64_t idle, total;
};

/* Returns the percentage of CPU time that was idle since the last call; 100 if that is unknown. */
unsigned cpu_idle_percent(struct cpu_times *last);
