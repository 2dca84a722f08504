#include "cmd/cluster/updates.h"

#include "engine/crash_causes.h"
#include "engine/sample.h"

enum { MOST_THREADS = 65536 };

/* Where a finding's variable parts go when it is read. */
struct finding_storage {
    struct json_reader *reader;
    struct arena arena;
    struct context_message context[CONTEXT_LIMIT];
};

static void pass_value(struct wire *wire, const st_value **value, struct finding_storage *storage)
{
    struct buffer json = {0};
    if (*value)
        json_value(&(struct json_writer){.out = &json}, NULL, *value);
    const char *text = json.data;
    wire_pass_text_or_null(wire, &text);
    if (storage && text)
        *value = json_read(storage->reader, &storage->arena, text, strlen(text));
    buffer_free(&json);
}

/* `storage` is NULL for writing. */
static void pass_finding(struct wire *wire, struct finding *finding,
                         struct finding_storage *storage)
{
    wire_pass_text(wire, &finding->category);
    wire_pass_text(wire, &finding->rule);
    wire_pass_text(wire, &finding->kind);
    wire_pass_text(wire, &finding->title);
    wire_pass_text(wire, &finding->description);
    wire_pass_text_or_null(wire, &finding->agent);
    WIRE_PASS(wire, finding->severity, ST_CRASH);
    WIRE_PASS(wire, finding->timestamp_ms, WIRE_LARGEST);
    pass_value(wire, &finding->metadata, storage);
    pass_value(wire, &finding->misbehaviours, storage);
    WIRE_PASS(wire, finding->context_count, CONTEXT_LIMIT);
    for (size_t i = 0; i < finding->context_count; i++) {
        struct context_message message = finding->context[i];
        WIRE_PASS(wire, message.sent, true);
        WIRE_PASS(wire, message.binary, true);
        WIRE_PASS(wire, message.timestamp_ms, WIRE_LARGEST);
        WIRE_PASS(wire, message.size, SIZE_MAX);
        wire_pass_bytes(wire, &message.data, &message.kept);
        wire->is_broken |= message.kept > CONTEXT_BYTES;
        if (storage)
            storage->context[i] = message;
    }
}

/* A note is sent only once. After that, "" stands for it. */
static void pass_note(struct wire *wire, struct error *note, const struct error *sent)
{
    const char *text = *sent->text ? "" : note->text;
    wire_pass_text(wire, &text);
    if (!wire->out && *text)
        error_set(note, "%s", text);
}

static void pass_status(struct wire *wire, struct worker_status *now,
                        const struct worker_status *sent)
{
    struct trouble_notes *notes = &now->observed.notes;
    wire_pass_words(wire, &now->progress, &sent->progress, sizeof now->progress, WIRE_LARGEST);
    wire_pass_words(wire, &now->observed.tally, &sent->observed.tally, sizeof(struct tally),
                    WIRE_LARGEST);
    pass_note(wire, &notes->first_failure, &sent->observed.notes.first_failure);
    pass_note(wire, &notes->shortage, &sent->observed.notes.shortage);
    pass_note(wire, &notes->stuck_at, &sent->observed.notes.stuck_at);
}

static void pass_names(struct wire *wire, struct name_counts *counts)
{
    size_t count = wire_pass_number(wire, counts->count, SIZE_MAX);
    for (size_t i = 0; i < count && !wire->is_broken; i++) {
        struct named_count entry = wire->out ? counts->all[i] : (struct named_count){0};
        const char *name = entry.name;
        wire_pass_text(wire, &name);
        WIRE_PASS(wire, entry.count, UINT64_MAX);
        WIRE_PASS(wire, entry.bytes, UINT64_MAX);
        if (!wire->out)
            name_counts_add(counts, name, entry.count, entry.bytes);
        if (wire_pass_number(wire, entry.latency != NULL, true))
            wire_pass_words(wire, wire->out ? entry.latency : name_counts_latency(counts, name),
                            NULL, sizeof(struct histogram), WIRE_LARGEST);
    }
}

static void pass_set(struct wire *wire, struct map *set)
{
    uint32_t place = 0;
    for (uint64_t hash = 0; (hash = wire_pass_number(wire, map_next(set, &place), UINT64_MAX));)
        if (!wire->out)
            map_put(set, hash, 0);
}

static void pass_coverage(struct wire *wire, struct coverage *coverage)
{
    pass_names(wire, &coverage->actions);
    pass_names(wire, &coverage->message_types);
    pass_names(wire, &coverage->error_codes);
    pass_names(wire, &coverage->refusals);
    pass_names(wire, &coverage->misbehaviours);
    pass_set(wire, &coverage->action_pairs);
    pass_set(wire, &coverage->states);
}

void updates_add(struct buffer *out, enum update_kind kind, uint32_t number, const char *data,
                 size_t size)
{
    wire_number(out, kind);
    wire_number(out, number);
    wire_bytes(out, data, size);
}

void updates_add_finding(struct buffer *out, struct finding finding, bool in_full)
{
    if (!in_full) {
        finding.description = "";
        finding.metadata = finding.misbehaviours = NULL;
        finding.context_count = 0;
    }
    updates_add(out, UPDATE_FINDING, 0, NULL, 0);
    pass_finding(&(struct wire){.out = out}, &finding, NULL);
}

void updates_add_status(struct buffer *out, struct worker_status *now, struct worker_status *sent)
{
    updates_add(out, UPDATE_STATUS, 0, NULL, 0);
    pass_status(&(struct wire){.out = out}, now, sent);
    *sent = *now;
}

void updates_add_coverage(struct buffer *out, struct coverage *coverage)
{
    updates_add(out, UPDATE_COVERAGE, 0, NULL, 0);
    pass_coverage(&(struct wire){.out = out}, coverage);
}

static bool misbehaviours_are_sound(const st_value *list)
{
    for (uint64_t i = 0; i < value_size(list); i++) {
        const st_value *one = value_at(list, i), *action = value_get(one, "action");
        if (!value_int(value_get(one, "msBefore"), &(int64_t){0}) ||
            !value_text(value_get(one, "agentId")) || !value_text(value_get(one, "detail")) ||
            (action && !value_text(action)))
            return false;
    }
    return true;
}

static void take_finding(struct session *session, struct wire *wire)
{
    struct finding_storage storage = {.reader = &session->serial->payloads.reader};
    struct finding finding = {.context = storage.context};
    bool names_a_plugin = false;
    pass_finding(wire, &finding, &storage);
    for (size_t i = 0; i < session->instance_count; i++)
        names_a_plugin |= strcmp(session->instances[i].plugin->is.name, finding.category) == 0;
    wire->is_broken |= !names_a_plugin || finding.severity < ST_WARNING ||
                       !misbehaviours_are_sound(finding.misbehaviours);
    if (!wire->is_broken)
        findings_add(session->setup.findings, &finding);
    arena_free(&storage.arena);
}

static bool take_steps(struct session *session, struct wire wire)
{
    const st_action *actions = session->setup.adapter->is.actions;
    int action_count = 0;
    while (actions && actions[action_count].name)
        action_count++;
    while (wire_has_more(&wire)) {
        struct past_step step = step_read(&wire);
        const struct misbehaviour *how = &step.misbehaviour;
        if (wire.is_broken || (uint64_t)step.time_us > WIRE_LARGEST ||
            step.agent >= session->run.agent_count || step.kind == STEP_RESTART ||
            step.action >= action_count ||
            (how->variant && how->variant >= misbehaviour_variant_count(how->kind)))
            return false;
        step_log_add(&session->steps, step.time_us, step.agent, step.kind, step.action, how,
                     step.text);
        const char *action = step.action < 0 || !actions ? NULL : actions[step.action].name;
        if (how->kind)
            crash_causes_note_misbehaviour(
                session, &(struct past_misbehaviour){step.time_us, 0, step.agent, action, *how});
    }
    return true;
}

static void queue_signal(void *user, const st_signal *signal)
{
    struct session *session = user;
    session->signals_dropped += !signal_queue_push(&session->emitted, signal);
}

static bool take_samples(struct updates *updates, const struct session *session, uint32_t number,
                         const struct buffer *batch)
{
    /* The check needs the alignment that the copy has. */
    buffer_truncate(&updates->samples, 0);
    buffer_add(&updates->samples, batch->data, batch->size);
    updates->sample_number = number;
    return sample_batch_is_sound(&updates->samples, session->run.agent_count);
}

static bool take_update(struct updates *updates, struct session *session, struct wire *wire)
{
    enum update_kind kind = (enum update_kind)wire_take_number(wire, UPDATE_COVERAGE);
    uint32_t number = (uint32_t)wire_take_number(wire, UINT32_MAX);
    uint64_t dropped_before = updates->status.progress.signals_dropped;
    struct buffer bytes = {0};
    bytes.data = (char *)wire_take_bytes(wire, &bytes.size);
    if (wire->is_broken)
        return false;
    switch (kind) {
    case UPDATE_READY:
        return updates->is_ready = true;
    case UPDATE_DONE:
        return updates->is_done = true;
    case UPDATE_FAILED:
    case UPDATE_QUITS:
        if (*bytes.data)
            error_set(kind == UPDATE_FAILED ? &updates->failure : &updates->quit_reason, "%s",
                      bytes.data);
        break;
    case UPDATE_SECRET:
        secrets_add_spelling(session->setup.secrets, bytes.data, bytes.size);
        break;
    case UPDATE_STEPS:
        return take_steps(session, wire_of(bytes.data, bytes.size));
    case UPDATE_SIGNALS:
        return signals_read(&bytes, queue_signal, session);
    case UPDATE_EVENTS:
        if (session->recorder && number && number <= MOST_THREADS && bytes.size)
            session->recorder->take(session->recorder, number, &bytes);
        return number <= MOST_THREADS;
    case UPDATE_SAMPLES:
        return take_samples(updates, session, number, &bytes);
    case UPDATE_FINDING:
        take_finding(session, wire);
        break;
    case UPDATE_STATUS:
        pass_status(wire, &updates->status, &updates->status);
        session->signals_dropped += updates->status.progress.signals_dropped - dropped_before;
        break;
    case UPDATE_COVERAGE:
        pass_coverage(wire, &updates->status.observed.coverage);
        break;
    }
    return !wire->is_broken;
}

bool updates_take(struct updates *updates, struct session *session, struct wire wire)
{
    while (wire_has_more(&wire)) {
        if (!take_update(updates, session, &wire)) {
            buffer_free(&updates->samples);
            return false;
        }
    }
    return true;
}

void updates_free(struct updates *updates)
{
    buffer_free(&updates->samples);
    coverage_free(&updates->status.observed.coverage);
}
