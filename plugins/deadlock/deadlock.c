/* Detects agents that make no progress, or that answer each other in circles. */
#include "turns.h"

enum { AGENTS_NAMED = 8 };

static const char *route_of(st_ctx *ctx, const st_cycle *cycle)
{
    uint32_t count = cycle->length - (cycle->agents[0] == cycle->agents[cycle->length - 1]);
    const char *route = "";
    for (uint32_t i = 0; i < count && i < AGENTS_NAMED; i++)
        route = st_format(ctx, "%s%.80s → ", route, cycle->agents[i]);
    return st_format(ctx, "%s%s%.80s", route, count > AGENTS_NAMED ? "… → " : "", cycle->agents[0]);
}

#define ADVICE "Cap the rounds, add a synthesizer, or slow or limit the challengers."

static const char *kind_of(st_ctx *ctx, const struct loop *loop)
{
    static const char *const forms[] = {[LOOP_OF_CALLS] = "calls",
                                        [LOOP_OF_HANDOFFS] = "trades handoffs with",
                                        [LOOP_OF_BLANKS] = "trades blank messages with",
                                        [LOOP_OF_ONE_SIDE] = "repeats itself to",
                                        [LOOP_OF_ALL] = "trades the same messages with",
                                        [LOOP_OF_DISSENT] = "goes in circles with"};
    return *loop->other ? st_format(ctx, "%s %s %s", loop->name, forms[loop->kind], loop->other)
                        : st_format(ctx, "%s repeats itself", loop->name);
}

static const st_value *agents_of(st_ctx *ctx, const struct loop *loop)
{
    const char *names[TURNS_QUOTED];
    uint32_t count = 0;
    for (uint32_t i = 0; i < loop->count && i < TURNS_QUOTED; i++) {
        uint32_t known = 0;
        while (known < count && strcmp(names[known], loop->quoted[i].name) != 0)
            known++;
        if (known == count)
            names[count++] = loop->quoted[i].name;
    }
    return st_array_of_names(ctx, names, count);
}

static void report_loop(st_ctx *ctx, const struct loop *loop)
{
    const char *kind = kind_of(ctx, loop), *type = loop->kind == LOOP_OF_CALLS      ? "tool call"
                                                   : loop->kind == LOOP_OF_HANDOFFS ? "handoff"
                                                                                    : "message";
    const st_member more[] = {
        {"agents", agents_of(ctx, loop)},
        {"signalTypes", st_array_of_names(ctx, &type, 1)},
        {"laps", st_int(ctx, loop->times)},
        {"inferred", st_bool(ctx, loop->is_inferred)},
        {"tool", loop->kind == LOOP_OF_CALLS ? st_text(ctx, loop->other) : NULL}};
    st_report(
        ctx,
        ST_FINDING(.rule = "stalled_loop", .kind = kind, .former_kind = "", .cooldown_us = ST_ONCE,
                   .key = st_format(ctx, "turn %llu", (unsigned long long)loop->first),
                   .description = st_format(ctx, "%s %u times, %s.%s", kind, loop->times,
                                            loop->kind == LOOP_OF_CALLS
                                                ? "with the same arguments and the same result"
                                                : "with no progress in between",
                                            loop_cost(ctx, loop)),
                   .metadata = loop_evidence(ctx, loop, more, sizeof more / sizeof *more)));
}

/* What agents say around a repeated call is part of that loop. */
static bool is_around_calls(const struct turns *turns, const struct loop *loop)
{
    for (const struct loop *other = turns->loops;
         loop->kind != LOOP_OF_CALLS && other < turns->loops + turns->loop_count; other++)
        if (other->kind == LOOP_OF_CALLS && other->first <= loop->last &&
            loop->first <= other->last)
            return true;
    return false;
}

/* Takes the last laps of a stalled cycle for evidence, if they are still kept. */
static struct loop laps_of(struct turns *turns, const st_cycle *cycle, struct turn *last)
{
    struct loop loop = {.kind = LOOP_OF_DISSENT};
    struct turn *first = last;
    for (uint64_t left = (uint64_t)cycle->laps *
                         (cycle->length - (cycle->agents[0] == cycle->agents[cycle->length - 1]));
         first && left && turn_at(turns, first->parent); left--)
        first = turn_at(turns, first->parent);
    if (first) {
        loop.tokens_at_first = first->tokens;
        loop_add_chain(turns, &loop, first->number, last);
    }
    return loop;
}

/* A ring has the same name wherever it starts. */
static const char *name_of_ring(st_ctx *ctx, const st_cycle *cycle)
{
    uint32_t count = cycle->length - (cycle->agents[0] == cycle->agents[cycle->length - 1]),
             least = 0;
    const char **turned = st_scratch(ctx, count * sizeof(const char *));
    for (uint32_t i = 0; i < count; i++)
        least = strcmp(cycle->agents[i], cycle->agents[least]) < 0 ? i : least;
    for (uint32_t i = 0; i < count; i++)
        turned[i] = cycle->agents[(least + i) % count];
    return route_of(ctx, &(st_cycle){turned, .length = count});
}

static void report_cycle(st_ctx *ctx, const st_cycle *cycle, bool is_stalled, struct turn *last)
{
    st_finding *finding =
        ST_FINDING(.rule = is_stalled ? "stalled_loop" : "reply_cycle", .cooldown_us = ST_ONCE,
                   .key = st_format(ctx, "%llx", (unsigned long long)cycle->key));
    if (st_is_cooling_down(ctx, finding))
        return;
    struct loop laps = laps_of(ctx->swarm, cycle, last);
    const st_member members[] = {
        {"agents", st_array_of_names(ctx, cycle->agents, cycle->length)},
        {"signalTypes", st_array_of_names(ctx, cycle->types, cycle->length)},
        {"laps", st_int(ctx, cycle->laps)},
        {"inferred", st_bool(ctx, cycle->flags & ST_CYCLE_INFERRED)}};
    size_t count = sizeof members / sizeof *members;
    finding->kind = is_stalled ? name_of_ring(ctx, cycle) : NULL;
    finding->former_kind = is_stalled ? "" : NULL;
    finding->description = st_format(
        ctx, "%s, %u lap%s. %s%s", route_of(ctx, cycle), cycle->laps, cycle->laps == 1 ? "" : "s",
        is_stalled
            ? "It goes nowhere. " ADVICE
            : "A challenge or doubt came round to its start: check that the rounds are capped.",
        loop_cost(ctx, &laps));
    finding->metadata =
        last ? loop_evidence(ctx, &laps, members, count) : st_object(ctx, members, count);
    st_report(ctx, finding);
}

/* A cycle that is stalled by its content alone is no loop if tools made progress meanwhile. */
static void judge_cycle(st_ctx *ctx, const st_cycle *cycle, uint64_t stalled_at)
{
    struct turns *turns = ctx->swarm;
    struct turn *last = turns->signals - stalled_at < TURNS_KEPT
                            ? turn_at(turns, turns->of_signal[stalled_at % TURNS_KEPT])
                            : NULL;
    if (cycle->flags & ST_CYCLE_STALLED &&
        (last ? !last->loop : !turns->loop_count || cycle->flags & ST_CYCLE_ONLY_DISSENT) &&
        (cycle->flags & ST_CYCLE_ONLY_DISSENT || !turns->tool_calls))
        report_cycle(ctx, cycle, true, last);
    if (cycle->flags & ST_CYCLE_CONTESTED)
        report_cycle(ctx, cycle, false, NULL);
}

/* Later signals cannot undo a loop, so it is reported as soon as it is seen. */
static void on_analysis(st_ctx *ctx, bool last)
{
    const struct turns *turns = ctx->swarm;
    const st_deadlock *found = st_deadlock_of(ctx);
    if (!found->replies && !turns->tool_calls && !turns->worded) {
        if (last)
            st_not_checked(ctx, "no signal replies to another, and no tool was called");
        return;
    }
    st_checked(ctx, 1);
    for (uint64_t i = 0; i < turns->loop_count + found->cycle_count; i++) {
        void *mark = st_scratch_mark(ctx);
        if (i >= turns->loop_count)
            judge_cycle(ctx, &found->cycles[i - turns->loop_count],
                        found->stalled_at[i - turns->loop_count]);
        else if (!is_around_calls(turns, &turns->loops[i]))
            report_loop(ctx, &turns->loops[i]);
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
        .help = "Agents that repeat themselves, or answer each other in circles",
        .swarm_size = sizeof(struct turns),
        .on_signal = watch_signal,
        .on_call = watch_call,
        .rules = rules,
        .on_analysis = on_analysis,
    };
    return &plugin;
}
