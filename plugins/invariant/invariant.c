/* Reports states that break the game's own rules, which the adapter defines. */
#include <detector.h>

enum { CONTEXT_MESSAGES = 5 };

struct options {
    int64_t every_ticks;
};

struct agent {
    int64_t ticks;
};

static void on_violation(st_ctx *ctx, const st_finding *violation)
{
    st_report(ctx, ST_FINDING(.rule = violation->rule, .kind = violation->kind,
                              .severity = violation->severity ? violation->severity : ST_BUG,
                              .title = violation->title, .description = violation->description,
                              .metadata = violation->metadata, .cooldown_us = ST_ONCE,
                              .context_messages = CONTEXT_MESSAGES));
}

static void on_tick(st_ctx *ctx)
{
    const struct options *options = ctx->options;
    struct agent *agent = ctx->agent;
    if (++agent->ticks % options->every_ticks == 0 && st_violations(ctx, on_violation))
        st_checked(ctx, 1);
}

/* Also checks on close, since a match's final state is usually gone by the next periodic check. */
static void on_close(st_ctx *ctx, const st_close *close)
{
    (void)close;
    struct agent *agent = ctx->agent;
    if (agent->ticks && st_violations(ctx, on_violation))
        st_checked(ctx, 1);
    agent->ticks = 0;
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, "the adapter has no invariants, or no agent played long enough");
}

static const st_option options[] = {
    {"every_ticks", ST_OPTION_INT, offsetof(struct options, every_ticks), "10", 1, 1e9,
     "Ticks between checks of each agent's state"},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "invariant",
        .version = "1",
        .help = "States that the game forbids; the rules are the adapter's",
        .options = options,
        .options_size = sizeof(struct options),
        .agent_size = sizeof(struct agent),
        .on_tick = on_tick,
        .on_close = on_close,
        .on_end = on_end,
    };
    return &plugin;
}
