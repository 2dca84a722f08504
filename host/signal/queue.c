#include "signal/queue.h"

#include "base/memory.h"
#include "base/wire.h"

#include <stdlib.h>

enum { QUEUE_BYTES = 64 << 20 };

void signal_queue_init(struct signal_queue *queue)
{
    *queue = (struct signal_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void signal_queue_free(struct signal_queue *queue)
{
    pthread_mutex_destroy(&queue->lock);
    buffer_free(&queue->bytes);
}

/* Passes all but the targets, which follow. */
static void pass_signal(struct wire *wire, st_signal *signal)
{
    wire_pass_text(wire, &signal->type);
    wire_pass_text(wire, &signal->source);
    wire_pass_text_or_null(wire, &signal->id);
    wire_pass_text_or_null(wire, &signal->reply_to);
    wire_pass_text_or_null(wire, &signal->stance);
    wire_pass_text_or_null(wire, &signal->content);
    WIRE_PASS(wire, signal->flags, UINT32_MAX);
    WIRE_PASS(wire, signal->timestamp_ms, UINT64_MAX);
    wire_pass_words(wire, &signal->usage, NULL, sizeof signal->usage, UINT64_MAX);
    WIRE_PASS(wire, signal->target_count, wire_left(wire));
}

bool signal_queue_push(struct signal_queue *queue, const st_signal *signal)
{
    st_signal copy = *signal;
    pthread_mutex_lock(&queue->lock);
    bool has_room = queue->bytes.size < QUEUE_BYTES;
    if (has_room) {
        pass_signal(&(struct wire){.out = &queue->bytes}, &copy);
        for (uint64_t i = 0; i < signal->target_count; i++)
            wire_text(&queue->bytes, signal->targets[i]);
    }
    pthread_mutex_unlock(&queue->lock);
    return has_room;
}

struct buffer signal_queue_take(struct signal_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct buffer bytes = queue->bytes;
    queue->bytes = (struct buffer){0};
    pthread_mutex_unlock(&queue->lock);
    return bytes;
}

bool signals_read(const struct buffer *bytes, signal_fn *each, void *user)
{
    struct wire wire = wire_of(bytes->data, bytes->size);
    while (wire_has_more(&wire)) {
        st_signal signal = {.struct_size = sizeof signal};
        pass_signal(&wire, &signal);
        const char **targets = must_zalloc(signal.target_count, sizeof(const char *));
        for (uint64_t i = 0; i < signal.target_count; i++)
            targets[i] = wire_take_text(&wire);
        signal.targets = targets;
        if (!wire.is_broken)
            each(user, &signal);
        free(targets);
    }
    return !wire.is_broken;
}

void signal_queue_drain(struct signal_queue *queue, signal_fn *each, void *user)
{
    struct buffer bytes = signal_queue_take(queue);
    signals_read(&bytes, each, user);
    buffer_free(&bytes);
}
