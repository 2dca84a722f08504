/* Detects agents that send too large a share of the signals, or none, or whose context swells. */
#include "context.h"

#include <introspect.h>

/* A transcript may end before its last receiver has had a turn. */
enum { FEWEST_UNANSWERED = 3 };
static const double MORE_THAN_TURNS = 0.6;

struct options {
    double dominant_share;
    int64_t min_agents, min_signals;
    double context_growth;
    int64_t min_context;
};

struct seen {
    struct contexts contexts;
    uint64_t own_work, last_content;
    bool is_transcript; /* a reader made the signals */
    bool has_relays;    /* a manager passes messages on to members that it may never call on */
};

static void on_signal(st_ctx *ctx, const st_signal *signal)
{
    struct seen *seen = ctx->swarm;
    contexts_note(&seen->contexts, signal->source, signal->usage.input_tokens);
    if (!signal->flags)
        return;
    uint64_t content = 0;
    for (const char *at = signal->content; at && *at; at++)
        content = content * 31 + (unsigned char)*at;
    seen->is_transcript = true;
    seen->own_work += (signal->flags & ST_SIGNAL_OWN_WORK) != 0;
    seen->has_relays |=
        content && content == seen->last_content && !(signal->flags & ST_SIGNAL_TARGETS_INFERRED);
    seen->last_content = content;
}

static void on_call(st_ctx *ctx, const st_call *call)
{
    contexts_note(&((struct seen *)ctx->swarm)->contexts, call->agent, call->usage.input_tokens);
}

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
    /* In a transcript, a coordinator has every other turn, and an agent's own work is no talk. */
    const struct seen *seen = ctx->swarm;
    if (seen->is_transcript &&
        (seen->has_relays || (double)cost->agents->sent - (double)seen->own_work <=
                                 MORE_THAN_TURNS * (double)(cost->total_signals - seen->own_work)))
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
    const struct options *options = ctx->options;
    const struct seen *seen = ctx->swarm;
    uint64_t fewest = seen->has_relays ? UINT64_MAX : seen->is_transcript ? FEWEST_UNANSWERED : 0;
    check_dominance(ctx, cost);
    contexts_check(ctx, &seen->contexts, options->context_growth, (double)options->min_context);
    if (cost->agent_count > 1 && cost->total_received >= fewest && !cost->agents[0].received &&
        !cost->agents[1].sent)
        report(ctx, "broken_routing", cost->agents,
               st_format(ctx,
                         "Only %.200s ever sent, and nothing reached it. Check that the others' "
                         "replies are routed.",
                         cost->agents->agent));
    for (uint64_t i = 0; i < cost->agent_count; i++) {
        const st_agent_cost *agent = &cost->agents[i];
        if (!agent->sent && agent->received >= fewest)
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
    {"context_growth", ST_OPTION_NUMBER, offsetof(struct options, context_growth), "10", 1, 1e9,
     "How many times its first size an agent's input may grow to"},
    {"min_context", ST_OPTION_INT, offsetof(struct options, min_context), "30000", 1, 1e12,
     "Input tokens below which growth is not reported"},
    {0},
};

static const st_rule rules[] = {
    {"dominant_agent", "One agent dominates", ST_WARNING, 0},
    {"silent_agent", "An agent only listens", ST_WARNING, 0},
    {"broken_routing", "Signals go one way only", ST_WARNING, 0},
    {"context_growth", "An agent's context grows out of proportion", ST_WARNING, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "cost",
        .version = "1",
        .help = "Agents that drown the rest out, never speak, or carry too much context",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .swarm_size = sizeof(struct seen),
        .on_signal = on_signal,
        .on_call = on_call,
        .on_analysis = on_analysis,
    };
    return &plugin;
}
