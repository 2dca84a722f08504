/* Numbers as LEB128, and texts with their size before them and a NUL after. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

void wire_number(struct buffer *out, uint64_t number);
void wire_bytes(struct buffer *out, const void *data, size_t size);
/* NULL arrives as NULL. */
void wire_text(struct buffer *out, const char *text);

/* Once it `is_broken`, every read gives 0 or "", so one check after many reads will do. */
struct wire {
    const char *at, *end;
    bool is_broken;
};

uint64_t wire_take_number(struct wire *wire);
uint64_t wire_take_below(struct wire *wire, uint64_t limit);
/* A time since the run began. */
int64_t wire_take_time(struct wire *wire);
const char *wire_take_bytes(struct wire *wire, size_t *size);
const char *wire_take_text(struct wire *wire);
const char *wire_take_text_or_null(struct wire *wire);

static inline bool wire_has_more(const struct wire *wire)
{
    return !wire->is_broken && wire->at < wire->end;
}
