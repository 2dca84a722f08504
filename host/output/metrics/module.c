/* run --metrics: the run's figures in Prometheus's text format. */
#include "app/module.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "config/options.h"
#include "net/serve.h"
#include "output/health/gauges.h"

#include <inttypes.h>
#include <stdlib.h>

struct exporter {
    struct metrics metrics;
    struct page_server *server;
    struct session *session;
    const struct observed *observed;
};

static void add_counters(struct buffer *out, const struct tally *tally)
{
    const struct tally_counts *count = &tally->count;
    metric_add(out, "messages_sent_total", "Frames that agents sent.", (double)count->sent);
    metric_add(out, "messages_received_total", "Frames that agents received.",
               (double)count->received);
    metric_add(out, "sent_bytes_total", "Bytes in the frames sent.", (double)count->bytes_sent);
    metric_add(out, "received_bytes_total", "Bytes in the frames received.",
               (double)count->bytes_received);
    metric_add(out, "actions_total", "Actions performed.", (double)count->actions);
    metric_add(out, "errors_total", "Errors that were neither expected nor provoked.",
               (double)count->errors);
    metric_add(out, "connections_total", "Connections opened.", (double)count->opened);
    metric_add(out, "ticks_missed_total", "Ticks that swarmtest was too busy to run.",
               (double)count->ticks_missed);
    metric_add(out, "lag_seconds_total", "Time for which the worst thread was stalled or behind.",
               (double)(tally->stalled_us + tally->behind_us) / US_PER_SECOND);
    metric_add(out, "cpu_seconds_total", "CPU time of swarmtest and its plugins.",
               (double)tally_cpu_us(count) / US_PER_SECOND);
}

static void add_latency(struct buffer *out, const struct histogram *latency)
{
    static const int64_t limits_us[] = {500,     1000,    2500,    5000,    10000,
                                        25000,   50000,   100000,  250000,  500000,
                                        1000000, 2500000, 5000000, 10000000};
    metric_add_head(out, "latency_seconds", "histogram", "Round trips of pings.");
    for (size_t i = 0; i < COUNT_OF(limits_us); i++)
        buffer_printf(out, "swarmtest_latency_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                      (double)limits_us[i] / US_PER_SECOND,
                      histogram_count_up_to(latency, limits_us[i]));
    buffer_printf(out,
                  "swarmtest_latency_seconds_bucket{le=\"+Inf\"} %" PRIu64
                  "\nswarmtest_latency_seconds_sum %.6f\nswarmtest_latency_seconds_count %" PRIu64
                  "\n",
                  latency->count, (double)latency->sum_us / US_PER_SECOND, latency->count);
}

static void add_label(struct buffer *out, const char *name, const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, strlen(text));
    buffer_printf(out, ",%s=\"", name);
    for (const char *at = buffer_text(&printable); *at; at++)
        buffer_printf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    buffer_add_char(out, '"');
    buffer_free(&printable);
}

static void add_findings(struct buffer *out, struct findings *findings)
{
    struct findings_list list = findings_list(findings);
    metric_add(out, "finding_groups", "Distinct fingerprints so far.", (double)list.group_count);
    metric_add_head(out, "findings_total", "counter", "Findings, by group.");
    for (size_t i = 0; i < list.group_count; i++) {
        const struct finding *first = list.groups[i].first;
        buffer_printf(out, "swarmtest_findings_total{fingerprint=\"%s\"",
                      list.groups[i].fingerprint);
        add_label(out, "severity", severity_name(first->severity));
        add_label(out, "detector", first->category);
        add_label(out, "rule", first->rule);
        buffer_printf(out, "} %" PRIu64 "\n", list.groups[i].count);
    }
    findings_list_free(&list);
}

static void write_page(void *user, struct buffer *out)
{
    static const char *const phases[] = {"connecting", "logging_in", "playing", "out"};
    const struct exporter *exporter = user;
    const struct tally *tally = &exporter->observed->tally;
    metric_add(out, "elapsed_seconds", "Since the run began.",
               (double)exporter->observed->elapsed_us / US_PER_SECOND);
    metric_add_head(out, "agents", "gauge", "Agents that have set out, by phase.");
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        buffer_printf(out, "swarmtest_agents{phase=\"%s\"} %" PRIu64 "\n", phases[i],
                      tally->count.in_phase[i]);
    add_counters(out, tally);
    add_latency(out, &tally->latency);
    add_findings(out, exporter->session->setup.findings);
    if (tally->count.server_memory_bytes)
        metric_add(out, "server_memory_bytes", "Of the process group under --server.",
                   (double)tally->count.server_memory_bytes);
    if (tally->count.signals) {
        struct analyses analyses = analyses_of(exporter->session->introspect);
        gauges_add_analyses(out, &analyses);
    }
}

static void serve(struct metrics *metrics, const struct observed *observed)
{
    struct exporter *exporter = (struct exporter *)metrics;
    exporter->observed = observed;
    page_server_poll(exporter->server);
}

static void close_metrics(struct metrics *metrics)
{
    page_server_free(((struct exporter *)metrics)->server);
    free(metrics);
}

static struct metrics *open_metrics(const char *address, struct session *session,
                                    struct error *error)
{
    struct exporter *exporter = must_alloc(sizeof *exporter);
    *exporter = (struct exporter){.metrics = {serve, close_metrics}, .session = session};
    exporter->server = page_server_new(
        &(struct page_setup){address, "/metrics", "text/plain; version=0.0.4; charset=utf-8",
                             write_page, exporter},
        error);
    if (exporter->server)
        return &exporter->metrics;
    free(exporter);
    return NULL;
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION,
                                         .open_metrics = open_metrics};
    return &module;
}
