/* Whether this machine has far more work than its cores can do. */
#pragma once

#include <stdint.h>

/* A zeroed one is ready. */
struct machine_load {
    int64_t since_us;
    uint64_t samples, runnable;
};

/* Call it often. Every half second, it returns how long that spell was if the machine was
 * overloaded in it. Otherwise it returns 0. */
int64_t machine_sample_load(struct machine_load *load, int64_t now_us, uint32_t own_threads);
