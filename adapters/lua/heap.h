/* A bounded allocator for a Lua state, fast for the small tables that messages become. */
#pragma once

#include <stddef.h>

enum { HEAP_SIZES = 16 };

/* Start with {.limit = ...}. */
struct heap {
    size_t limit, bytes;
    void *spare[HEAP_SIZES]; /* freed blocks, by size */
    void *slabs;
    char *next, *end;
};

/* A lua_Alloc, whose first argument is the heap. */
void *heap_allocate(void *heap, void *block, size_t old_size, size_t size);
void heap_free(struct heap *heap);
