/* An agent's last messages. The agents that receive one broadcast share one copy of it. */
#pragma once

#include "finding/finding.h"

/* The start of one message. It stays on one thread. */
struct snippet {
    union {
        uint64_t size; /* of the whole message */
        struct snippet *next_free;
    };
    uint32_t references;
    uint16_t kept;
    bool binary, sent;
    char data[];
};

/* Small snippets that are free for reuse. A zeroed pool is empty. */
struct snippet_pool {
    struct snippet *free;
};

struct recent_messages {
    struct {
        struct snippet *snippet;
        int64_t time_us;
    } ring[CONTEXT_LIMIT];
    unsigned next;
};

/* It has no references yet. */
struct snippet *snippet_new(struct snippet_pool *pool, const char *data, size_t size, bool binary,
                            bool sent);
void snippet_release(struct snippet_pool *pool, struct snippet *snippet);
void snippet_pool_free(struct snippet_pool *pool);

void recent_messages_add(struct recent_messages *history, struct snippet_pool *pool,
                         struct snippet *snippet, int64_t time_us);
/* Fills `out` with up to `wanted` of the newest messages, oldest first, and returns how many. */
size_t recent_messages_last(const struct recent_messages *history, size_t wanted, int64_t epoch_ms,
                            struct context_message out[CONTEXT_LIMIT]);
void recent_messages_clear(struct recent_messages *history, struct snippet_pool *pool);
