#include "base/memory.h"
#include "cmd/cluster/updates.h"

static void add_value(struct buffer *out, const st_value *value)
{
    struct buffer json = {0};
    if (value)
        json_value(&(struct json_writer){.out = &json}, NULL, value);
    wire_text(out, json.data);
    buffer_free(&json);
}

/* Each is how many words to skip, plus one, and the new word. A zero ends them. */
static void add_changes(struct buffer *out, const void *now, const void *before, size_t size)
{
    for (size_t at = 0, next = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (memcmp(memcpy(&word, (const char *)now + at, sizeof word), (const char *)before + at,
                   sizeof word) == 0)
            continue;
        wire_number(out, (at - next) / sizeof word + 1);
        wire_number(out, word);
        next = at + sizeof word;
    }
    wire_number(out, 0);
}

void updates_add_secret(void *out, const char *text, size_t size)
{
    wire_number(out, UPDATE_SECRET);
    wire_bytes(out, text, size);
}

void updates_add_finding(struct buffer *out, const struct finding *finding, bool in_full)
{
    const char *const texts[] = {finding->category,
                                 finding->rule,
                                 finding->kind,
                                 finding->title,
                                 in_full ? finding->description : "",
                                 finding->agent};
    wire_number(out, UPDATE_FINDING);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wire_text(out, texts[i]);
    wire_number(out, finding->severity - ST_WARNING);
    wire_number(out, (uint64_t)finding->timestamp_ms);
    add_value(out, in_full ? finding->metadata : NULL);
    add_value(out, in_full ? finding->misbehaviours : NULL);
    wire_number(out, in_full ? finding->context_count : 0);
    for (size_t i = 0; in_full && i < finding->context_count; i++) {
        const struct context_message *message = &finding->context[i];
        const uint64_t numbers[] = {message->sent, message->binary, (uint64_t)message->timestamp_ms,
                                    message->size};
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            wire_number(out, numbers[k]);
        wire_bytes(out, message->data, message->kept);
    }
}

void updates_add_step(struct buffer *out, const struct past_step *step)
{
    const struct misbehaviour *misbehaviour = &step->misbehaviour;
    const uint64_t numbers[] = {UPDATE_STEP, (uint64_t)step->time_us,    step->agent,
                                step->kind,  (uint64_t)step->action + 1, misbehaviour->kind};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_number(out, numbers[i]);
    if (misbehaviour->kind) {
        wire_number(out, misbehaviour->variant);
        wire_number(out, misbehaviour->keeps_variant);
        wire_number(out, misbehaviour->pick);
        wire_text(out, misbehaviour->path);
    }
    wire_text(out, step->text);
}

void updates_add_signal(void *out, const st_signal *signal)
{
    const char *const texts[] = {signal->type,     signal->source, signal->id,
                                 signal->reply_to, signal->stance, signal->content};
    wire_number(out, UPDATE_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wire_text(out, texts[i]);
    wire_number(out, signal->flags);
    wire_number(out, (uint64_t)signal->timestamp_ms);
    add_changes(out, &signal->usage, &(st_usage){0}, sizeof(st_usage));
    wire_number(out, signal->target_count);
    for (uint64_t i = 0; i < signal->target_count; i++)
        wire_text(out, signal->targets[i]);
}

void updates_add_pulse(struct buffer *out, const struct pulse *pulse)
{
    const uint64_t numbers[] = {UPDATE_PULSE,
                                (uint64_t)pulse->now_us,
                                pulse->awake_us > 0 ? (uint64_t)pulse->awake_us : 0,
                                pulse->playing,
                                pulse->ended,
                                pulse->signals_dropped};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_number(out, numbers[i]);
}

static void add_note(struct buffer *out, const struct error *now, const struct error *told)
{
    wire_text(out, *told->text ? "" : now->text);
}

void updates_add_tally(struct buffer *out, const struct observed *now, struct observed *told)
{
    wire_number(out, UPDATE_TALLY);
    add_changes(out, &now->tally, &told->tally, sizeof now->tally);
    add_note(out, &now->notes.first_failure, &told->notes.first_failure);
    add_note(out, &now->notes.shortage, &told->notes.shortage);
    add_note(out, &now->notes.stuck_at, &told->notes.stuck_at);
    *told = *now;
}

static void add_names(struct buffer *out, const struct name_counts *counts)
{
    static const struct histogram empty;
    wire_number(out, counts->count);
    for (size_t i = 0; i < counts->count; i++) {
        const struct named_count *entry = &counts->all[i];
        wire_text(out, entry->name);
        wire_number(out, entry->count);
        wire_number(out, entry->bytes);
        wire_number(out, entry->latency != NULL);
        if (entry->latency)
            add_changes(out, entry->latency, &empty, sizeof empty);
    }
}

static void add_set(struct buffer *out, const struct map *set)
{
    uint32_t place = 0;
    for (uint64_t hash = 1; hash;)
        wire_number(out, hash = map_next(set, &place));
}

void updates_add_coverage(struct buffer *out, const struct coverage *coverage)
{
    wire_number(out, UPDATE_COVERAGE);
    add_names(out, &coverage->actions);
    add_names(out, &coverage->message_types);
    add_names(out, &coverage->error_codes);
    add_names(out, &coverage->misbehaviours);
    add_set(out, &coverage->action_pairs);
    add_set(out, &coverage->states);
}
