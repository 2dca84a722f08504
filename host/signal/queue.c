#include "signal/queue.h"

#include "base/memory.h"

#include <stdlib.h>

enum { QUEUE_BYTES = 64 << 20 };

/* A queued signal's header. Its texts and targets follow, each after a byte that is 0 for NULL. */
struct head {
    uint64_t flags, target_count;
    int64_t timestamp_ms;
    st_usage usage;
};

void signal_queue_init(struct signal_queue *queue)
{
    *queue = (struct signal_queue){0};
    pthread_mutex_init(&queue->lock, NULL);
}

void signal_queue_free(struct signal_queue *queue)
{
    pthread_mutex_destroy(&queue->lock);
    buffer_free(&queue->bytes);
}

static void put_text(struct buffer *bytes, const char *text)
{
    buffer_add_char(bytes, text ? 1 : 0);
    if (text)
        buffer_add(bytes, text, strlen(text) + 1);
}

static const char *take_text(const char **at)
{
    const char *text = *(*at)++ ? *at : NULL;
    *at += text ? strlen(text) + 1 : 0;
    return text;
}

bool signal_queue_push(struct signal_queue *queue, const st_signal *signal)
{
    struct head head = {signal->flags, signal->target_count, signal->timestamp_ms, signal->usage};
    const char *texts[] = {signal->id,       signal->type,   signal->source,
                           signal->reply_to, signal->stance, signal->content};
    pthread_mutex_lock(&queue->lock);
    bool has_room = queue->bytes.size < QUEUE_BYTES;
    if (has_room) {
        buffer_add(&queue->bytes, &head, sizeof head);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            put_text(&queue->bytes, texts[i]);
        for (uint64_t i = 0; i < signal->target_count; i++)
            put_text(&queue->bytes, signal->targets[i]);
    }
    pthread_mutex_unlock(&queue->lock);
    return has_room;
}

void signal_queue_drain(struct signal_queue *queue,
                        void (*each)(void *user, const st_signal *signal), void *user)
{
    pthread_mutex_lock(&queue->lock);
    struct buffer bytes = queue->bytes;
    queue->bytes = (struct buffer){0};
    pthread_mutex_unlock(&queue->lock);

    for (const char *at = buffer_text(&bytes), *end = at + bytes.size; at < end;) {
        struct head head;
        memcpy(&head, at, sizeof head);
        at += sizeof head;
        const char **targets = must_zalloc(head.target_count, sizeof(const char *));
        st_signal signal = {.struct_size = sizeof signal,
                            .flags = (uint32_t)head.flags,
                            .targets = targets,
                            .target_count = head.target_count,
                            .timestamp_ms = head.timestamp_ms,
                            .usage = head.usage};
        const char **texts[] = {&signal.id,       &signal.type,   &signal.source,
                                &signal.reply_to, &signal.stance, &signal.content};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = take_text(&at);
        for (uint64_t i = 0; i < head.target_count; i++)
            targets[i] = take_text(&at);
        each(user, &signal);
        free(targets);
    }
    buffer_free(&bytes);
}
