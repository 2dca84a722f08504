/* The summary for a person. Long lists are cut, and the JSON has them whole. */
#include "base/text.h"
#include "cmd/introspect/formats.h"
#include "report/summary.h"

#include <math.h>

enum { EDGES_SHOWN = 12, CYCLES_SHOWN = 8, AGENTS_SHOWN = 25, NAMES_SHOWN = 8, NAME_BYTES = 40 };

static int width_of(const char *name)
{
    struct buffer shown = {0};
    size_t size = strlen(name);
    text_add_printable(&shown, name, utf8_cut(name, size, NAME_BYTES));
    int width = size > NAME_BYTES;
    for (size_t i = 0; i < shown.size; i++)
        width += (shown.data[i] & 0xC0) != 0x80;
    buffer_free(&shown);
    return width;
}

static int widen(int width, const char *name)
{
    return width_of(name) > width ? width_of(name) : width;
}

static void add_name(struct console *console, const char *before, const char *name, int width)
{
    console_add(console, STYLE_PLAIN, "%s", before);
    console_add_cut(console, STYLE_PLAIN, name, strlen(name), NAME_BYTES);
    console_add(console, STYLE_PLAIN, "%*s", widen(width, name) - width_of(name), "");
}

static void add_names(struct console *console, const char *const *names, uint64_t count,
                      const char *between)
{
    for (uint64_t i = 0; i < count && i < NAMES_SHOWN; i++)
        add_name(console, i ? between : "", names[i], 0);
    if (count > NAMES_SHOWN)
        console_add(console, STYLE_PLAIN, "%s%s more", between,
                    count_text(count - NAMES_SHOWN).text);
}

static void end_section(struct console *console, uint64_t count, uint64_t shown)
{
    if (count > shown)
        console_line(console, STYLE_DIM, "  …and %s more; see --json",
                     count_text(count - shown).text);
    console_end_line(console);
}

static void print_heading(struct console *console, const struct introspection *found)
{
    const struct log *log = found->log;
    const st_graph *graph = found->is.graph;
    console_add(console, STYLE_BOLD, "%s signal%s among %s agent%s",
                count_text(graph->total_signals).text, plural(graph->total_signals),
                count_text(graph->node_count).text, plural(graph->node_count));
    console_add(console, STYLE_PLAIN, " in %s", log->input.name);
    if (log->reader)
        console_add(console, STYLE_PLAIN, ", %s", log->reader->title);
    if (log->context.spans)
        console_add(console, STYLE_PLAIN, " of %s span%s with %s tool call%s",
                    count_text(log->context.spans).text, plural(log->context.spans),
                    count_text(log->context.tool_calls).text, plural(log->context.tool_calls));
    console_end_line(console);
    console_end_line(console);
}

static void print_health(struct console *console, const struct analyses *is)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    console_line(console, STYLE_BOLD, "%-23s %7s  %-11s %-11s %s", "Health", "value", "healthy",
                 "status", "what to do");
    for (const struct health_metric *metric = is->health; metric < is->health + HEALTH_METRICS;
         metric++) {
        console_add(console, STYLE_PLAIN, "  %-21s ", metric->title);
        if (metric->status == HEALTH_UNKNOWN)
            console_add(console, STYLE_PLAIN, "%7s", "-");
        else if (metric->is_share)
            console_add(console, STYLE_PLAIN, "%6.0f%%", 100 * metric->value);
        else
            console_add(console, STYLE_PLAIN, "%7.*f",
                        metric->value == floor(metric->value) ? 0 : 2, metric->value);
        console_add(console, STYLE_DIM, "  %-11s ", metric->healthy_range);
        console_add(console, styles[metric->status], "%-11s ", health_status_name(metric->status));
        console_line(console, STYLE_PLAIN, "%s",
                     metric->status > HEALTH_HEALTHY ? metric->advice : "");
    }
    console_end_line(console);
}

static void print_edges(struct console *console, const st_graph *graph)
{
    const st_edge *busiest[EDGES_SHOWN + 1];
    size_t count = 0;
    for (const st_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        size_t at = count;
        for (; at > 0 && busiest[at - 1]->count < edge->count; at--)
            busiest[at] = busiest[at - 1];
        busiest[at] = edge;
        count += count < EDGES_SHOWN;
    }
    int from_width = 0, to_width = 0;
    for (size_t i = 0; i < count; i++) {
        from_width = widen(from_width, busiest[i]->from);
        to_width = widen(to_width, busiest[i]->to);
    }
    console_line(console, STYLE_BOLD, "Who talks to whom");
    if (!count)
        console_line(console, STYLE_PLAIN, "  No signal names a receiver.");
    for (size_t i = 0; i < count; i++) {
        add_name(console, "  ", busiest[i]->from, from_width);
        add_name(console, " → ", busiest[i]->to, to_width);
        console_add(console, STYLE_PLAIN, " %7s", count_text(busiest[i]->count).text);
        add_name(console, "  ", busiest[i]->type, 0);
        console_line(console, STYLE_DIM, "%s", busiest[i]->inferred ? "  (inferred)" : "");
    }
    end_section(console, graph->edge_count, count);
}

static void print_groupthink(struct console *console, const st_groupthink *found)
{
    console_line(console, STYLE_BOLD, "Groupthink");
    if (!found->opinions) {
        console_line(console, STYLE_PLAIN,
                     "  not assessable: there is no vote, challenge or doubt. [signals] in the INI "
                     "file maps your own types.");
    } else {
        console_line(console, STYLE_PLAIN, "  %s: %.0f%% of %s opinion%s agree",
                     groupthink_severity_name(found->severity), 100 * found->agreement_rate,
                     count_text(found->opinions).text, plural(found->opinions));
        console_add(console, STYLE_PLAIN, "  Never dissented: %s",
                    found->conformist_count ? "" : "nobody");
        add_names(console, found->conformists, found->conformist_count, ", ");
        console_end_line(console);
    }
    if (found->severity != ST_GROUPTHINK_NONE)
        console_line(console, STYLE_PLAIN, "  %s", st_groupthink_advice(found->severity));
    console_end_line(console);
}

static void print_cycle(struct console *console, const st_cycle *cycle)
{
    console_add(console, cycle->flags & ST_CYCLE_STALLED ? STYLE_RED : STYLE_PLAIN, "  %-10s",
                cycle->flags & ST_CYCLE_STALLED     ? "stalled"
                : cycle->flags & ST_CYCLE_CONTESTED ? "contested"
                                                    : "dialogue");
    add_names(console, cycle->agents, cycle->length, " → ");
    if (cycle->agents[0] != cycle->agents[cycle->length - 1])
        add_name(console, " → ", cycle->agents[0], 0);
    console_line(console, STYLE_DIM, "  %s lap%s%s", count_text(cycle->laps).text,
                 plural(cycle->laps), cycle->flags & ST_CYCLE_INFERRED ? " (inferred)" : "");
}

static void print_cycles(struct console *console, const struct analyses *is)
{
    const st_deadlock *found = is->deadlock;
    uint64_t shown = 0;
    console_line(console, STYLE_BOLD, "Loops");
    for (uint64_t stalled = 2; stalled-- > 0;)
        for (uint64_t i = 0; i < found->cycle_count && shown < CYCLES_SHOWN; i++)
            if ((found->cycles[i].flags & ST_CYCLE_STALLED) == stalled * ST_CYCLE_STALLED) {
                print_cycle(console, &found->cycles[i]);
                shown++;
            }
    if (!found->cycle_count)
        console_line(console, STYLE_PLAIN, "  %s",
                     found->replies ? "None." : "not assessable: no signal replies to another.");
    else if (!is->stalled_cycles && !is->contested_cycles)
        console_line(console, STYLE_PLAIN, "  None is stalled: taking turns makes cycles too.");
    end_section(console, found->cycle_count + found->cycles_omitted, shown);
}

static void add_usage(struct console *console, const st_usage *usage, const st_usage *total)
{
    if (total->tokens != 0)
        console_add(console, STYLE_PLAIN, " %11s",
                    count_text((uint64_t)fmin(usage->tokens, 1e18)).text);
    if (total->cost != 0)
        console_add(console, STYLE_PLAIN, " %10.4f", usage->cost);
}

static void print_cost(struct console *console, const st_cost *cost)
{
    const st_usage *total = &cost->total_usage;
    uint64_t shown = cost->agent_count < AGENTS_SHOWN ? cost->agent_count : AGENTS_SHOWN;
    int width = (int)strlen("Cost per agent");
    for (uint64_t i = 0; i < shown; i++)
        width = widen(width, cost->agents[i].agent);
    console_line(console, STYLE_BOLD, "%-*s %9s %9s%s%s  sent/received", width + 2,
                 "Cost per agent", "sent", "received", total->tokens != 0 ? "      tokens" : "",
                 total->cost != 0 ? "       cost" : "");
    for (const st_agent_cost *agent = cost->agents; agent < cost->agents + shown; agent++) {
        add_name(console, "  ", agent->agent, width);
        console_add(console, STYLE_PLAIN, " %9s %9s", count_text(agent->sent).text,
                    count_text(agent->received).text);
        add_usage(console, &agent->usage, total);
        console_add(console, STYLE_PLAIN, "  %5.2f  ", agent->amplification);
        console_line(console, STYLE_DIM, "%s", amplification_reading(agent->amplification));
    }
    console_add(console, STYLE_PLAIN, "  %-*s %9s %9s", width, "In all",
                count_text(cost->total_signals).text, count_text(cost->total_received).text);
    add_usage(console, total, total);
    if (total->input_tokens != 0 || total->output_tokens != 0)
        console_add(console, STYLE_DIM, "  %s tokens in, %s out",
                    count_text((uint64_t)fmin(total->input_tokens, 1e18)).text,
                    count_text((uint64_t)fmin(total->output_tokens, 1e18)).text);
    console_end_line(console);
    end_section(console, cost->agent_count, shown);
}

void print_text(const struct introspection *found)
{
    struct console console = console_for(stdout);
    print_heading(&console, found);
    if (found->is.graph->total_signals) {
        print_health(&console, &found->is);
        print_edges(&console, found->is.graph);
        print_groupthink(&console, found->is.groupthink);
        print_cycles(&console, &found->is);
        print_cost(&console, found->is.cost);
    }
    summary_print_groups(&console, &found->outcome.findings);
    summary_print_checks(&console, &found->outcome);
    summary_print_verdict(&console, &found->outcome.verdict);
}
