/* Records as bytes: numbers as LEB128, and texts with their size before them and a NUL after. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* Times and counts from another machine are at most this, so that sums cannot overflow. */
#define WIRE_LARGEST ((1ULL << 52) - 1)

/* Stores a number at `at`, which has room for 10 bytes, and returns its end. */
static inline char *wire_store_number(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

void wire_number(struct buffer *out, uint64_t number);
void wire_bytes(struct buffer *out, const void *data, size_t size);
/* `text` may be NULL. */
void wire_text(struct buffer *out, const char *text);

/* A reader. Once it `is_broken`, each read gives 0, "" or NULL, so one last check will do. */
struct wire {
    const char *at, *end;
    bool is_broken;
    struct buffer *out; /* if set, the wire_pass functions write here instead of reading */
};

struct wire wire_of(const char *data, size_t size);
/* A number above `most` breaks the wire. */
uint64_t wire_take_number(struct wire *wire, uint64_t most);
/* Takes `size` bytes and the NUL after them. */
const char *wire_take_sized(struct wire *wire, size_t size);
const char *wire_take_bytes(struct wire *wire, size_t *size);
const char *wire_take_text(struct wire *wire);
const char *wire_take_text_or_null(struct wire *wire);

static inline bool wire_has_more(const struct wire *wire)
{
    return !wire->is_broken && wire->at < wire->end;
}

static inline size_t wire_left(const struct wire *wire)
{
    return (size_t)((uintptr_t)wire->end - (uintptr_t)wire->at);
}

/* To pass a field is to write it if the wire has `out`, and otherwise to read it. One function
 * that passes each field of a record is thus both its writer and its reader. */
uint64_t wire_pass_number(struct wire *wire, uint64_t number, uint64_t most);
#define WIRE_PASS(wire, field, most)                                                               \
    ((field) = (__typeof__(field))wire_pass_number(wire, (uint64_t)(field), most))
void wire_pass_bytes(struct wire *wire, const char **data, size_t *size);
void wire_pass_text(struct wire *wire, const char **text);
void wire_pass_text_or_null(struct wire *wire, const char **text);
/* Passes the 64-bit words that differ from those of `before`, or from 0 if that is NULL. */
void wire_pass_words(struct wire *wire, void *words, const void *before, size_t size,
                     uint64_t most);
