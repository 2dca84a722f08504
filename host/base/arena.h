/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include "base/buffer.h"

#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *next, *end;
    size_t first_size; /* of the first chunk; 0 for the usual size */
};

void *arena_alloc_slowly(struct arena *arena, size_t size);

/* Aligned to 8 bytes, and not zeroed. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (!arena->next || size > (size_t)(arena->end - arena->next))
        return arena_alloc_slowly(arena, size);
    arena->next += size;
    return arena->next - size;
}

void *arena_zalloc(struct arena *arena, size_t size);
/* The copy is followed by a NUL. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
/* Moves a buffer's bytes into the arena, and leaves the buffer empty. */
char *arena_take(struct arena *arena, struct buffer *text);
/* Makes room for item `count` of an array that only this function has ever sized. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);
/* Appends a zeroed item to `items` and yields it. */
#define ARENA_APPEND(arena, items, count)                                                          \
    (*((items) = arena_grow(arena, items, count, sizeof(__typeof__(*(items)))),                    \
       &(items)[(count)++]))
bool arena_owns(const struct arena *arena, const void *pointer);
/* Frees all that was allocated since `next` was `mark`. */
void arena_rewind(struct arena *arena, char *mark);
/* Frees everything, but keeps one small chunk for the next use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
