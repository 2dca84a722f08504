/* Parses each distinct payload once, for all the agents of one thread that receive it. */
#pragma once

#include "engine/recent_messages.h"
#include "value/json_read.h"

enum { SMALL_PAYLOAD_SLOTS = 512, LARGE_PAYLOAD_SLOTS = 32 };

struct payload {
    const char *data; /* followed by a NUL */
    uint64_t size, hash;
    const st_value *value;
    enum json_status status; /* JSON_INVALID for a binary payload */
    struct snippet *snippet;
    struct arena arena;
};

/* A zeroed one is empty. */
struct payloads {
    struct payload small[SMALL_PAYLOAD_SLOTS], large[LARGE_PAYLOAD_SLOTS], huge;
    struct payload *latest; /* a broadcast mostly reaches its receivers one after the other */
    struct json_reader reader;
    struct snippet_pool snippets;
    uint32_t lookups, hits;
    uint32_t windows_off; /* while no payload repeats, one slot does for all */
    uint64_t parses, large_parses;
};

/* `data` is followed by a NUL. The result lasts until payloads_done(). */
const struct payload *payloads_get(struct payloads *payloads, const char *data, size_t size,
                                   bool binary);
void payloads_done(struct payloads *payloads);
void payloads_free(struct payloads *payloads);
