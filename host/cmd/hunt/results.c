#include "cmd/hunt/results.h"

#include "app/stored_settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "policy/step_text.h"

#include <unistd.h>

enum { MOST_ROWS = 120, MESSAGE_SHOWN = 400, MARKED_SHOWN = 3000, MESSAGES_PER_STEP = 8 };

const st_event *evidence_of(const struct episode *episode, const struct finding *finding)
{
    int64_t index = -1;
    value_int(value_get(finding->metadata, "event"), &index);
    return (uint64_t)index < episode->history.event_count ? episode->history.events[index] : NULL;
}

void results_save(struct hunt *hunt, struct suspect *suspect)
{
    struct workspace *workspace = hunt->workspace;
    const struct finding *finding = suspect->evidence->finding;
    struct arena arena = {0};
    struct error error;
    struct repro repro = suspect->evidence->plan.repro;
    const char *folder = path_join(&arena, workspace->run.out, "repro");
    secrets_add_all(workspace->secrets, suspect->evidence->episode.secrets);
    repro.fingerprint = suspect->fingerprint;
    repro.finding = repro_finding_value(&arena, finding, -1);
    repro.settings = plugin_settings_of(workspace, &arena, false);
    repro.beliefs = suspect->evidence->episode.server_died
                        ? NULL
                        : beliefs_value(&hunt->beliefs, &arena, finding->category);
    suspect->repro_path =
        arena_printf(&hunt->known.arena, "%s/%s.json", folder, suspect->fingerprint);
    if (!folder_create(folder, &error) ||
        !repro_write(&repro, suspect->repro_path, workspace->secrets, &error)) {
        notice("%s", error.text);
        suspect->repro_path = NULL;
    }
    arena_free(&arena);
}

static const st_value *steps_value(struct arena *arena, const struct repro *repro)
{
    const st_value **texts = arena_alloc(arena, repro->count * sizeof(const st_value *));
    for (size_t i = 0; i < repro->count; i++)
        texts[i] = value_of_string(arena, step_text_in(arena, repro, i));
    return value_of_items(arena, texts, repro->count);
}

static const st_value *row_value(struct arena *arena, uint32_t agent, const char *kind,
                                 const char *text, bool is_marked)
{
    size_t size = utf8_cut(text, strlen(text), is_marked ? MARKED_SHOWN : MESSAGE_SHOWN);
    const st_member members[] = {
        {"agent", value_of_int(arena, agent)},
        {"kind", value_of_string(arena, kind)},
        {"text", value_of_string(
                     arena, arena_printf(arena, "%.*s%s", (int)size, text, text[size] ? "…" : ""))},
        {"marked", is_marked ? value_of_bool(true) : NULL}};
    return value_of_members(arena, members, COUNT_OF(members));
}

/* The steps, each with its first messages. Periodic ones are left out, unless one is the evidence.
 */
static const st_value *sequence_value(struct arena *arena, struct episode *episode,
                                      const st_event *marked)
{
    static const char *const kinds[] = {"sent", "received", "closed", "silence", "memory"};
    const struct history *history = &episode->history;
    const struct repro played = {.steps = episode->replay.played,
                                 .count = history->step_count,
                                 .settle_us = episode->replay.settle_us};
    const st_value **rows = NULL;
    size_t count = 0;
    for (size_t i = 0; i < history->step_count; i++) {
        const st_step *step = history->steps[i];
        bool is_last_of_instant =
            i + 1 == history->step_count || !(history->steps[i + 1]->flags & ST_STEP_TOGETHER);
        bool has_mark = marked && history->steps[marked->step]->first_event == step->first_event;
        if (count < MOST_ROWS || has_mark)
            ARENA_APPEND(arena, rows, count) =
                row_value(arena, step->agent, "step", step_text_in(arena, &played, i), false);
        for (uint64_t k = step->first_event, shown = 0; is_last_of_instant && k < step->end_event;
             k++) {
            const st_event *event = history->events[k];
            bool is_routine = event->flags & ST_EVENT_PERIODIC || event->kind == ST_EVENT_MEMORY;
            if (event != marked &&
                (is_routine || shown++ >= MESSAGES_PER_STEP || count >= MOST_ROWS))
                continue;
            char *text = json_to_text(arena, event->value);
            secrets_mask(episode->secrets, text, strlen(text));
            ARENA_APPEND(arena, rows, count) =
                row_value(arena, event->agent, kinds[event->kind], text, event == marked);
        }
    }
    return value_of_items(arena, rows, count);
}

static const st_value *metadata_of(struct arena *arena, struct proof *proof,
                                   const struct finding *finding)
{
    st_member *members = NULL;
    size_t count = 0;
    ARENA_APPEND(arena, members, count) =
        (st_member){"steps", steps_value(arena, &proof->plan.repro)};
    for (uint64_t i = 0; value_key_at(finding->metadata, i); i++)
        if (!st_list_has("event\0inFlight\0", value_key_at(finding->metadata, i)))
            ARENA_APPEND(arena, members, count) =
                (st_member){value_key_at(finding->metadata, i), value_at(finding->metadata, i)};
    ARENA_APPEND(arena, members, count) = (st_member){
        "sequence", sequence_value(arena, &proof->episode, evidence_of(&proof->episode, finding))};
    if (proof->control.history.step_count)
        ARENA_APPEND(arena, members, count) =
            (st_member){"controlSequence", sequence_value(arena, &proof->control, NULL)};
    return value_of_members(arena, members, count);
}

void results_add_outage(struct hunt *hunt, const struct repro *last_played)
{
    struct arena arena = {0};
    findings_add(
        hunt->workspace->findings,
        &(struct finding){.category = "hunt",
                          .rule = "server_down",
                          .title = "Suspicion: these steps took the server down",
                          .description = "The server stopped taking connections after them. Give "
                                         "--server to have that proved",
                          .severity = ST_WARNING,
                          .timestamp_ms = clock_epoch_ms(),
                          .metadata = value_of_members(
                              &arena, &(st_member){"steps", steps_value(&arena, last_played)}, 1)});
    arena_free(&arena);
}

static void publish(struct hunt *hunt, struct suspect *suspect)
{
    struct proof *proof = suspect->evidence;
    struct findings *found = experiment_confirm(
        &hunt->judge, &proof->episode, proof->control_plan.repro.count ? &proof->control : NULL,
        suspect->fingerprint);
    if (!found) {
        if (suspect->repro_path)
            unlink(suspect->repro_path);
        suspect->repro_path = NULL;
        return;
    }
    struct arena arena = {0};
    struct finding finding = *findings_first_of(found, suspect->fingerprint);
    finding.metadata = metadata_of(&arena, proof, &finding);
    finding.timestamp_ms = suspect->found_ms;
    finding.misbehaviours = NULL;
    if (suspect->status != SUSPECT_PROVED) {
        finding.severity = ST_WARNING;
        finding.title = arena_printf(&arena, "Suspicion: %s", finding.title);
        finding.description = arena_printf(&arena, "%s. It is not proved, since %s",
                                           finding.description, suspect->why_unproved);
    }
    findings_add(hunt->workspace->findings, &finding);
    findings_free(found);
    arena_free(&arena);
}

void results_publish(struct hunt *hunt)
{
    for (struct suspect *suspect = hunt->suspects; suspect < hunt->suspects + hunt->suspect_count;
         suspect++)
        if (suspect->evidence)
            publish(hunt, suspect);
}
