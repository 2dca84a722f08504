/* An event is its kind; as LEB128 numbers the agent, the time since the last event, `number` and
 * `flags`; and the two texts, each with its size before it and a NUL after. If a frame's bytes are
 * in the batch already, its kind has REPEATED set, and their offset replaces them. */
#include "engine/event_log.h"
#include "base/hash.h"
#include "base/wire.h"

enum { REPEATED = 0x80, BATCH_BYTES = 128 * 1024, LONGEST_HEAD = 80 };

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
        at = wire_store_number(at, numbers[i]);
    at = wire_store_number(put_text(at, event.text, text_size), event.size);
    if (earlier && !repeated)
        *earlier =
            (struct earlier_frame){(uint32_t)(at - batch->events.data), (uint32_t)event.size};
    at = repeated ? wire_store_number(at, earlier->offset) : put_text(at, event.data, event.size);
    batch->time_us = thread->now_us;
    buffer_truncate(&batch->events, (size_t)(at - batch->events.data));
    if (batch->events.size > BATCH_BYTES)
        event_flush(thread);
}

bool event_read(const char *batch, size_t size, size_t *at, struct event *event)
{
    unsigned first = (unsigned char)batch[*at];
    struct wire wire = wire_of(batch + *at + 1, size - *at - 1), earlier = wire_of(batch, size);
    event->kind = first & ~(unsigned)REPEATED;
    event->agent = (uint32_t)wire_take_number(&wire, UINT64_MAX);
    event->time_us = (int64_t)((uint64_t)event->time_us + wire_take_number(&wire, UINT64_MAX));
    event->number = (int64_t)wire_take_number(&wire, UINT64_MAX);
    event->flags = wire_take_number(&wire, UINT64_MAX);
    event->text_size = wire_take_number(&wire, size);
    event->text = wire_take_sized(&wire, event->text_size);
    event->size = wire_take_number(&wire, size);
    earlier.at += first & REPEATED ? wire_take_number(&wire, size) : 0;
    event->data = wire_take_sized(first & REPEATED ? &earlier : &wire, event->size);
    *at = size - wire_left(&wire);
    return !wire.is_broken && !earlier.is_broken && event->kind && event->kind < EVENT_KINDS;
}
