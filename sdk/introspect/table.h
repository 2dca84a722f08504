/* A growable array that is also a hash table, keyed by the first 64 bits of each item. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOWHERE UINT32_MAX

/* Start with {.item_size = ...}. */
struct table {
    size_t item_size;
    char *items;
    uint32_t count, capacity;
    uint32_t *slots; /* twice `capacity`; an item's index plus one, under a tag */
};

/* These names are global in a program that embeds the library, hence the prefix. */
uint64_t sti_hash(const char *text);
uint64_t sti_mix(uint64_t a, uint64_t b);

/* Makes sure that `more` items can be added. */
bool sti_reserve(struct table *table, uint64_t more);
uint32_t sti_find(const struct table *table, uint64_t key);
/* Adds a zeroed item. A lookup finds the first item with a key, and never finds key 0. */
uint32_t sti_add(struct table *table, uint64_t key);
void sti_clear(struct table *table);

static inline void *table_at(const struct table *table, uint32_t index)
{
    return table->items + index * table->item_size;
}
