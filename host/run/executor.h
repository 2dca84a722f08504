/* Whatever plays a swarm's agents: threads of this process, or workers on other machines. */
#pragma once

#include "report/outcome.h"
#include "run/setup.h"

#include <stdatomic.h>

/* What the agents' threads share with the thread that runs the swarm. */
struct control {
    struct swarm_setup setup;
    int64_t began_us; /* on the steady clock */
    _Atomic uint32_t sample_wanted;
    atomic_bool leave;
    _Atomic uint32_t playing, peak;
    _Atomic uint32_t ended; /* agents whose connection is over */
    _Atomic int64_t awake_us;
    _Atomic uint32_t server_deaths;
    atomic_bool server_is_down;
};

struct executor {
    const struct executor_calls *calls;
    struct control control;
    /* Valid once has_sampled() is true. A `batch_count` of 0 means that they cannot be compared. */
    struct buffer *samples;
    size_t batch_count;
    int64_t sampled_us; /* 0 for just now */
    int64_t notice_us;  /* how long before the start it must be told */
};

struct executor_calls {
    /* Begins at `control.began_us`. */
    bool (*start)(struct executor *executor, struct error *error);
    /* Passes on changes to `control`, both ways. Call it often. */
    void (*poll)(struct executor *executor);
    bool (*has_sampled)(struct executor *executor);
    /* Has the agents leave, and waits for that. */
    void (*finish)(struct executor *executor);
    /* These add to what is there. The second is only for after the finish. */
    void (*observe)(struct executor *executor, struct observed *observed);
    void (*add_coverage)(struct executor *executor, struct coverage *coverage);
    void (*free)(struct executor *executor);
};

struct executor *threads_new(const struct swarm_setup *setup, struct error *error);

/* How many of the run's agents one of its threads plays. */
static inline uint32_t agents_of_thread(const st_run *run, uint32_t index, uint32_t threads)
{
    uint32_t size = (uint32_t)run->group_size;
    return (run->agent_count / size - index + threads - 1) / threads * size;
}
