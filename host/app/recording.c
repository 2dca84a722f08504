#include "app/recording.h"

#include "app/module.h"
#include "app/stored_settings.h"
#include "base/base64.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/version.h"

static const struct {
    const char *key;
    size_t offset;
} live_counts[] = {
    {"stuckInLogin", offsetof(struct tally_counts, stuck_in_login)},
    {"lackedResources", offsetof(struct tally_counts, lacked_resources)},
    {"closedAfterStall", offsetof(struct tally_counts, closed_after_stall)},
    {"churned", offsetof(struct tally_counts, churned)},
    {"ticksMissed", offsetof(struct tally_counts, ticks_missed)},
    {"treesGenerated", offsetof(struct tally_counts, trees_generated)},
};

bool recording_start(struct workspace *workspace, const struct intent *intent, struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    struct session *session = workspace->session;
    const struct module *module = module_open("replay", error);
    struct buffer head = {0};
    struct json_writer writer = {.out = &head};
    json_begin_object(&writer, NULL);
    json_text(&writer, "version", SWARMTEST_VERSION);
    json_text(&writer, "game", session->run.game);
    json_text(&writer, "adapterFile", workspace->adapter->path);
    json_text(&writer, "adapterHash", file_hash(arena, workspace->adapter->path));
    json_text(&writer, "script", workspace->adapter->script);
    const struct plugin *codec = workspace->adapter->codec;
    if (codec && codec->schema.data)
        json_text(&writer, "schema", base64_encoded(arena, codec->schema.data, codec->schema.size));
    json_text(&writer, "url", intent->url);
    json_text(&writer, "urlPath", session->run.url_path);
    json_texts(&writer, "trees", intent->trees, intent->tree_count);
    json_count(&writer, "seed", session->setup.seed);
    json_count(&writer, "agents", session->run.agent_count);
    json_count(&writer, "groupSize", session->run.group_size);
    json_count(&writer, "threads", intent->threads);
    json_int(&writer, "durationUs", intent->duration_us);
    json_int(&writer, "checkIntervalUs", session->setup.check_interval_us);
    json_count(&writer, "maxMessageValues", session->setup.max_message_values);
    json_bool(&writer, "watchesServer", session->run.watches_server);
    json_value(&writer, "credentials", workspace->credentials);
    json_value(&writer, "settings", plugin_settings_of(workspace, arena, true));
    json_end_object(&writer);
    secrets_mask_json(workspace->secrets, head.data, head.size);
    session->recorder =
        module ? module->open_recorder(workspace->run.record, head.data, workspace->secrets, error)
               : NULL;
    buffer_free(&head);
    return session->recorder != NULL;
}

void recording_finish(struct session *session, struct run_outcome *outcome)
{
    const struct observed *observed = &outcome->observed;
    struct buffer end = {0};
    struct json_writer writer = {.out = &end};
    struct error error;
    if (!session->recorder)
        return;
    json_begin_object(&writer, NULL);
    json_int(&writer, "elapsedUs", observed->elapsed_us);
    json_int(&writer, "earlyEnd", observed->early_end);
    json_int(&writer, "peak", observed->peak);
    json_int(&writer, "anybodyUs", observed->presence.anybody_us);
    json_int(&writer, "presenceUs", observed->presence.in_all_us);
    json_text(&writer, "firstFailure", observed->notes.first_failure.text);
    json_count(&writer, "serverDeaths", observed->server.deaths);
    json_count(&writer, "serverPeakBytes", observed->server.peak_memory_bytes);
    json_text(&writer, "lost", observed->notes.lost.text);
    for (size_t i = 0; i < COUNT_OF(live_counts); i++)
        json_count(
            &writer, live_counts[i].key,
            *(const uint64_t *)((const char *)&observed->tally.count + live_counts[i].offset));
    json_end_object(&writer);
    secrets_mask_json(session->setup.secrets, end.data, end.size);
    if (!session->recorder->close(session->recorder, end.data, &error))
        verdict_note(&outcome->verdict, "the recording ended early: %s", error.text);
    if (secrets_include_a_short_one(session->setup.secrets))
        verdict_note(&outcome->verdict,
                     "a secret is under 8 bytes; if the game uses the same word, the recording "
                     "masks that too and may replay differently");
    session->recorder = NULL;
    buffer_free(&end);
}

void recording_read_end(const st_value *end, struct observed *observed)
{
    int64_t early_end = 0, peak = 0, deaths = 0;
    const char *failure = value_text(value_get(end, "firstFailure"));
    value_int(value_get(end, "elapsedUs"), &observed->elapsed_us);
    value_int(value_get(end, "earlyEnd"), &early_end);
    value_int(value_get(end, "peak"), &peak);
    value_int(value_get(end, "anybodyUs"), &observed->presence.anybody_us);
    value_int(value_get(end, "presenceUs"), &observed->presence.in_all_us);
    observed->early_end = (enum early_end)early_end;
    observed->peak = (uint32_t)peak;
    value_int(value_get(end, "serverDeaths"), &deaths);
    value_int(value_get(end, "serverPeakBytes"), (int64_t *)&observed->server.peak_memory_bytes);
    observed->server.deaths = (uint32_t)deaths;
    observed->server.cpu_seconds = (double)observed->tally.count.server_cpu_us / 1e6;
    const char *lost = value_text(value_get(end, "lost"));
    error_set(&observed->notes.lost, "%s", lost ? lost : "");
    error_set(&observed->notes.first_failure, "%s", failure ? failure : "");
    for (size_t i = 0; i < COUNT_OF(live_counts); i++)
        value_int(value_get(end, live_counts[i].key),
                  (int64_t *)((char *)&observed->tally.count + live_counts[i].offset));
}
