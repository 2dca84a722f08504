/*
 * Events as bytes: the kind, and then as LEB128 numbers the agent, the time since the last event,
 * `number` and `flags`, and the two texts, each with its size before it and a NUL after. Where a
 * frame's bytes are in the batch already, its kind has REPEATED set, and their offset stands for
 * them.
 */
#include "engine/event_log.h"
#include "base/hash.h"

enum { REPEATED = 0x80, BATCH_BYTES = 128 * 1024, LONGEST_HEAD = 80 };

static char *put_number(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

static char *put_text(char *at, const char *text, size_t size)
{
    if (size)
        memcpy(at, text, size);
    at[size] = '\0';
    return at + size + 1;
}

void event_flush(struct thread_context *thread)
{
    struct recorder *recorder = thread->session->recorder;
    if (!thread->batch.events.size)
        return;
    recorder->take(recorder, thread->number, &thread->batch.events);
    buffer_truncate(&thread->batch.events, 0);
    memset(thread->batch.frames, 0, sizeof thread->batch.frames);
    thread->batch.time_us = 0;
}

void event_record(struct thread_context *thread, struct event event)
{
    struct batch *batch = &thread->batch;
    if (!thread->session->recorder)
        return;
    struct earlier_frame *earlier =
        event.kind == EVENT_FRAME
            ? &batch->frames[hash_bytes(0, event.data, event.size) % FRAMES_REMEMBERED]
            : NULL;
    bool repeated = earlier && earlier->offset && earlier->size == event.size &&
                    memcmp(batch->events.data + earlier->offset, event.data, event.size) == 0;
    size_t text_size = event.text_size || !event.text ? event.text_size : strlen(event.text);
    char *at =
        buffer_extend(&batch->events, LONGEST_HEAD + text_size + (repeated ? 0 : event.size));
    *at++ = (char)(event.kind | (repeated ? REPEATED : 0));
    const uint64_t numbers[] = {event.agent, (uint64_t)(thread->now_us - batch->time_us),
                                (uint64_t)event.number, event.flags, text_size};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        at = put_number(at, numbers[i]);
    at = put_number(put_text(at, event.text, text_size), event.size);
    if (earlier && !repeated)
        *earlier =
            (struct earlier_frame){(uint32_t)(at - batch->events.data), (uint32_t)event.size};
    at = repeated ? put_number(at, earlier->offset) : put_text(at, event.data, event.size);
    batch->time_us = thread->now_us;
    buffer_truncate(&batch->events, (size_t)(at - batch->events.data));
    if (batch->events.size > BATCH_BYTES)
        event_flush(thread);
}

static uint64_t take_number(const char *batch, size_t size, size_t *at)
{
    uint64_t number = 0;
    for (unsigned shift = 0; *at < size && shift < 64; shift += 7) {
        number |= (uint64_t)(batch[*at] & 0x7F) << shift;
        if (!(batch[(*at)++] & 0x80))
            break;
    }
    return number;
}

static const char *text_at(const char *batch, size_t size, size_t at, size_t length)
{
    return at < size && length < size - at && !batch[at + length] ? batch + at : NULL;
}

bool event_read(const char *batch, size_t size, size_t *at, struct event *event)
{
    unsigned first = (unsigned char)batch[(*at)++];
    event->kind = first & ~(unsigned)REPEATED;
    event->agent = (uint32_t)take_number(batch, size, at);
    event->time_us = (int64_t)((uint64_t)event->time_us + take_number(batch, size, at));
    event->number = (int64_t)take_number(batch, size, at);
    event->flags = take_number(batch, size, at);
    event->text_size = take_number(batch, size, at);
    if (!(event->text = text_at(batch, size, *at, event->text_size)))
        return false;
    *at += event->text_size + 1;
    event->size = take_number(batch, size, at);
    event->data =
        text_at(batch, size, first & REPEATED ? take_number(batch, size, at) : *at, event->size);
    *at += first & REPEATED ? 0 : event->size + 1;
    return event->data && event->kind && event->kind < EVENT_KINDS;
}
