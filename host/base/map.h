/* A table from 64-bit hashes to 64-bit values. A zeroed map is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct map {
    struct map_entry *entries;
    uint32_t count, capacity;
};

/* NULL if the hash is absent. The pointer lasts until the next map_put(). */
int64_t *map_find(const struct map *map, uint64_t hash);
/* Returns the hash's value, or 0 if the hash is absent. */
int64_t map_get(const struct map *map, uint64_t hash);
void map_put(struct map *map, uint64_t hash, int64_t value);
/* Adds one to a hash's value, which starts at 0, and returns the sum. */
int64_t map_count(struct map *map, uint64_t hash);
void map_put_all(struct map *into, const struct map *from);
/* The next hash, in no order, from a `place` that starts at 0. After the last, 0. */
uint64_t map_next(const struct map *map, uint32_t *place);
void map_free(struct map *map);
