#include "base/arena.h"

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_CHUNK = 4096, LARGEST_KEPT_CHUNK = 256 * 1024 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    char data[];
};

void *arena_alloc_slowly(struct arena *arena, size_t size)
{
    size_t wanted = arena->first_size ? arena->first_size : USUAL_CHUNK;
    if (arena->chunks)
        wanted = 2 * arena->chunks->size;
    if (wanted > LARGEST_KEPT_CHUNK)
        wanted = LARGEST_KEPT_CHUNK;
    if (wanted < size)
        wanted = size;
    struct arena_chunk *chunk = must_alloc(sizeof *chunk + wanted);
    chunk->older = arena->chunks;
    chunk->size = wanted;
    arena->chunks = chunk;
    arena->next = chunk->data + size;
    arena->end = chunk->data + wanted;
    return chunk->data;
}

void *arena_zalloc(struct arena *arena, size_t size)
{
    return memset(arena_alloc(arena, size), 0, size);
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    return arena_take(arena, &text);
}

char *arena_take(struct arena *arena, struct buffer *text)
{
    char *copy = arena_copy(arena, text->data, text->size);
    buffer_free(text);
    return copy;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = arena_zalloc(arena, (count ? count * 2 : 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

bool arena_owns(const struct arena *arena, const void *pointer)
{
    for (const struct arena_chunk *chunk = arena->chunks; chunk; chunk = chunk->older)
        if ((uintptr_t)pointer - (uintptr_t)chunk->data < chunk->size)
            return true;
    return false;
}

void arena_rewind(struct arena *arena, char *mark)
{
    struct arena_chunk *chunk = arena->chunks;
    while (chunk && (uintptr_t)mark - (uintptr_t)chunk->data > chunk->size) {
        arena->chunks = chunk->older;
        free(chunk);
        chunk = arena->chunks;
    }
    arena->next = chunk ? mark : NULL;
    arena->end = chunk ? chunk->data + chunk->size : NULL;
}

void arena_reset(struct arena *arena)
{
    struct arena_chunk *newest = arena->chunks;
    if (!newest || newest->size > LARGEST_KEPT_CHUNK) {
        arena_free(arena);
        return;
    }
    arena_free(&(struct arena){.chunks = newest->older});
    newest->older = NULL;
    arena->next = newest->data;
}

void arena_free(struct arena *arena)
{
    arena_rewind(arena, NULL);
}
