/* A run's figures over time, in bounded memory. */
#pragma once

#include "engine/tally.h"
#include "value/json_write.h"

enum figure {
    FIGURE_AGENTS,
    FIGURE_SENT,     /* messages a second */
    FIGURE_RECEIVED, /* messages a second */
    FIGURE_P50,      /* this and the next three: latency in milliseconds */
    FIGURE_P90,
    FIGURE_P99,
    FIGURE_MAX,
    FIGURE_LAG,        /* a share of the time */
    FIGURE_CPU,        /* a share of one core */
    FIGURE_SERVER_CPU, /* a share of one core */
    FIGURE_SERVER_MEMORY,
    FIGURES
};

/* The figures of the interval that ends at `time_us`. A figure that is not known is NAN. */
struct interval {
    int64_t time_us;
    double figures[FIGURES];
};

/* The totals at the end of the last interval. A zeroed one is at the start of the run. */
struct lap {
    struct tally tally;
    int64_t time_us;
};

/* Whether `step_us` has passed, and every thread has published its tally since. */
bool lap_is_due(const struct lap *lap, int64_t now_us, int64_t step_us);
struct interval lap_take(struct lap *lap, const struct tally *tally, int64_t now_us);

enum { MOST_INTERVALS = 600 };

struct timeline {
    int64_t step_us;
    struct lap lap;
    struct interval intervals[MOST_INTERVALS];
    size_t count;
};

/* The caller frees it. */
struct timeline *timeline_new(int64_t duration_us);
/* Call it often, with the tallies that the threads have published. */
void timeline_note(struct timeline *timeline, const struct tally *tally, int64_t now_us);
void timeline_write(struct json_writer *writer, const char *key, const struct timeline *timeline);
