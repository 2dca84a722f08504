/* The graph, groupthink and cost analyses, each computed from the running counts. */
#include "store.h"

#include <math.h>
#include <stdlib.h>

const st_graph *st_introspect_graph(st_introspect *introspect)
{
    if (introspect->cached[ST_ANALYSIS_GRAPH].fresh)
        return &introspect->graph;
    const char **nodes = sti_result_block(introspect, ST_ANALYSIS_GRAPH, 0, introspect->node_count,
                                          sizeof(const char *));
    st_edge *edges =
        sti_result_block(introspect, ST_ANALYSIS_GRAPH, 1, introspect->links.count, sizeof *edges);
    if (!nodes || !edges)
        return NULL;
    for (uint32_t i = 0; i < introspect->agents.count; i++) {
        const struct agent *agent = table_at(&introspect->agents, i);
        if (agent->node_rank)
            nodes[agent->node_rank - 1] = agent->name.text;
    }
    for (uint32_t i = 0; i < introspect->links.count; i++) {
        const struct link *link = table_at(&introspect->links, i);
        edges[i] = (st_edge){name_at(&introspect->agents, link->from),
                             name_at(&introspect->agents, link->to),
                             name_at(&introspect->types, link->type), link->count, link->inferred};
    }
    introspect->graph = (st_graph){
        sizeof(st_graph),       introspect->records.count, nodes, introspect->node_count, edges,
        introspect->links.count};
    introspect->cached[ST_ANALYSIS_GRAPH].fresh = true;
    return &introspect->graph;
}

/* Orders agents by their first signal sent. Agents that only receive come last. */
static int by_appearance(const void *a, const void *b)
{
    const struct agent *first = *(const struct agent *const *)a;
    const struct agent *second = *(const struct agent *const *)b;
    if (first->source_rank != second->source_rank)
        return first->source_rank - 1 < second->source_rank - 1 ? -1 : 1;
    return (first->node_rank > second->node_rank) - (first->node_rank < second->node_rank);
}

static int by_most_sent(const void *a, const void *b)
{
    uint64_t first = (*(const struct agent *const *)a)->sent;
    uint64_t second = (*(const struct agent *const *)b)->sent;
    return first != second ? (first > second ? -1 : 1) : by_appearance(a, b);
}

static const struct agent **sorted_nodes(st_introspect *introspect, int analysis,
                                         int (*order)(const void *, const void *))
{
    const struct agent **nodes = sti_result_block(introspect, analysis, 0, introspect->node_count,
                                                  sizeof(const struct agent *));
    size_t count = 0;
    for (uint32_t i = 0; nodes && i < introspect->agents.count; i++) {
        const struct agent *agent = table_at(&introspect->agents, i);
        if (agent->node_rank)
            nodes[count++] = agent;
    }
    if (nodes)
        qsort(nodes, count, sizeof(const struct agent *), order);
    return nodes;
}

const st_groupthink *st_introspect_groupthink(st_introspect *introspect)
{
    st_groupthink *result = &introspect->groupthink;
    if (introspect->cached[ST_ANALYSIS_GROUPTHINK].fresh)
        return result;
    size_t sources = introspect->source_count;
    const struct agent **nodes = sorted_nodes(introspect, ST_ANALYSIS_GROUPTHINK, by_appearance);
    const char **names =
        sti_result_block(introspect, ST_ANALYSIS_GROUPTHINK, 1, 2 * sources, sizeof(const char *));
    if (!nodes || !names)
        return NULL;
    *result = (st_groupthink){.struct_size = sizeof *result,
                              .opinions = introspect->votes + introspect->dissents,
                              .conformists = names,
                              .challengers = names + sources};
    for (size_t i = 0; i < sources; i++)
        names[nodes[i]->dissented ? sources + result->challenger_count++
                                  : result->conformist_count++] = nodes[i]->name.text;
    if (result->opinions)
        result->agreement_rate = (double)introspect->votes / (double)result->opinions;
    if (result->agreement_rate > 0.9 && result->conformist_count >= 2)
        result->severity = ST_GROUPTHINK_SEVERE;
    else if (result->agreement_rate > 0.7 && result->conformist_count >= 1)
        result->severity = ST_GROUPTHINK_MILD;
    introspect->cached[ST_ANALYSIS_GROUPTHINK].fresh = true;
    return result;
}

const st_cost *st_introspect_cost(st_introspect *introspect)
{
    if (introspect->cached[ST_ANALYSIS_COST].fresh)
        return &introspect->cost;
    const struct agent **nodes = sorted_nodes(introspect, ST_ANALYSIS_COST, by_most_sent);
    st_agent_cost *agents =
        sti_result_block(introspect, ST_ANALYSIS_COST, 1, introspect->node_count, sizeof *agents);
    if (!nodes || !agents)
        return NULL;
    for (uint32_t i = 0; i < introspect->node_count; i++) {
        const struct agent *agent = nodes[i];
        double amplification =
            agent->received ? (double)agent->sent / (double)agent->received : (double)INFINITY;
        agents[i] = (st_agent_cost){agent->name.text, agent->sent, agent->received, amplification,
                                    agent->usage};
    }
    introspect->cost = (st_cost){.struct_size = sizeof(st_cost),
                                 .total_signals = introspect->records.count,
                                 .total_received = introspect->received,
                                 .inferred_signals = introspect->inferred_signals,
                                 .agents = agents,
                                 .agent_count = introspect->node_count,
                                 .total_usage = introspect->usage};
    introspect->cached[ST_ANALYSIS_COST].fresh = true;
    return &introspect->cost;
}
