/* Detects agents that send too large a share of the signals, or none. */
#include <introspect.h>

struct options {
    double dominant_share;
    int64_t min_agents, min_signals;
};

static void report(st_ctx *ctx, const char *rule, const st_agent_cost *agent,
                   const char *description)
{
    st_report(ctx, ST_FINDING(.rule = rule, .subject = agent->agent, .description = description,
                              .metadata = ST_FIELDS(
                                  ctx, {"agentId", st_text(ctx, agent->agent)},
                                  {"signalsSent", st_int(ctx, (int64_t)agent->sent)},
                                  {"signalsReceived", st_int(ctx, (int64_t)agent->received)})));
}

static double share_of(const st_cost *cost, uint64_t rank)
{
    return rank < cost->agent_count ? (double)cost->agents[rank].sent / (double)cost->total_signals
                                    : 0;
}

static void check_dominance(st_ctx *ctx, const st_cost *cost)
{
    const struct options *options = ctx->options;
    if (cost->agent_count < (uint64_t)options->min_agents ||
        cost->total_signals < (uint64_t)options->min_signals ||
        share_of(cost, 0) <= options->dominant_share)
        return;
    /* Two agents that take turns after a user's prompt are normal in a transcript. */
    if (cost->inferred_signals && share_of(cost, 1) > options->dominant_share)
        return;
    report(ctx, "dominant_agent", cost->agents,
           st_format(ctx, "%.200s sent %.0f%% of all signals. Lower its weight.",
                     cost->agents->agent, 100 * share_of(cost, 0)));
}

/* Reports only at the end, since until then a silent agent may just not have had its turn. */
static void on_analysis(st_ctx *ctx, bool last)
{
    if (!last)
        return;
    const st_cost *cost = st_cost_of(ctx);
    st_checked(ctx, cost->agent_count);
    check_dominance(ctx, cost);
    if (cost->agent_count > 1 && !cost->agents[0].received && !cost->agents[1].sent)
        report(ctx, "broken_routing", cost->agents,
               st_format(ctx,
                         "Only %.200s ever sent, and nothing reached it. Check that the others' "
                         "replies are routed.",
                         cost->agents->agent));
    for (uint64_t i = 0; i < cost->agent_count; i++) {
        const st_agent_cost *agent = &cost->agents[i];
        if (!agent->sent)
            report(ctx, "silent_agent", agent,
                   st_format(
                       ctx,
                       "%.200s received %llu and sent none. Check what it listens to and may send.",
                       agent->agent, (unsigned long long)agent->received));
    }
}

static const st_option options[] = {
    {"dominant_share", ST_OPTION_NUMBER, offsetof(struct options, dominant_share), "40%", 0, 1,
     "The share of all signals above which an agent dominates"},
    {"min_agents", ST_OPTION_INT, offsetof(struct options, min_agents), "3", 1, 1e9,
     "Agents needed to judge dominance"},
    {"min_signals", ST_OPTION_INT, offsetof(struct options, min_signals), "20", 1, 1e9,
     "Signals needed to judge dominance"},
    {0},
};

static const st_rule rules[] = {
    {"dominant_agent", "One agent dominates", ST_WARNING, 0},
    {"silent_agent", "An agent only listens", ST_WARNING, 0},
    {"broken_routing", "Signals go one way only", ST_WARNING, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "cost",
        .version = "1",
        .help = "Agents that drown the rest out, or never speak",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .on_analysis = on_analysis,
    };
    return &plugin;
}
