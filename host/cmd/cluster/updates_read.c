#include "base/memory.h"
#include "cmd/cluster/updates.h"
#include "engine/sample.h"

/* Past these, a sum of figures could overflow. */
#define WORD_LIMIT (1ULL << 52)
enum { MOST_LANES = 65536 };

struct intake {
    struct updates *news;
    struct session *session;
    struct wire *wire;
    struct arena arena;
};

static const st_value *take_value(struct intake *in)
{
    const char *json = wire_take_text_or_null(in->wire);
    return json ? json_read(&in->session->serial->payloads.reader, &in->arena, json, strlen(json))
                : NULL;
}

static void take_changes(struct wire *wire, void *words, size_t size, uint64_t limit)
{
    size_t count = size / sizeof(uint64_t);
    for (uint64_t next = 0, skip = 0; (skip = wire_take_below(wire, count - next + 1));) {
        next += skip;
        memcpy((uint64_t *)words + next - 1, &(uint64_t){wire_take_below(wire, limit)},
               sizeof(uint64_t));
    }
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

static void take_finding(struct intake *in)
{
    struct wire *wire = in->wire;
    struct context_message context[CONTEXT_LIMIT];
    struct finding finding = {.context = context};
    const char **texts[] = {&finding.category, &finding.rule, &finding.kind, &finding.title,
                            &finding.description};
    bool is_seated = false;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = wire_take_text(wire);
    for (size_t instance = 0; instance < in->session->instance_count; instance++)
        is_seated |=
            strcmp(in->session->instances[instance].plugin->is.name, finding.category) == 0;
    finding.agent = wire_take_text_or_null(wire);
    finding.severity = ST_WARNING + (uint32_t)wire_take_below(wire, ST_CRASH);
    finding.timestamp_ms = wire_take_time(wire);
    finding.metadata = take_value(in);
    finding.misbehaviours = take_value(in);
    finding.context_count = wire_take_below(wire, CONTEXT_LIMIT + 1);
    for (struct context_message *message = context; message < context + finding.context_count;
         message++) {
        message->sent = wire_take_number(wire);
        message->binary = wire_take_number(wire);
        message->timestamp_ms = wire_take_time(wire);
        message->size = wire_take_number(wire);
        message->data = wire_take_bytes(wire, &message->kept);
        wire->is_broken |= message->kept > CONTEXT_BYTES;
    }
    wire->is_broken |= !is_seated || !misbehaviours_are_sound(finding.misbehaviours);
    if (!wire->is_broken)
        findings_add(in->session->setup.findings, &finding);
}

static void take_step(struct intake *in)
{
    struct wire *wire = in->wire;
    const st_action *actions = in->session->setup.adapter->is.actions;
    size_t action_count = 0;
    while (actions && actions[action_count].name)
        action_count++;
    struct past_misbehaviour deed = {.time_us = wire_take_time(wire)};
    struct misbehaviour *misbehaviour = &deed.misbehaviour;
    deed.agent = (uint32_t)wire_take_below(wire, in->session->run.agent_count);
    enum step_kind kind = (enum step_kind)wire_take_below(wire, STEP_RESTART);
    int action = (int)wire_take_below(wire, action_count + 1) - 1;
    if ((misbehaviour->kind = (uint8_t)wire_take_below(wire, MISBEHAVIOURS))) {
        unsigned variants = misbehaviour_variant_count(misbehaviour->kind);
        misbehaviour->variant = (uint8_t)wire_take_below(wire, variants ? variants : 1);
        misbehaviour->keeps_variant = wire_take_number(wire);
        misbehaviour->pick = (uint32_t)wire_take_number(wire);
        snprintf(misbehaviour->path, sizeof misbehaviour->path, "%s", wire_take_text(wire));
    }
    const char *text = wire_take_text(wire);
    if (wire->is_broken)
        return;
    step_log_add(&in->session->steps, deed.time_us, deed.agent, kind, action,
                 misbehaviour->kind ? misbehaviour : NULL, text);
    deed.action = action < 0 || !actions ? NULL : actions[action].name;
    if (misbehaviour->kind)
        session_note_misbehaviour(in->session, &deed);
}

static void take_signal(struct intake *in)
{
    struct wire *wire = in->wire;
    st_signal signal = {.struct_size = sizeof signal, .type = wire_take_text(wire)};
    const char **texts[] = {&signal.id, &signal.reply_to, &signal.stance, &signal.content};
    signal.source = wire_take_text(wire);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = wire_take_text_or_null(wire);
    signal.flags = (uint32_t)wire_take_number(wire);
    signal.timestamp_ms = (int64_t)wire_take_number(wire);
    take_changes(wire, &signal.usage, sizeof signal.usage, UINT64_MAX);
    signal.target_count = wire_take_below(wire, (uint64_t)(wire->end - wire->at) + 1);
    const char **targets = arena_alloc(&in->arena, signal.target_count * sizeof(const char *));
    for (uint64_t i = 0; i < signal.target_count; i++)
        targets[i] = wire_take_text(wire);
    signal.targets = targets;
    if (!wire->is_broken && !signal_queue_push(&in->session->emitted, &signal))
        in->session->signals_dropped++;
}

static void take_secret(struct intake *in)
{
    size_t size = 0;
    const char *text = wire_take_bytes(in->wire, &size);
    secrets_add_spelling(in->session->setup.secrets, text, size);
}

static void take_events(struct intake *in)
{
    struct recorder *recorder = in->session->recorder;
    uint32_t thread = (uint32_t)wire_take_below(in->wire, MOST_LANES + 1);
    struct buffer batch = {0};
    batch.data = (char *)wire_take_bytes(in->wire, &batch.size);
    if (recorder && thread && batch.size)
        recorder->take(recorder, thread, &batch);
}

static void take_samples(struct intake *in)
{
    struct updates *news = in->news;
    size_t size = 0;
    news->sample_number = (uint32_t)wire_take_number(in->wire);
    news->sampled_us = wire_take_time(in->wire);
    const char *batch = wire_take_bytes(in->wire, &size);
    buffer_truncate(&news->samples, 0);
    buffer_add(&news->samples, batch, size);
    if (!sample_batch_is_sound(&news->samples, in->session->run.agent_count)) {
        in->wire->is_broken = true;
        buffer_truncate(&news->samples, 0);
    }
}

static void take_pulse(struct intake *in)
{
    struct pulse *pulse = &in->news->pulse;
    uint64_t dropped_before = pulse->signals_dropped;
    pulse->now_us = wire_take_time(in->wire);
    pulse->awake_us = wire_take_time(in->wire);
    pulse->playing = (uint32_t)wire_take_number(in->wire);
    pulse->ended = (uint32_t)wire_take_number(in->wire);
    pulse->signals_dropped = wire_take_number(in->wire);
    in->session->signals_dropped += pulse->signals_dropped - dropped_before;
}

static void take_note(struct wire *wire, struct error *note)
{
    const char *text = wire_take_text(wire);
    if (*text)
        error_set(note, "%s", text);
}

static void take_tally(struct intake *in)
{
    struct observed *observed = &in->news->observed;
    take_changes(in->wire, &observed->tally, sizeof observed->tally, WORD_LIMIT);
    take_note(in->wire, &observed->notes.first_failure);
    take_note(in->wire, &observed->notes.shortage);
    take_note(in->wire, &observed->notes.stuck_at);
}

static void take_names(struct wire *wire, struct name_counts *counts)
{
    for (uint64_t left = wire_take_number(wire); left && !wire->is_broken; left--) {
        const char *name = wire_take_text(wire);
        uint64_t count = wire_take_number(wire), bytes = wire_take_number(wire);
        name_counts_add(counts, name, count, bytes);
        if (wire_take_number(wire))
            take_changes(wire, name_counts_latency(counts, name), sizeof(struct histogram),
                         WORD_LIMIT);
    }
}

static void take_set(struct wire *wire, struct map *set)
{
    for (uint64_t hash = 0; (hash = wire_take_number(wire));)
        map_put(set, hash, 0);
}

static void take_coverage(struct intake *in)
{
    struct coverage *coverage = &in->news->observed.coverage;
    take_names(in->wire, &coverage->actions);
    take_names(in->wire, &coverage->message_types);
    take_names(in->wire, &coverage->error_codes);
    take_names(in->wire, &coverage->misbehaviours);
    take_set(in->wire, &coverage->action_pairs);
    take_set(in->wire, &coverage->states);
}

bool updates_take(struct updates *news, struct session *session, struct wire *message)
{
    static void (*const readers[UPDATE_KINDS])(struct intake *) = {
        [UPDATE_SECRET] = take_secret,    [UPDATE_FINDING] = take_finding,
        [UPDATE_STEP] = take_step,        [UPDATE_SIGNAL] = take_signal,
        [UPDATE_EVENTS] = take_events,    [UPDATE_SAMPLES] = take_samples,
        [UPDATE_PULSE] = take_pulse,      [UPDATE_TALLY] = take_tally,
        [UPDATE_COVERAGE] = take_coverage};
    struct intake in = {news, session, message, {0}};
    while (wire_has_more(message)) {
        uint64_t kind = wire_take_below(message, UPDATE_KINDS);
        if (readers[kind])
            readers[kind](&in);
        else if (kind == UPDATE_FAILED || kind == UPDATE_QUITS)
            take_note(message, kind == UPDATE_FAILED ? &news->failure : &news->farewell);
        else
            *(kind == UPDATE_READY ? &news->is_ready : &news->is_done) = !message->is_broken;
        arena_reset(&in.arena);
    }
    arena_free(&in.arena);
    return !message->is_broken;
}

void updates_free(struct updates *news)
{
    buffer_free(&news->samples);
    coverage_free(&news->observed.coverage);
}
