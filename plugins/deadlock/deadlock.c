/* Detects agents that answer each other in circles. */
#include <introspect.h>

enum { AGENTS_NAMED = 8 };

static const char *route_of(st_ctx *ctx, const st_cycle *cycle)
{
    uint32_t count = cycle->length - (cycle->agents[0] == cycle->agents[cycle->length - 1]);
    const char *route = "";
    for (uint32_t i = 0; i < count && i < AGENTS_NAMED; i++)
        route = st_format(ctx, "%s%.80s → ", route, cycle->agents[i]);
    return st_format(ctx, "%s%s%.80s", route, count > AGENTS_NAMED ? "… → " : "", cycle->agents[0]);
}

static void report(st_ctx *ctx, const st_cycle *cycle, const char *rule, const char *remark)
{
    st_finding *finding = ST_FINDING(.rule = rule, .cooldown_us = ST_ONCE,
                                     .key = st_format(ctx, "%llx", (unsigned long long)cycle->key));
    if (st_is_cooling_down(ctx, finding))
        return;
    finding->description = st_format(ctx, "%s, %u lap%s. %s", route_of(ctx, cycle), cycle->laps,
                                     cycle->laps == 1 ? "" : "s", remark);
    finding->metadata =
        ST_FIELDS(ctx, {"agents", st_array_of_names(ctx, cycle->agents, cycle->length)},
                  {"signalTypes", st_array_of_names(ctx, cycle->types, cycle->length)},
                  {"laps", st_int(ctx, cycle->laps)},
                  {"inferred", st_bool(ctx, cycle->flags & ST_CYCLE_INFERRED)});
    st_report(ctx, finding);
}

/* Later signals cannot undo a loop, so it is reported as soon as it is seen. */
static void on_analysis(st_ctx *ctx, bool last)
{
    (void)last;
    const st_deadlock *found = st_deadlock_of(ctx);
    if (!found->replies) {
        if (last)
            st_not_checked(ctx, "no signal replies to another");
        return;
    }
    st_checked(ctx, 1);
    for (uint64_t i = 0; i < found->cycle_count; i++) {
        const st_cycle *cycle = &found->cycles[i];
        void *mark = st_scratch_mark(ctx);
        if (cycle->flags & ST_CYCLE_STALLED)
            report(ctx, cycle, "stalled_loop",
                   "It goes nowhere: cap the rounds, add a synthesizer, or slow or limit the "
                   "challengers.");
        if (cycle->flags & ST_CYCLE_CONTESTED)
            report(
                ctx, cycle, "reply_cycle",
                "A challenge or doubt came round to its start: check that the rounds are capped.");
        st_scratch_rewind(ctx, mark);
    }
}

static const st_rule rules[] = {
    {"reply_cycle", "An argument goes in a circle", ST_WARNING, 0},
    {"stalled_loop", "Agents are stuck in a loop", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "deadlock",
        .version = "1",
        .help = "Agents that answer each other in circles",
        .rules = rules,
        .on_analysis = on_analysis,
    };
    return &plugin;
}
