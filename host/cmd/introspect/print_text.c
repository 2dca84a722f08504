/* The summary for a person. Long lists are cut, and the JSON has them whole. */
#include "base/memory.h"
#include "base/text.h"
#include "cmd/introspect/formats.h"
#include "config/options.h"
#include "report/summary.h"

#include <math.h>
#include <stdlib.h>

enum {
    RUNS_SHOWN = 12,
    EDGES_SHOWN = 12,
    CYCLES_SHOWN = 8,
    AGENTS_SHOWN = 25,
    NAMES_SHOWN = 8,
    NAME_BYTES = 40
};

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
    const struct log_facts *log = &found->log;
    uint64_t tool_calls = found->agents->total.tool_calls;
    const st_graph *graph = found->is.graph;
    console_add(console, STYLE_BOLD, "%s signal%s among %s agent%s",
                count_text(graph->total_signals).text, plural(graph->total_signals),
                count_text(graph->node_count).text, plural(graph->node_count));
    if (tool_calls)
        console_add(console, STYLE_PLAIN, ", with %s tool call%s,", count_text(tool_calls).text,
                    plural(tool_calls));
    if (found->run_count > 1)
        console_add(console, STYLE_PLAIN, " over %s runs", count_text(found->run_count).text);
    console_add(console, STYLE_PLAIN, " in %s", log->name);
    if (log->title)
        console_add(console, STYLE_PLAIN, ", %s", log->title);
    if (log->spans)
        console_add(console, STYLE_PLAIN, " of %s span%s", count_text(log->spans).text,
                    plural(log->spans));
    console_end_line(console);
    if (log->empty_runs)
        console_line(console, STYLE_DIM, "In %s more run%s, no agent did anything.",
                     count_text(log->empty_runs).text, plural(log->empty_runs));
    console_end_line(console);
}

static void print_health(struct console *console, const struct analyses *is, bool has_loops)
{
    static const enum style styles[] = {STYLE_DIM, STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    console_line(console, STYLE_BOLD, "%-23s %7s  %-11s %-11s %s", "Health", "value", "healthy",
                 "status", "what to do");
    for (const struct health_metric *metric = is->health; metric < is->health + HEALTH_METRICS;
         metric++) {
        if (!has_loops && strcmp(metric->key, "deadlockCycles") == 0)
            continue;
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
    bool is_stalled = cycle->flags & ST_CYCLE_STALLED;
    console_add(console, is_stalled ? STYLE_RED : STYLE_PLAIN, "  %-10s",
                is_stalled ? "stalled" : "contested");
    add_names(console, cycle->agents, cycle->length, " → ");
    if (cycle->agents[0] != cycle->agents[cycle->length - 1])
        add_name(console, " → ", cycle->agents[0], 0);
    console_line(console, STYLE_DIM, "  %s lap%s%s", count_text(cycle->laps).text,
                 plural(cycle->laps), cycle->flags & ST_CYCLE_INFERRED ? " (inferred)" : "");
}

/* Taking turns makes cycles too, so only arguments are listed. Other loops are findings. */
static uint64_t rank_of(const st_cycle *cycle)
{
    return cycle->flags & ST_CYCLE_ONLY_DISSENT ? 2 : (cycle->flags & ST_CYCLE_CONTESTED) != 0;
}

static uint64_t arguments_in(const st_deadlock *found)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i < found->cycle_count; i++)
        count += rank_of(&found->cycles[i]) > 0;
    return count;
}

static void print_cycles(struct console *console, const st_deadlock *found)
{
    uint64_t shown = 0;
    console_line(console, STYLE_BOLD, "Arguments that go in a circle");
    for (uint64_t rank = 2; rank; rank--)
        for (uint64_t i = 0; i < found->cycle_count && shown < CYCLES_SHOWN; i++)
            if (rank_of(&found->cycles[i]) == rank) {
                print_cycle(console, &found->cycles[i]);
                shown++;
            }
    end_section(console, arguments_in(found), shown);
}

static struct count_text tokens_text(double tokens)
{
    return count_text((uint64_t)fmin(tokens, 1e18));
}

/* A log that has tokens may still lack their cost. */
static void add_cost(struct console *console, double cost, const st_usage *total)
{
    if (total->cost != 0 && cost != 0)
        console_add(console, STYLE_PLAIN, " %10.4f", cost);
    else if (total->cost != 0)
        console_add(console, STYLE_PLAIN, " %10s", "-");
}

static void add_usage(struct console *console, const st_usage *usage, const st_usage *total)
{
    if (total->tokens != 0)
        console_add(console, STYLE_PLAIN, " %11s", tokens_text(usage->tokens).text);
    add_cost(console, usage->cost, total);
}

static void print_cost(struct console *console, const st_cost *cost, bool reads_ratios)
{
    const st_usage *total = &cost->total_usage;
    uint64_t shown = cost->agent_count < AGENTS_SHOWN ? cost->agent_count : AGENTS_SHOWN;
    int width = (int)strlen("Cost per agent");
    for (uint64_t i = 0; i < shown; i++)
        width = widen(width, cost->agents[i].agent);
    console_line(console, STYLE_BOLD, "%-*s %9s %9s%s%s%s", width + 2, "Cost per agent", "sent",
                 "received", total->tokens != 0 ? "      tokens" : "",
                 total->cost != 0 ? "       cost" : "", reads_ratios ? "  sent/received" : "");
    for (const st_agent_cost *agent = cost->agents; agent < cost->agents + shown; agent++) {
        add_name(console, "  ", agent->agent, width);
        console_add(console, STYLE_PLAIN, " %9s %9s", count_text(agent->sent).text,
                    count_text(agent->received).text);
        add_usage(console, &agent->usage, total);
        if (reads_ratios)
            console_add(console, STYLE_PLAIN, "  %5.2f  ", agent->amplification);
        console_line(console, STYLE_DIM, "%s",
                     reads_ratios ? amplification_reading(agent->amplification) : "");
    }
    console_add(console, STYLE_PLAIN, "  %-*s %9s %9s", width, "In all",
                count_text(cost->total_signals).text, count_text(cost->total_received).text);
    add_usage(console, total, total);
    console_end_line(console);
    end_section(console, cost->agent_count, shown);
}

static void print_account(struct console *console, const char *name, int width,
                          const struct account *account, const struct account *total)
{
    add_name(console, "  ", name, width);
    console_add(console, STYLE_PLAIN, " %7s %12s %12s %11s", count_text(account->model_calls).text,
                tokens_text(account->usage.input_tokens).text,
                tokens_text(account->cached_tokens).text,
                tokens_text(account->usage.output_tokens).text);
    add_cost(console, account->usage.cost, &total->usage);
    console_end_line(console);
}

static void print_tokens(struct console *console, const char *title,
                         const struct accounts *accounts)
{
    const struct account *total = &accounts->total;
    size_t shown = accounts->count < AGENTS_SHOWN ? accounts->count : AGENTS_SHOWN;
    int width = (int)strlen(title);
    if (!shown || total->usage.input_tokens + total->usage.output_tokens == 0)
        return;
    for (size_t i = 0; i < shown; i++)
        width = widen(width, accounts->all[i].name);
    console_line(console, STYLE_BOLD, "%-*s %7s %12s %12s %11s%s", width + 2, title, "calls",
                 "input", "of it cached", "output", total->usage.cost != 0 ? "       cost" : "");
    for (size_t i = 0; i < shown; i++)
        print_account(console, accounts->all[i].name, width, &accounts->all[i], total);
    if (accounts->count > 1)
        print_account(console, "In all", width, total, total);
    end_section(console, accounts->count, shown);
}

static int worse_first(const void *a, const void *b)
{
    const struct run_result *first = a, *second = b;
    const double differences[] = {(double)second->severity - first->severity,
                                  second->usage.cost - first->usage.cost,
                                  second->usage.tokens - first->usage.tokens,
                                  (double)second->signals - (double)first->signals,
                                  (double)first->order - (double)second->order};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static void print_runs(struct console *console, const struct introspection *found)
{
    struct buffer copy = {0};
    buffer_add(&copy, found->runs, found->run_count * sizeof *found->runs);
    struct run_result *ranked = (struct run_result *)copy.data;
    const st_usage *total = &found->is.cost->total_usage;
    size_t shown = found->run_count < RUNS_SHOWN ? found->run_count : RUNS_SHOWN,
           prefix = strlen(found->log.name);
    qsort(ranked, found->run_count, sizeof *ranked, worse_first);
    console_line(console, STYLE_BOLD, "%-9s %8s%s%s  Runs, worst and dearest first", "", "signals",
                 total->tokens != 0 ? "      tokens" : "", total->cost != 0 ? "       cost" : "");
    for (const struct run_result *run = ranked; run < ranked + shown; run++) {
        const char *rest =
            text_starts_with(run->name, found->log.name) ? run->name + prefix : run->name;
        console_add(console, run->severity >= ST_BUG ? STYLE_RED : STYLE_YELLOW, "  %-7s",
                    run->worst ? severity_name(run->severity) : "");
        console_add(console, STYLE_PLAIN, " %8s", count_text(run->signals).text);
        add_usage(console, &run->usage, total);
        console_add(console, STYLE_PLAIN, "  %s%s%s", rest + strspn(rest, "/, "),
                    run->worst ? ": " : "", or_empty(run->worst));
        console_line(console, STYLE_DIM, run->groups > 1 ? ", and %s more" : "%.0s",
                     count_text(run->groups - 1).text);
    }
    end_section(console, found->run_count, shown);
    buffer_free(&copy);
}

/* The measures of health are for a swarm of equals. A transcript with no opinions has none. */
void print_text(const struct introspection *found)
{
    struct console console = console_for(stdout);
    const struct analyses *is = &found->is;
    bool is_a_swarm =
             is->groupthink->opinions || strcmp(or_empty(found->log.reader), "signals") == 0,
         has_arguments = arguments_in(is->deadlock);
    print_heading(&console, found);
    if (found->run_count > 1)
        print_runs(&console, found);
    if (is->graph->total_signals) {
        if (is_a_swarm)
            print_health(&console, is, has_arguments);
        print_edges(&console, is->graph);
        if (is_a_swarm)
            print_groupthink(&console, is->groupthink);
        if (has_arguments)
            print_cycles(&console, is->deadlock);
        print_cost(&console, is->cost, is_a_swarm);
        print_tokens(&console, "Tokens per agent", found->agents);
        print_tokens(&console, "Tokens per model", found->models);
    }
    summary_print_groups(&console, &found->outcome.findings);
    summary_print_checks(&console, &found->outcome);
    summary_print_verdict(&console, &found->outcome.verdict);
}
