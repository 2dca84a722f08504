#include "report/timeline.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>

enum {
    SHOWN_WITHIN_US = 30 * US_PER_MS,
    SHORT_RUN_US = 15 * US_PER_SECOND,
    SERVER_SILENT_US = 2 * US_PER_SECOND
};

static int64_t last_shown_us(int64_t now_us)
{
    return (now_us - SHOWN_WITHIN_US) / PUBLISH_US * PUBLISH_US;
}

bool lap_is_due(const struct lap *lap, int64_t now_us, int64_t step_us)
{
    return last_shown_us(now_us) - lap->time_us >= step_us;
}

static void take_latency(double *figures, const struct histogram *all,
                         const struct histogram *earlier)
{
    static const unsigned percents[] = {50, 90, 99, 100};
    struct histogram recent = *all;
    histogram_subtract(&recent, earlier);
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        figures[FIGURE_P50 + i] =
            recent.count ? (double)histogram_percentile(&recent, percents[i]) / US_PER_MS : NAN;
}

/* The server is sampled once a second, so its CPU is divided by the time between samples. */
static double server_cpu(const struct tally_counts *count, const struct tally_counts *before)
{
    if (!before->server_seen_us || count->server_seen_us <= before->server_seen_us)
        return NAN;
    return fmax(0, ((double)count->server_cpu_us - (double)before->server_cpu_us) /
                       (double)(count->server_seen_us - before->server_seen_us));
}

struct interval lap_take(struct lap *lap, const struct tally *tally, int64_t now_us)
{
    const struct tally_counts *count = &tally->count, *before = &lap->tally.count;
    struct interval interval = {.time_us = last_shown_us(now_us)};
    double length_us = (double)(interval.time_us - lap->time_us), *figures = interval.figures;
    int64_t lag_us =
        tally->stalled_us + tally->behind_us - lap->tally.stalled_us - lap->tally.behind_us;
    figures[FIGURE_AGENTS] = (double)count->in_phase[ST_PLAYING];
    figures[FIGURE_SENT] = (double)(count->sent - before->sent) * US_PER_SECOND / length_us;
    figures[FIGURE_RECEIVED] =
        (double)(count->received - before->received) * US_PER_SECOND / length_us;
    take_latency(figures, &tally->latency, &lap->tally.latency);
    figures[FIGURE_LAG] = fmin(1, (double)lag_us / length_us);
    figures[FIGURE_CPU] = tally_cpu_us(count)
                              ? (double)(tally_cpu_us(count) - tally_cpu_us(before)) / length_us
                              : NAN;
    figures[FIGURE_SERVER_CPU] = server_cpu(count, before);
    figures[FIGURE_SERVER_MEMORY] =
        count->server_memory_bytes && now_us - (int64_t)count->server_seen_us < SERVER_SILENT_US
            ? (double)count->server_memory_bytes
            : NAN;
    lap->tally = *tally;
    lap->time_us = interval.time_us;
    return interval;
}

struct timeline *timeline_new(int64_t duration_us)
{
    struct timeline *timeline = must_zalloc(1, sizeof *timeline);
    timeline->step_us = duration_us < SHORT_RUN_US ? 2 * PUBLISH_US : US_PER_SECOND;
    return timeline;
}

/* Merges a figure of two intervals. Of two percentiles the higher is kept, so no spike is lost. */
static double merged(enum figure figure, double earlier, double later)
{
    if (isnan(earlier) || isnan(later) || (figure >= FIGURE_P50 && figure <= FIGURE_MAX))
        return fmax(earlier, later);
    return figure == FIGURE_AGENTS ? later : (earlier + later) / 2;
}

static void halve(struct timeline *timeline)
{
    timeline->count /= 2;
    timeline->step_us *= 2;
    for (size_t i = 0; i < timeline->count; i++) {
        struct interval both = timeline->intervals[2 * i + 1];
        for (enum figure figure = 0; figure < FIGURES; figure++)
            both.figures[figure] =
                merged(figure, timeline->intervals[2 * i].figures[figure], both.figures[figure]);
        timeline->intervals[i] = both;
    }
}

void timeline_note(struct timeline *timeline, const struct tally *tally, int64_t now_us)
{
    if (!lap_is_due(&timeline->lap, now_us, timeline->step_us))
        return;
    timeline->intervals[timeline->count++] = lap_take(&timeline->lap, tally, now_us);
    if (timeline->count == MOST_INTERVALS)
        halve(timeline);
}

void timeline_write(struct json_writer *writer, const char *key, const struct timeline *timeline)
{
    static const char *const keys[FIGURES] = {"agents",
                                              "sentPerSecond",
                                              "receivedPerSecond",
                                              "p50Ms",
                                              "p90Ms",
                                              "p99Ms",
                                              "maxMs",
                                              "lagShare",
                                              "cpuShare",
                                              "serverCpuShare",
                                              "serverMemoryBytes"};
    json_begin_object(writer, key);
    json_begin_array(writer, "atMs");
    for (size_t i = 0; i < timeline->count; i++)
        json_int(writer, NULL, timeline->intervals[i].time_us / US_PER_MS);
    json_end_array(writer);
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        json_begin_array(writer, keys[figure]);
        for (size_t i = 0; i < timeline->count; i++)
            json_number(writer, NULL, round(timeline->intervals[i].figures[figure] * 1000) / 1000);
        json_end_array(writer);
    }
    json_end_object(writer);
}
