#include "report/report_json.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/version.h"
#include "config/options.h"

#include <math.h>

enum { BRIEF_EXAMPLES = 5, BRIEF_EXAMPLE_BYTES = 2500 * 1000, BRIEF_GROUP_BYTES = 1000 * 1000 };

static void write_ms(struct json_writer *writer, const char *key, int64_t us)
{
    json_number(writer, key, (double)us / US_PER_MS);
}

void report_json_verdict(struct json_writer *writer, const struct verdict *verdict)
{
    json_text(writer, "verdict", verdict_name(verdict->code));
    json_texts(writer, "reasons", verdict->reasons.all, verdict->reasons.count);
    json_texts(writer, "doubts", verdict->doubts.all, verdict->doubts.count);
    json_texts(writer, "notes", verdict->notes.all, verdict->notes.count);
}

static void write_run(struct json_writer *writer, const struct run_outcome *outcome)
{
    const struct session *session = outcome->session;
    json_text(writer, "version", SWARMTEST_VERSION);
    json_count(writer, "seed", session->setup.seed);
    json_text(writer, "game", session->run.game);
    json_text(writer, "url", outcome->intent.url);
    json_texts(writer, "trees", outcome->intent.trees, outcome->intent.tree_count);
    json_text(writer, "failOn", severity_name((uint32_t)outcome->intent.criteria->fail_on));
    json_int(writer, "startedAt", session->epoch_ms);
    json_int(writer, "durationMs", outcome->observed.elapsed_us / US_PER_MS);
}

static void write_traffic(struct json_writer *writer, const struct run_outcome *outcome)
{
    const struct tally_counts *count = &outcome->observed.tally.count;
    json_begin_object(writer, "agents");
    json_count(writer, "requested", outcome->session->run.agent_count);
    json_count(writer, "connected", count->played);
    json_count(writer, "peak", outcome->observed.peak);
    write_ms(writer, "joinedWithinMs", outcome->observed.tally.last_joined_us);
    json_count(writer, "closedByServer", count->closed_by_server);
    json_count(writer, "reconnects", count->reconnects);
    json_count(writer, "newMatches", count->new_matches);
    json_count(writer, "churned", count->churned);
    json_end_object(writer);

    json_begin_object(writer, "messages");
    json_count(writer, "sent", count->sent);
    json_count(writer, "received", count->received);
    json_count(writer, "bytesSent", count->bytes_sent);
    json_count(writer, "bytesReceived", count->bytes_received);
    json_end_object(writer);
    json_count(writer, "actions", count->actions);
    json_count(writer, "signals", count->signals);
    json_count(writer, "httpCalls", count->http_calls);
    json_count(writer, "errors", count->errors);
    json_number(writer, "errorRate", error_rate(count));
}

static void write_percentiles(struct json_writer *writer, const struct histogram *latency)
{
    static const char *const keys[] = {"p50", "p90", "p99", "max"};
    const int64_t us[] = {histogram_percentile(latency, 50), histogram_percentile(latency, 90),
                          histogram_percentile(latency, 99), latency->max_us};
    json_count(writer, "count", latency->count);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_number(writer, keys[i], latency->count ? (double)us[i] / US_PER_MS : NAN);
}

static void write_latency(struct json_writer *writer, const struct tally *tally)
{
    json_begin_object(writer, "latencyMs");
    write_percentiles(writer, &tally->latency);
    json_count(writer, "unanswered", tally->count.pings - tally->count.pongs);
    json_count(writer, "duringStalls", tally->count.round_trips_dropped);
    write_ms(writer, "longestSilence", tally->longest_silence_us);
    json_end_object(writer);
}

static void write_thresholds(struct json_writer *writer, const struct run_outcome *outcome)
{
    json_begin_array(writer, "thresholds");
    for (size_t i = 0; i < outcome->threshold_count; i++) {
        const struct threshold *threshold = &outcome->thresholds[i];
        json_begin_object(writer, NULL);
        json_text(writer, "name", threshold->name);
        json_number(writer, "limit", threshold->limit);
        json_number(writer, "value", threshold->value);
        json_bool(writer, "met", threshold->is_met);
        json_text(writer, "description", threshold->said);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_host(struct json_writer *writer, const struct run_outcome *outcome)
{
    const struct tally *tally = &outcome->observed.tally;
    json_begin_object(writer, "host");
    json_count(writer, "threads", outcome->intent.threads);
    json_count(writer, "ticks", tally->count.ticks);
    json_count(writer, "ticksMissed", tally->count.ticks_missed);
    json_number(writer, "intendedTicksPerSecond", outcome_tick_rate(outcome, true));
    json_number(writer, "achievedTicksPerSecond", outcome_tick_rate(outcome, false));
    json_number(writer, "adapterCpuShare", outcome_cpu_share(outcome, ADAPTER_INDEX));
    write_ms(writer, "longestSamplingMs", tally->longest_sampling_us);
    json_count(writer, "stalls", tally->stalls);
    write_ms(writer, "stalledMs", tally->stalled_us);
    write_ms(writer, "longestStallMs", tally->longest_stall_us);
    write_ms(writer, "behindMs", tally->behind_us);
    json_end_object(writer);
}

static void write_counts(struct json_writer *writer, const char *key,
                         const struct name_counts *counts, struct secrets *secrets)
{
    struct arena arena = {0};
    json_begin_object(writer, key);
    for (size_t i = 0; i < counts->count; i++)
        json_count(
            writer,
            finding_clean_text(&arena, secrets, counts->all[i].name, strlen(counts->all[i].name)),
            counts->all[i].count);
    json_end_object(writer);
    arena_free(&arena);
}

static void write_by_name(struct json_writer *writer, const char *key,
                          const struct name_counts *counts, struct secrets *secrets)
{
    struct arena arena = {0};
    json_begin_array(writer, key);
    for (size_t i = 0; i < counts->count; i++) {
        const struct named_count *entry = &counts->all[i];
        json_begin_object(writer, NULL);
        json_text(writer, "name",
                  finding_clean_text(&arena, secrets, entry->name, strlen(entry->name)));
        json_count(writer, "count", entry->count);
        json_count(writer, "bytes", entry->bytes);
        if (entry->latency) {
            json_begin_object(writer, "latencyMs");
            write_percentiles(writer, entry->latency);
            json_end_object(writer);
        }
        json_end_object(writer);
    }
    json_end_array(writer);
    arena_free(&arena);
}

static void write_rules(struct json_writer *writer, const char *key, const st_plugin *plugin)
{
    json_begin_array(writer, key);
    for (const st_rule *rule = plugin->rules; rule && rule->name; rule++)
        json_text(writer, NULL, rule->name);
    json_end_array(writer);
}

static void write_coverage(struct json_writer *writer, const struct run_outcome *outcome)
{
    static const char *const sources[] = {"handwritten", "saved", "generated"};
    const struct coverage *coverage = &outcome->observed.coverage;
    struct secrets *secrets = outcome->session->setup.secrets;
    json_begin_object(writer, "coverage");
    write_counts(writer, "actions", &coverage->actions, secrets);
    json_begin_array(writer, "unusedActions");
    for (const st_action *action = outcome->session->setup.adapter->is.actions;
         action && action->name; action++)
        if (!name_counts_of(&coverage->actions, action->name))
            json_text(writer, NULL, action->name);
    json_end_array(writer);
    json_begin_array(writer, "unusedHandlers");
    for (const st_handler *handler = outcome->session->setup.adapter->is.handlers;
         handler && handler->name; handler++)
        if (outcome_never_ran(outcome, handler))
            json_text(writer, NULL, handler->name);
    json_end_array(writer);
    write_counts(writer, "messageTypes", &coverage->message_types, secrets);
    write_counts(writer, "errorCodes", &coverage->error_codes, secrets);
    write_counts(writer, "misbehaviours", &coverage->misbehaviours, secrets);
    json_count(writer, "actionPairs", coverage->action_pairs.count);
    json_count(writer, "states", coverage->states.count);
    json_count(writer, "treesGenerated", outcome->observed.tally.count.trees_generated);
    json_begin_object(writer, "agentsByTreeSource");
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        json_count(writer, sources[i], outcome->intent.agents_by_source[i]);
    json_end_object(writer);
    json_end_object(writer);
}

static void write_workers(struct json_writer *writer, const struct observed *observed)
{
    json_begin_array(writer, "workers");
    for (size_t i = 0; i < observed->worker_count; i++) {
        const struct worker_record *worker = &observed->workers[i];
        json_begin_object(writer, NULL);
        json_text(writer, "name", worker->name);
        json_count(writer, "threads", worker->threads);
        json_count(writer, "agents", worker->agents);
        write_ms(writer, "clockOffsetMs", worker->clock_offset_us);
        write_ms(writer, "roundTripMs", worker->round_trip_us);
        json_count(writer, "brokerBytes", worker->bytes);
        json_bool(writer, "lost", worker->is_lost);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_server(struct json_writer *writer, const struct server_record *server)
{
    json_begin_object(writer, "server");
    json_count(writer, "deaths", server->deaths);
    json_count(writer, "peakMemoryBytes", server->peak_memory_bytes);
    json_number(writer, "cpuSeconds", server->cpu_seconds);
    json_end_object(writer);
}

void report_json_detectors(struct json_writer *writer, const struct run_outcome *outcome)
{
    json_begin_array(writer, "detectors");
    for (size_t instance = FIRST_DETECTOR_INDEX; instance < outcome->session->instance_count;
         instance++) {
        const st_plugin *detector = &outcome->session->instances[instance].plugin->is;
        json_begin_object(writer, NULL);
        json_text(writer, "name", detector->name);
        json_text(writer, "version", detector->version);
        json_count(writer, "checks", outcome->observed.tally.count.checks[instance]);
        json_number(writer, "cpuShare", outcome_cpu_share(outcome, instance));
        json_text(writer, "notChecked", outcome_not_checked(outcome, instance));
        write_rules(writer, "rules", detector);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_group(struct json_writer *writer, const struct group *group)
{
    json_begin_object(writer, NULL);
    finding_write_identity(writer, group->first, group->fingerprint);
    json_count(writer, "count", group->count);
    json_count(writer, "agents", group->agents);
    json_int(writer, "timestamp", group->first->timestamp_ms);
    json_bool(writer, "fails", group->fails);
    json_text(writer, "ignored", group->ignored_because);
    json_text(writer, "repro", group->repro_path);
    json_text(writer, "command", group->command);
    json_end_object(writer);
}

/* The size of this JSON in an HTML page, where each "<" is escaped. */
static size_t page_size(const char *json, size_t size)
{
    size_t total = size;
    for (size_t i = 0; i < size; i++)
        total += json[i] == '<' ? strlen("u003c") : 0;
    return total;
}

/* Every group's first example goes ahead of any group's second. */
static void write_examples(struct json_writer *writer, const struct findings_list *findings)
{
    size_t room = BRIEF_EXAMPLE_BYTES;
    for (uint64_t rank = 0; rank < BRIEF_EXAMPLES; rank++) {
        for (size_t i = 0; i < findings->kept_count; i++) {
            const char *json = findings->kept[i].json;
            size_t size = findings->kept[i].rank == rank ? page_size(json, strlen(json)) : SIZE_MAX;
            if (size > room)
                continue;
            room -= size;
            json_verbatim(writer, NULL, json);
        }
    }
}

void report_json_findings(struct json_writer *writer, const struct findings_list *findings,
                          bool brief)
{
    size_t written = 0, spent = 0;
    json_begin_array(writer, "groups");
    for (; written < findings->group_count && !(brief && spent > BRIEF_GROUP_BYTES); written++) {
        size_t start = writer->out->size;
        write_group(writer, &findings->groups[written]);
        spent += page_size(writer->out->data + start, writer->out->size - start);
    }
    json_end_array(writer);
    if (brief)
        json_count(writer, "groupsOmitted", findings->group_count - written);
    json_begin_array(writer, "findings");
    if (brief)
        write_examples(writer, findings);
    for (size_t i = 0; !brief && i < findings->kept_count; i++)
        json_verbatim(writer, NULL, findings->kept[i].json);
    json_end_array(writer);
}

void report_json(struct buffer *out, const struct run_outcome *outcome, bool brief)
{
    const struct session *session = outcome->session;
    const struct coverage *coverage = &outcome->observed.coverage;
    struct json_writer writer = {.out = out, .indented_depth = 2};
    json_begin_object(&writer, NULL);
    json_int(&writer, "format", REPORT_FORMAT);
    report_json_verdict(&writer, &outcome->verdict);
    write_run(&writer, outcome);
    write_traffic(&writer, outcome);
    write_latency(&writer, &outcome->observed.tally);
    write_thresholds(&writer, outcome);
    write_host(&writer, outcome);
    if (outcome->observed.worker_count)
        write_workers(&writer, &outcome->observed);
    if (session->run.watches_server)
        write_server(&writer, &outcome->observed.server);
    write_coverage(&writer, outcome);
    write_by_name(&writer, "byAction", &coverage->actions, session->setup.secrets);
    write_by_name(&writer, "byMessageType", &coverage->message_types, session->setup.secrets);
    if (outcome->hunt)
        json_value(&writer, "hunt", outcome->hunt);
    timeline_write(&writer, "timeline", outcome->timeline);
    report_json_detectors(&writer, outcome);
    write_rules(&writer, "invariants", &session->setup.adapter->is);
    report_json_findings(&writer, &outcome->findings, brief);
    json_end_object(&writer);
    buffer_add_char(out, '\n');
}
