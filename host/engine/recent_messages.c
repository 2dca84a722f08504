#include "engine/recent_messages.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

enum { POOLED_BYTES = 120 };

struct snippet *snippet_new(struct snippet_pool *pool, const char *data, size_t size, bool binary,
                            bool sent)
{
    size_t kept = utf8_cut(data, size, CONTEXT_BYTES);
    struct snippet *snippet = kept <= POOLED_BYTES ? pool->free : NULL;
    if (snippet)
        pool->free = snippet->next_free;
    else
        snippet = must_alloc(sizeof *snippet + (kept > POOLED_BYTES ? kept : POOLED_BYTES));
    *snippet =
        (struct snippet){.size = size, .kept = (uint16_t)kept, .binary = binary, .sent = sent};
    memcpy(snippet->data, data, kept);
    return snippet;
}

void snippet_release(struct snippet_pool *pool, struct snippet *snippet)
{
    if (!snippet || --snippet->references)
        return;
    if (snippet->kept > POOLED_BYTES) {
        free(snippet);
        return;
    }
    snippet->next_free = pool->free;
    pool->free = snippet;
}

void snippet_pool_free(struct snippet_pool *pool)
{
    while (pool->free) {
        struct snippet *next = pool->free->next_free;
        free(pool->free);
        pool->free = next;
    }
}

void recent_messages_add(struct recent_messages *history, struct snippet_pool *pool,
                         struct snippet *snippet, int64_t time_us)
{
    snippet->references++;
    snippet_release(pool, history->ring[history->next].snippet);
    history->ring[history->next].snippet = snippet;
    history->ring[history->next].time_us = time_us;
    history->next = (history->next + 1) % CONTEXT_LIMIT;
}

size_t recent_messages_last(const struct recent_messages *history, size_t wanted, int64_t epoch_ms,
                            struct context_message out[CONTEXT_LIMIT])
{
    size_t count = 0;
    for (size_t back = wanted < CONTEXT_LIMIT ? wanted : CONTEXT_LIMIT; back > 0; back--) {
        size_t at = (history->next + CONTEXT_LIMIT - back) % CONTEXT_LIMIT;
        const struct snippet *snippet = history->ring[at].snippet;
        if (snippet)
            out[count++] = (struct context_message){
                .sent = snippet->sent,
                .binary = snippet->binary,
                .timestamp_ms = epoch_ms + history->ring[at].time_us / US_PER_MS,
                .data = snippet->data,
                .kept = snippet->kept,
                .size = snippet->size,
            };
    }
    return count;
}

void recent_messages_clear(struct recent_messages *history, struct snippet_pool *pool)
{
    for (size_t i = 0; i < CONTEXT_LIMIT; i++)
        snippet_release(pool, history->ring[i].snippet);
    *history = (struct recent_messages){0};
}
