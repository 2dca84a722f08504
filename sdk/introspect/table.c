#include "table.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16, MOST_ITEMS = 1 << 30 };

uint64_t sti_mix(uint64_t a, uint64_t b)
{
    uint64_t bits = (a ^ a >> 31) * 0x9e3779b97f4a7c15U + b + 1;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return bits ^ bits >> 32;
}

uint64_t sti_hash(const char *text)
{
    size_t size = strlen(text);
    uint64_t hash = size, word = 0;
    for (; size >= sizeof word; size -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = sti_mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)text[size - 1];
    hash = sti_mix(sti_mix(hash, 0), word);
    return hash ? hash : 1;
}

static uint64_t key_at(const struct table *table, uint32_t index)
{
    return *(const uint64_t *)table_at(table, index);
}

static uint32_t mask_of(const struct table *table)
{
    return (uint32_t)(2 * (uint64_t)table->capacity - 1);
}

/* A slot's spare bits hold some of its key, so that a lookup rarely reads another item. */
static uint32_t tag_of(const struct table *table, uint64_t key)
{
    return (uint32_t)(key >> 32) & ~mask_of(table);
}

static uint32_t *slot_for(const struct table *table, uint64_t key)
{
    uint32_t mask = mask_of(table), tag = tag_of(table, key), at = (uint32_t)key & mask;
    while (table->slots[at] && ((table->slots[at] & ~mask) != tag ||
                                key_at(table, (table->slots[at] & mask) - 1) != key))
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void index_item(struct table *table, uint32_t index)
{
    uint32_t *slot = key_at(table, index) ? slot_for(table, key_at(table, index)) : NULL;
    if (slot && !*slot)
        *slot = tag_of(table, key_at(table, index)) | (index + 1);
}

bool sti_reserve(struct table *table, uint64_t more)
{
    if (more <= table->capacity - table->count)
        return true;
    if (more > MOST_ITEMS - table->count)
        return false;
    size_t capacity = FIRST_CAPACITY;
    while (capacity < table->count + more)
        capacity *= 2;
    char *items = realloc(table->items, capacity * table->item_size);
    if (!items)
        return false;
    table->items = items;
    uint32_t *slots = calloc(2 * capacity, sizeof *slots);
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->capacity = (uint32_t)capacity;
    for (uint32_t i = 0; i < table->count; i++)
        index_item(table, i);
    return true;
}

uint32_t sti_find(const struct table *table, uint64_t key)
{
    return table->count && key ? (*slot_for(table, key) & mask_of(table)) - 1 : NOWHERE;
}

uint32_t sti_add(struct table *table, uint64_t key)
{
    void *item = memset(table_at(table, table->count), 0, table->item_size);
    memcpy(item, &key, sizeof key);
    index_item(table, table->count);
    return table->count++;
}

void sti_clear(struct table *table)
{
    free(table->items);
    free(table->slots);
    *table = (struct table){.item_size = table->item_size};
}
