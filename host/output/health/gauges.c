#include "output/health/gauges.h"

#include "base/text.h"
#include "value/json_write.h"

void metric_add_head(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP swarmtest_%s %s\n# TYPE swarmtest_%s %s\n", name, help, name, type);
}

void metric_add(struct buffer *out, const char *name, const char *help, double value)
{
    metric_add_head(out, name, text_ends_with(name, "_total") ? "counter" : "gauge", help);
    buffer_printf(out, "swarmtest_%s ", name);
    json_number(&(struct json_writer){.out = out}, NULL, value);
    buffer_add_char(out, '\n');
}

void gauges_add_analyses(struct buffer *out, const struct analyses *is)
{
    metric_add(out, "signals", "Signals in all.", (double)is->graph->total_signals);
    metric_add(out, "signal_agents", "Agents that sent or received a signal.",
               (double)is->graph->node_count);
    metric_add(out, "opinions", "Votes, challenges and doubts.", (double)is->groupthink->opinions);
    metric_add(out, "agreement_rate", "The share of opinions that agree; 0 with none.",
               is->groupthink->agreement_rate);
    metric_add(out, "conformists", "Agents that sent something, but never dissent.",
               (double)is->groupthink->conformist_count);
    metric_add(out, "reply_cycles", "Distinct reply cycles.",
               (double)(is->deadlock->cycle_count + is->deadlock->cycles_omitted));
    metric_add(out, "stalled_cycles", "Reply cycles that go nowhere.", (double)is->stalled_cycles);
}
