#include "base/text.h"
#include "cmd/introspect/formats.h"
#include "report/report_json.h"

#include <math.h>
#include <stdlib.h>

enum { PAGE_EDGES = 10000 };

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

static void write_calls(struct json_writer *writer, const struct account *account,
                        const struct account *total)
{
    if (total->usage.input_tokens != 0)
        json_number(writer, "cachedTokens", account->cached_tokens);
    if (total->model_calls)
        json_count(writer, "modelCalls", account->model_calls);
    if (total->tool_calls)
        json_count(writer, "toolCalls", account->tool_calls);
}

static void write_log(struct json_writer *writer, const struct introspection *found)
{
    const struct log_facts *log = &found->log;
    const st_deadlock *flaws = found->is.deadlock;
    json_begin_object(writer, "log");
    json_text(writer, "reader", log->reader);
    json_count(writer, "records", log->records);
    json_count(writer, "skipped", log->skipped);
    json_bool(writer, "cutShort", log->is_cut_short);
    json_count(writer, "duplicateIds", flaws->duplicate_ids);
    json_count(writer, "unknownReplies", flaws->unknown_replies);
    json_count(writer, "circularReplies", flaws->circular_replies);
    json_count(writer, "emptyRuns", log->empty_runs);
    if (log->spans)
        json_count(writer, "spans", log->spans);
    json_count(writer, "toolCalls", found->agents->total.tool_calls);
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
    }
    json_end_array(writer);
    if (found->cycles_omitted)
        json_count(writer, "cyclesOmitted", found->cycles_omitted);
    json_texts(writer, "stuckAgents", found->stuck_agents, found->stuck_count);
    json_end_object(writer);
}

static void write_models(struct json_writer *writer, const struct accounts *models)
{
    json_begin_array(writer, "models");
    for (const struct account *model = models->all; model < models->all + models->count; model++) {
        json_begin_object(writer, NULL);
        json_text(writer, "model", model->name);
        write_usage(writer, &model->usage, &models->total.usage);
        write_calls(writer, model, &models->total);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_cost(struct json_writer *writer, const struct introspection *found)
{
    const st_cost *cost = found->is.cost;
    const struct account *total = &found->agents->total;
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
        write_calls(writer, accounts_find(found->agents, agent->agent), total);
        json_end_object(writer);
    }
    json_end_array(writer);
    json_count(writer, "totalSignals", cost->total_signals);
    json_text(writer, "mostActive", cost->agent_count ? cost->agents[0].agent : NULL);
    json_text(writer, "leastActive",
              cost->agent_count ? cost->agents[cost->agent_count - 1].agent : NULL);
    write_usage(writer, &cost->total_usage, &cost->total_usage);
    write_calls(writer, total, total);
    if (found->models->count)
        write_models(writer, found->models);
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

/* A page gets the busiest edges, and a timeline. */
static void write_for_page(struct json_writer *writer, const struct introspection *found)
{
    struct buffer edges = {0}, timeline = {0};
    st_graph busiest = *found->is.graph;
    buffer_add(&edges, busiest.edges, busiest.edge_count * sizeof(st_edge));
    qsort(edges.data, busiest.edge_count, sizeof(st_edge), busier_first);
    busiest.edges = (const st_edge *)edges.data;
    busiest.edge_count = busiest.edge_count < PAGE_EDGES ? busiest.edge_count : PAGE_EDGES;
    json_count(writer, "edgesOmitted", found->is.graph->edge_count - busiest.edge_count);
    write_graph(writer, &busiest);
    json_count(writer, "turns", found->turns);
    buffer_printf(&timeline, "[%s]", or_empty(found->timeline));
    json_verbatim(writer, "timeline", timeline.data);
    buffer_free(&edges);
    buffer_free(&timeline);
}

void write_run(struct buffer *out, const struct introspection *found, bool is_for_page)
{
    struct json_writer *writer =
        &(struct json_writer){.out = out, .indented_depth = is_for_page ? 0 : 3};
    json_begin_object(writer, NULL);
    json_int(writer, "format", INTROSPECTION_FORMAT);
    json_text(writer, "source", found->log.name);
    report_json_verdict(writer, &found->outcome.verdict);
    write_log(writer, found);
    json_count(writer, "eventCount", found->is.graph->total_signals);
    if (is_for_page)
        write_for_page(writer, found);
    else
        write_graph(writer, found->is.graph);
    write_groupthink(writer, found->is.groupthink);
    write_deadlock(writer, found->is.deadlock);
    write_cost(writer, found);
    write_health(writer, &found->is);
    writer->indented_depth -= !is_for_page;
    report_json_detectors(writer, &found->outcome);
    report_json_findings(writer, &found->outcome.findings, is_for_page);
    json_end_object(writer);
}

/* The only run is the same as the totals, and a page does not need it twice. */
static void write_all(struct buffer *out, const struct introspection *found, bool is_for_page)
{
    struct buffer totals = {0};
    write_run(&totals, found, is_for_page);
    buffer_add(out, totals.data, totals.size - strlen(is_for_page ? "}" : "\n}"));
    buffer_add_text(out, ",\n  \"runs\": [");
    for (size_t i = 0; i < found->run_count; i++) {
        buffer_add_text(out, i ? ", " : "");
        buffer_add_text(out, found->runs[i].json);
    }
    if (!found->runs && !is_for_page && found->is.graph->total_signals)
        buffer_add(out, totals.data, totals.size);
    buffer_add_text(out, "]\n}\n");
    buffer_free(&totals);
}

void print_json(const struct introspection *found)
{
    struct buffer json = {0};
    write_all(&json, found, false);
    fwrite(json.data, 1, json.size, stdout);
    buffer_free(&json);
}

void print_html(const struct introspection *found)
{
    struct buffer json = {0}, page = {0};
    write_all(&json, found, true);
    found->formats->add_signals_page(&page, &json);
    fwrite(page.data, 1, page.size, stdout);
    buffer_free(&json);
    buffer_free(&page);
}
