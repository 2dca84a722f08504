#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>

struct map_entry {
    uint64_t hash; /* 0 marks a free entry */
    int64_t value;
};

static uint64_t never_zero(uint64_t hash)
{
    return hash ? hash : UINT64_MAX;
}

static struct map_entry *entry_for(const struct map *map, uint64_t hash)
{
    uint64_t mask = map->capacity - 1, at = hash & mask;
    while (map->entries[at].hash && map->entries[at].hash != hash)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 4;
    map->entries = must_zalloc(map->capacity, sizeof *map->entries);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].hash)
            *entry_for(map, old.entries[i].hash) = old.entries[i];
    free(old.entries);
}

int64_t *map_find(const struct map *map, uint64_t hash)
{
    if (!map->count)
        return NULL;
    struct map_entry *entry = entry_for(map, never_zero(hash));
    return entry->hash ? &entry->value : NULL;
}

int64_t map_get(const struct map *map, uint64_t hash)
{
    const int64_t *value = map_find(map, hash);
    return value ? *value : 0;
}

void map_put(struct map *map, uint64_t hash, int64_t value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_entry *entry = entry_for(map, never_zero(hash));
    map->count += !entry->hash;
    *entry = (struct map_entry){never_zero(hash), value};
}

int64_t map_count(struct map *map, uint64_t hash)
{
    int64_t count = map_get(map, hash) + 1;
    map_put(map, hash, count);
    return count;
}

void map_put_all(struct map *into, const struct map *from)
{
    for (uint32_t i = 0; i < from->capacity; i++)
        if (from->entries[i].hash)
            map_put(into, from->entries[i].hash, from->entries[i].value);
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

uint64_t map_next(const struct map *map, uint32_t *place)
{
    uint64_t hash = 0;
    while (!hash && *place < map->capacity)
        hash = map->entries[(*place)++].hash;
    return hash;
}
