/* Detects a swarm that agrees with everything. */
#include <introspect.h>

struct options {
    int64_t min_opinions, settle_us;
};

struct swarm {
    uint32_t severity;
    int64_t since_us;
};

static void report(st_ctx *ctx, const st_groupthink *found)
{
    bool severe = found->severity == ST_GROUPTHINK_SEVERE;
    const char *advice = st_groupthink_advice(found->severity);
    const st_value *conformists =
        st_array_of_names(ctx, found->conformists, found->conformist_count);
    st_report(
        ctx,
        ST_FINDING(.rule = severe ? "severe" : "mild", .cooldown_us = ST_ONCE,
                   .description = st_format(
                       ctx, "%.0f%% of %llu opinions agree, and %llu agent%s never dissented. %s",
                       100 * found->agreement_rate, (unsigned long long)found->opinions,
                       (unsigned long long)found->conformist_count,
                       found->conformist_count == 1 ? "" : "s", advice),
                   .metadata =
                       ST_FIELDS(ctx, {"agreementRate", st_number(ctx, found->agreement_rate)},
                                 {"conformists", conformists})));
}

static void on_analysis(st_ctx *ctx, bool last)
{
    const struct options *options = ctx->options;
    struct swarm *swarm = ctx->swarm;
    const st_groupthink *found = st_groupthink_of(ctx);
    if (found->opinions < (uint64_t)options->min_opinions) {
        if (last)
            st_not_checked(
                ctx,
                st_format(ctx, "it needs %lld votes, challenges or doubts, and there were %llu",
                          (long long)options->min_opinions, (unsigned long long)found->opinions));
        return;
    }
    st_checked(ctx, 1);
    if (found->severity != swarm->severity)
        *swarm = (struct swarm){found->severity, ctx->now_us};
    /* Dissent may still arrive, so on a live feed the condition must last for `settle`. */
    if (found->severity != ST_GROUPTHINK_NONE &&
        (last || ctx->now_us - swarm->since_us >= options->settle_us))
        report(ctx, found);
}

static const st_option options[] = {
    {"min_opinions", ST_OPTION_INT, offsetof(struct options, min_opinions), "10", 1, 1e9,
     "Votes, challenges and doubts needed to judge"},
    {"settle", ST_OPTION_TIME, offsetof(struct options, settle_us), "60s", 0, 0,
     "How long it must last to be reported before a live feed ends"},
    {0},
};

static const st_rule rules[] = {
    {"mild", "Mild groupthink", ST_WARNING, 0},
    {"severe", "Severe groupthink", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "groupthink",
        .version = "1",
        .help = "A swarm that agrees with everything",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .swarm_size = sizeof(struct swarm),
        .on_analysis = on_analysis,
    };
    return &plugin;
}
