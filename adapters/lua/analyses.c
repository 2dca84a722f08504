#include "analyses.h"

static const st_value *count_of(st_ctx *ctx, uint64_t count)
{
    return st_int(ctx, (int64_t)count);
}

static const st_value *list_of(st_ctx *ctx, uint64_t count,
                               const st_value *(*item_at)(st_ctx *, uint64_t))
{
    const st_value **items = st_scratch(ctx, count * sizeof(const st_value *));
    for (uint64_t i = 0; i < count; i++)
        items[i] = item_at(ctx, i);
    return st_array(ctx, items, count);
}

static const st_value *edge_at(st_ctx *ctx, uint64_t index)
{
    const st_edge *edge = &st_graph_of(ctx)->edges[index];
    return ST_FIELDS(ctx, {"from", st_text(ctx, edge->from)}, {"to", st_text(ctx, edge->to)},
                     {"signalType", st_text(ctx, edge->type)}, {"count", st_int(ctx, edge->count)},
                     {"inferred", st_bool(ctx, edge->inferred)});
}

static const st_value *graph_value(st_ctx *ctx)
{
    const st_graph *graph = st_graph_of(ctx);
    return ST_FIELDS(ctx, {"nodes", st_array_of_names(ctx, graph->nodes, graph->node_count)},
                     {"edges", list_of(ctx, graph->edge_count, edge_at)},
                     {"totalSignals", count_of(ctx, graph->total_signals)});
}

static const st_value *groupthink_value(st_ctx *ctx)
{
    static const char *const severities[] = {"none", "mild", "severe"};
    const st_groupthink *found = st_groupthink_of(ctx);
    return ST_FIELDS(
        ctx, {"detected", st_bool(ctx, found->severity != ST_GROUPTHINK_NONE)},
        {"severity", st_text(ctx, severities[found->severity])},
        {"opinions", count_of(ctx, found->opinions)},
        {"agreementRate", st_number(ctx, found->agreement_rate)},
        {"conformists", st_array_of_names(ctx, found->conformists, found->conformist_count)},
        {"challengers", st_array_of_names(ctx, found->challengers, found->challenger_count)});
}

static const st_value *cycle_at(st_ctx *ctx, uint64_t index)
{
    const st_cycle *cycle = &st_deadlock_of(ctx)->cycles[index];
    return ST_FIELDS(ctx, {"agents", st_array_of_names(ctx, cycle->agents, cycle->length)},
                     {"signalTypes", st_array_of_names(ctx, cycle->types, cycle->length)},
                     {"length", st_int(ctx, cycle->length)}, {"laps", st_int(ctx, cycle->laps)},
                     {"stalled", st_bool(ctx, cycle->flags & ST_CYCLE_STALLED)},
                     {"contested", st_bool(ctx, cycle->flags & ST_CYCLE_CONTESTED)},
                     {"inferred", st_bool(ctx, cycle->flags & ST_CYCLE_INFERRED)});
}

static const st_value *deadlock_value(st_ctx *ctx)
{
    const st_deadlock *found = st_deadlock_of(ctx);
    return ST_FIELDS(
        ctx, {"detected", st_bool(ctx, found->cycle_count)},
        {"cycles", list_of(ctx, found->cycle_count, cycle_at)},
        {"cyclesOmitted", count_of(ctx, found->cycles_omitted)},
        {"stuckAgents", st_array_of_names(ctx, found->stuck_agents, found->stuck_count)},
        {"replies", count_of(ctx, found->replies)},
        {"duplicateIds", count_of(ctx, found->duplicate_ids)},
        {"unknownReplies", count_of(ctx, found->unknown_replies)},
        {"circularReplies", count_of(ctx, found->circular_replies)});
}

static const st_value *agent_at(st_ctx *ctx, uint64_t index)
{
    const st_agent_cost *agent = &st_cost_of(ctx)->agents[index];
    return ST_FIELDS(
        ctx, {"agentId", st_text(ctx, agent->agent)}, {"signalsSent", count_of(ctx, agent->sent)},
        {"signalsReceived", count_of(ctx, agent->received)},
        {"amplification", st_number(ctx, agent->amplification)}, USAGE_FIELDS(ctx, agent->usage));
}

static const st_value *cost_value(st_ctx *ctx)
{
    const st_cost *cost = st_cost_of(ctx);
    uint64_t count = cost->agent_count;
    return ST_FIELDS(ctx, {"agents", list_of(ctx, count, agent_at)},
                     {"totalSignals", count_of(ctx, cost->total_signals)},
                     {"totalReceived", count_of(ctx, cost->total_received)},
                     {"inferredSignals", count_of(ctx, cost->inferred_signals)},
                     {"mostActive", count ? st_text(ctx, cost->agents[0].agent) : NULL},
                     {"leastActive", count ? st_text(ctx, cost->agents[count - 1].agent) : NULL},
                     USAGE_FIELDS(ctx, cost->total_usage));
}

const st_value *analysis_value(st_ctx *ctx, int which)
{
    return which == ST_ANALYSIS_GRAPH        ? graph_value(ctx)
           : which == ST_ANALYSIS_GROUPTHINK ? groupthink_value(ctx)
           : which == ST_ANALYSIS_DEADLOCK   ? deadlock_value(ctx)
                                             : cost_value(ctx);
}
