/* A run's figures over time, in bounded memory. */
#pragma once

#include "engine/tally.h"
#include "value/json_write.h"

enum figure {
    FIGURE_AGENTS,
    FIGURE_SENT,
    FIGURE_RECEIVED, /* those two are a second */
    FIGURE_P50,
    FIGURE_P90,
    FIGURE_P99,
    FIGURE_MAX, /* in milliseconds */
    FIGURE_LAG,
    FIGURE_CPU,
    FIGURE_SERVER_CPU, /* as shares of the time, and of one core */
    FIGURE_SERVER_MEMORY,
    FIGURES
};

/* The stretch of time that ends at `time_us`. A figure that is not known is NAN. */
struct moment {
    int64_t time_us;
    double figures[FIGURES];
};

/* Where the last stretch ended. A zeroed one is at the start of the run. */
struct lap {
    struct tally tally;
    int64_t time_us;
};

/* Whether `step_us` has passed, and every thread has shown its tally since. */
bool lap_is_due(const struct lap *lap, int64_t now_us, int64_t step_us);
struct moment lap_take(struct lap *lap, const struct tally *tally, int64_t now_us);

enum { MOST_MOMENTS = 600 };

struct timeline {
    int64_t step_us;
    struct lap lap;
    struct moment moments[MOST_MOMENTS];
    size_t count;
};

/* The caller frees it. */
struct timeline *timeline_new(int64_t duration_us);
/* Call it often, with the tallies that the threads have shown. */
void timeline_note(struct timeline *timeline, const struct tally *tally, int64_t now_us);
void timeline_write(struct json_writer *writer, const char *key, const struct timeline *timeline);
