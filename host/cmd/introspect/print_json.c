#include "cmd/introspect/formats.h"
#include "report/report_json.h"

#include <math.h>
#include <stdlib.h>

enum { FLUSH_BYTES = 64 * 1024, PAGE_EDGES = 10000 };

/* JSON for a page is not indented, and stays in its buffer. */
static void flush(struct json_writer *writer, size_t least)
{
    if (!writer->indented_depth || writer->out->size < least)
        return;
    fwrite(writer->out->data, 1, writer->out->size, stdout);
    buffer_truncate(writer->out, 0);
}

static void write_ratio(struct json_writer *writer, const char *key, double ratio)
{
    if (isfinite(ratio))
        json_number(writer, key, ratio);
    else
        json_text(writer, key, "Infinity");
}

static void write_usage(struct json_writer *writer, const st_usage *usage, const st_usage *total)
{
    if (total->tokens != 0)
        json_number(writer, "tokens", usage->tokens);
    if (total->input_tokens != 0 || total->output_tokens != 0) {
        json_number(writer, "inputTokens", usage->input_tokens);
        json_number(writer, "outputTokens", usage->output_tokens);
    }
    if (total->cost != 0)
        json_number(writer, "cost", usage->cost);
}

static void write_log(struct json_writer *writer, const struct log *log, const st_deadlock *flaws)
{
    json_begin_object(writer, "log");
    json_text(writer, "reader", log->reader ? log->reader->name : NULL);
    json_count(writer, "records", log->records);
    json_count(writer, "skipped", log->skipped);
    json_bool(writer, "cutShort", log->cut_line);
    json_count(writer, "duplicateIds", flaws->duplicate_ids);
    json_count(writer, "unknownReplies", flaws->unknown_replies);
    json_count(writer, "circularReplies", flaws->circular_replies);
    if (log->context.spans) {
        json_count(writer, "spans", log->context.spans);
        json_count(writer, "toolCalls", log->context.tool_calls);
    }
    json_end_object(writer);
}

static int busier_first(const void *a, const void *b)
{
    uint64_t first = ((const st_edge *)a)->count, second = ((const st_edge *)b)->count;
    return (first < second) - (first > second);
}

static void write_graph(struct json_writer *writer, const st_graph *graph)
{
    json_begin_object(writer, "graph");
    json_texts(writer, "nodes", graph->nodes, graph->node_count);
    json_begin_array(writer, "edges");
    for (const st_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        json_begin_object(writer, NULL);
        json_text(writer, "from", edge->from);
        json_text(writer, "to", edge->to);
        json_text(writer, "signalType", edge->type);
        json_count(writer, "count", edge->count);
        if (edge->inferred)
            json_bool(writer, "inferred", true);
        json_end_object(writer);
        flush(writer, FLUSH_BYTES);
    }
    json_end_array(writer);
    json_count(writer, "totalSignals", graph->total_signals);
    json_end_object(writer);
}

static void write_groupthink(struct json_writer *writer, const st_groupthink *found)
{
    json_begin_object(writer, "groupThink");
    json_bool(writer, "detected", found->severity != ST_GROUPTHINK_NONE);
    json_text(writer, "severity", groupthink_severity_name(found->severity));
    json_number(writer, "agreementRate", found->agreement_rate);
    json_texts(writer, "conformists", found->conformists, found->conformist_count);
    json_texts(writer, "challengers", found->challengers, found->challenger_count);
    json_end_object(writer);
}

static void write_deadlock(struct json_writer *writer, const st_deadlock *found)
{
    json_begin_object(writer, "deadlock");
    json_bool(writer, "detected", found->cycle_count);
    json_begin_array(writer, "cycles");
    for (const st_cycle *cycle = found->cycles; cycle < found->cycles + found->cycle_count;
         cycle++) {
        json_begin_object(writer, NULL);
        json_texts(writer, "agents", cycle->agents, cycle->length);
        json_texts(writer, "signalTypes", cycle->types, cycle->length);
        json_count(writer, "length", cycle->length);
        json_count(writer, "laps", cycle->laps);
        json_bool(writer, "stalled", cycle->flags & ST_CYCLE_STALLED);
        if (cycle->flags & ST_CYCLE_INFERRED)
            json_bool(writer, "inferred", true);
        json_end_object(writer);
        flush(writer, FLUSH_BYTES);
    }
    json_end_array(writer);
    if (found->cycles_omitted)
        json_count(writer, "cyclesOmitted", found->cycles_omitted);
    json_texts(writer, "stuckAgents", found->stuck_agents, found->stuck_count);
    json_end_object(writer);
}

static void write_cost(struct json_writer *writer, const st_cost *cost)
{
    json_begin_object(writer, "cost");
    json_begin_array(writer, "agents");
    for (const st_agent_cost *agent = cost->agents; agent < cost->agents + cost->agent_count;
         agent++) {
        json_begin_object(writer, NULL);
        json_text(writer, "agentId", agent->agent);
        json_count(writer, "signalsSent", agent->sent);
        json_count(writer, "signalsReceived", agent->received);
        write_ratio(writer, "amplification", agent->amplification);
        write_usage(writer, &agent->usage, &cost->total_usage);
        json_end_object(writer);
        flush(writer, FLUSH_BYTES);
    }
    json_end_array(writer);
    json_count(writer, "totalSignals", cost->total_signals);
    json_text(writer, "mostActive", cost->agent_count ? cost->agents[0].agent : NULL);
    json_text(writer, "leastActive",
              cost->agent_count ? cost->agents[cost->agent_count - 1].agent : NULL);
    write_usage(writer, &cost->total_usage, &cost->total_usage);
    json_end_object(writer);
}

static void write_health(struct json_writer *writer, const struct analyses *is)
{
    json_begin_object(writer, "health");
    int depth = writer->indented_depth;
    writer->indented_depth -= depth > 0;
    for (const struct health_metric *metric = is->health; metric < is->health + HEALTH_METRICS;
         metric++) {
        json_begin_object(writer, metric->key);
        json_number(writer, "value", metric->value);
        json_text(writer, "status", health_status_name(metric->status));
        json_text(writer, "advice", metric->advice);
        if (!depth) {
            json_text(writer, "title", metric->title);
            json_text(writer, "healthyRange", metric->healthy_range);
            json_bool(writer, "isShare", metric->is_share);
        }
        json_end_object(writer);
    }
    writer->indented_depth = depth;
    json_number(writer, "dissentRatio", 1 - is->groupthink->agreement_rate);
    write_ratio(writer, "totalAmplification", is->total_amplification);
    json_text(writer, "dominantAgent", is->dominant_agent);
    json_end_object(writer);
}

static void write_all(struct json_writer *writer, const struct introspection *found,
                      const st_graph *graph)
{
    bool is_for_page = !writer->indented_depth;
    json_int(writer, "format", INTROSPECTION_FORMAT);
    report_json_verdict(writer, &found->outcome.verdict);
    write_log(writer, found->log, found->is.deadlock);
    json_count(writer, "eventCount", graph->total_signals);
    write_graph(writer, graph);
    write_groupthink(writer, found->is.groupthink);
    write_deadlock(writer, found->is.deadlock);
    write_cost(writer, found->is.cost);
    write_health(writer, &found->is);
    writer->indented_depth -= !is_for_page;
    report_json_detectors(writer, &found->outcome);
    report_json_findings(writer, &found->outcome.findings, is_for_page);
}

void print_json(const struct introspection *found)
{
    struct buffer out = {0};
    struct json_writer writer = {.out = &out, .indented_depth = 3};
    json_begin_object(&writer, NULL);
    write_all(&writer, found, found->is.graph);
    json_end_object(&writer);
    buffer_add_char(&out, '\n');
    flush(&writer, 0);
    buffer_free(&out);
}

void print_html(const struct introspection *found)
{
    struct buffer json = {0}, edges = {0}, page = {0};
    struct json_writer writer = {.out = &json};
    st_graph busiest = *found->is.graph;
    buffer_add(&edges, busiest.edges, busiest.edge_count * sizeof(st_edge));
    qsort(edges.data, busiest.edge_count, sizeof(st_edge), busier_first);
    busiest.edges = (const st_edge *)edges.data;
    busiest.edge_count = busiest.edge_count < PAGE_EDGES ? busiest.edge_count : PAGE_EDGES;
    json_begin_object(&writer, NULL);
    json_text(&writer, "source", found->log->input.name);
    json_count(&writer, "edgesOmitted", found->is.graph->edge_count - busiest.edge_count);
    write_all(&writer, found, &busiest);
    json_end_object(&writer);
    found->formats->add_signals_page(&page, &json);
    fwrite(page.data, 1, page.size, stdout);
    buffer_free(&json);
    buffer_free(&edges);
    buffer_free(&page);
}
