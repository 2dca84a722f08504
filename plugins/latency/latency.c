/* Detects round-trip times that spike, or rise over time. */
#include <detector.h>

#include <stdlib.h>

struct options {
    int64_t window, spike_samples, degradation_samples;
    double spike_factor, degradation_factor;
    int64_t spike_floor_us, cooldown_us, degradation_floor_us, baseline_floor_us;
};

struct agent {
    uint64_t seen;
    uint32_t trips_us[]; /* a ring buffer of window_of() entries */
};

/* Widens the window to the samples that the rules need, or a rule would silently never fire. */
static uint64_t window_of(const struct options *options)
{
    int64_t needed = options->spike_samples > options->degradation_samples
                         ? options->spike_samples
                         : options->degradation_samples;
    return (uint64_t)(options->window > needed ? options->window : needed);
}

static uint64_t agent_size_for(const void *options)
{
    return sizeof(struct agent) + window_of(options) * sizeof(uint32_t);
}

static uint64_t kept_count(const st_ctx *ctx)
{
    uint64_t window = window_of(ctx->options);
    uint64_t seen = ((const struct agent *)ctx->agent)->seen;
    return seen < window ? seen : window;
}

/* Returns a round-trip time. Index 0 is the oldest that is kept. */
static uint32_t trip_at(const st_ctx *ctx, uint64_t index)
{
    const struct agent *agent = ctx->agent;
    uint64_t window = window_of(ctx->options);
    return agent->trips_us[(agent->seen - kept_count(ctx) + index) % window];
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static double median_us(st_ctx *ctx, uint64_t from, uint64_t to)
{
    uint64_t count = to - from, lower = (count - 1) / 2, upper = count / 2;
    uint32_t *sorted = st_scratch(ctx, count * sizeof *sorted);
    for (uint64_t i = 0; i < count; i++)
        sorted[i] = trip_at(ctx, from + i);
    qsort(sorted, count, sizeof *sorted, ascending);
    return ((double)sorted[lower] + sorted[upper]) / 2;
}

static const st_value *in_ms(st_ctx *ctx, double us)
{
    return st_number(ctx, us / ST_MS(1));
}

static void on_round_trip(st_ctx *ctx, const st_round_trip *trip)
{
    const struct options *options = ctx->options;
    struct agent *agent = ctx->agent;
    if (trip->flags & ST_TRIP_STALLED)
        return;
    agent->trips_us[agent->seen++ % (uint64_t)options->window] =
        trip->elapsed_us < UINT32_MAX ? (uint32_t)trip->elapsed_us : UINT32_MAX;
    if (kept_count(ctx) < (uint64_t)options->spike_samples)
        return;
    st_checked(ctx, 1);
    if (trip->elapsed_us <= options->spike_floor_us)
        return;
    double elapsed = (double)trip->elapsed_us, median = median_us(ctx, 0, kept_count(ctx));
    if (elapsed <= options->spike_factor * median)
        return;
    st_report(ctx,
              ST_FINDING(.rule = "spike", .cooldown_us = options->cooldown_us,
                         .description = st_format(ctx, "A ping took %.0f ms; the median is %.1f ms",
                                                  elapsed / ST_MS(1), median / ST_MS(1)),
                         .metadata = ST_FIELDS(ctx, {"latencyMs", in_ms(ctx, elapsed)},
                                               {"medianMs", in_ms(ctx, median)})));
}

/* A cheap test that avoids sorting the samples of a healthy agent. */
static bool any_above(const st_ctx *ctx, uint64_t from, uint64_t to, int64_t floor_us)
{
    while (from < to && trip_at(ctx, from) <= floor_us)
        from++;
    return from < to;
}

static void on_sample(st_ctx *ctx)
{
    const struct options *options = ctx->options;
    uint64_t count = kept_count(ctx), half = count / 2;
    if (count < (uint64_t)options->degradation_samples)
        return;
    st_checked(ctx, 1);
    if (!any_above(ctx, half, count, options->degradation_floor_us))
        return;
    double earlier = median_us(ctx, 0, half), later = median_us(ctx, half, count);
    if (later < options->degradation_factor * earlier ||
        later <= (double)options->degradation_floor_us ||
        earlier <= (double)options->baseline_floor_us)
        return;
    st_report(ctx, ST_FINDING(.rule = "degradation", .cooldown_us = ST_ONCE,
                              .description =
                                  st_format(ctx, "The median ping rose from %.0f ms to %.0f ms",
                                            earlier / ST_MS(1), later / ST_MS(1)),
                              .metadata = ST_FIELDS(ctx, {"earlierMedianMs", in_ms(ctx, earlier)},
                                                    {"laterMedianMs", in_ms(ctx, later)})));
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx,
                   st_format(ctx, "no agent had %lld round trips",
                             (long long)((const struct options *)ctx->options)->spike_samples));
}

#define AT(field) offsetof(struct options, field)

static const st_option options[] = {
    {"window", ST_OPTION_INT, AT(window), "100", 2, 10000,
     "Round trips kept for each agent; more if a rule needs them"},
    {"spike_samples", ST_OPTION_INT, AT(spike_samples), "5", 1, 10000,
     "Round trips needed to judge a spike"},
    {"spike_factor", ST_OPTION_NUMBER, AT(spike_factor), "3", 1, 1e6,
     "A spike exceeds the median by this factor"},
    {"spike_floor", ST_OPTION_TIME, AT(spike_floor_us), "500ms", 0, 0, "A spike also exceeds this"},
    {"cooldown", ST_OPTION_TIME, AT(cooldown_us), "10s", 0, 0, "Between one agent's spikes"},
    {"degradation_samples", ST_OPTION_INT, AT(degradation_samples), "20", 2, 10000,
     "Round trips needed to judge a trend"},
    {"degradation_factor", ST_OPTION_NUMBER, AT(degradation_factor), "2", 1, 1e6,
     "The later half's median is at least this many times the earlier half's"},
    {"degradation_floor", ST_OPTION_TIME, AT(degradation_floor_us), "200ms", 0, 0,
     "The later half's median exceeds this"},
    {"baseline_floor", ST_OPTION_TIME, AT(baseline_floor_us), "10ms", 0, 0,
     "The earlier half's median exceeds this"},
    {0},
};

static const st_rule rules[] = {
    {"spike", "Latency spike", ST_JANK, 5},
    {"degradation", "Latency keeps rising", ST_WARNING, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "latency",
        .version = "1",
        .help = "Round trips that jump, or creep up",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size_for = agent_size_for,
        .on_round_trip = on_round_trip,
        .on_sample = on_sample,
        .on_end = on_end,
    };
    return &plugin;
}
