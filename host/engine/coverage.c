#include "engine/coverage.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define OTHERS "(others)"

enum { MOST_NAMES = 500, MOST_STATES = 100000, STATE_DEPTH = 4, ITEMS_LOOKED_AT = 8 };

static struct named_count *entry_for(struct name_counts *counts, const char *name)
{
    size_t size = utf8_cut(name, strnlen(name, LONGEST_COUNTED_NAME + 1), LONGEST_COUNTED_NAME);
    uint64_t hash = hash_bytes(0, name, size);
    const int64_t *known = map_find(&counts->index, hash);
    if (known)
        return &counts->all[*known];
    if (counts->count >= MOST_NAMES && strcmp(name, OTHERS) != 0)
        return entry_for(counts, OTHERS);
    map_put(&counts->index, hash, (int64_t)counts->count);
    APPEND(counts->all, counts->count) =
        (struct named_count){.name = or_out_of_memory(strndup(name, size))};
    return &counts->all[counts->count - 1];
}

bool name_counts_add(struct name_counts *counts, const char *name, uint64_t times, uint64_t bytes)
{
    size_t before = counts->count;
    struct named_count *entry = entry_for(counts, name);
    entry->count += times;
    entry->bytes += bytes;
    return counts->count > before;
}

struct histogram *name_counts_latency(struct name_counts *counts, const char *name)
{
    struct named_count *entry = entry_for(counts, name);
    return entry->latency ? entry->latency
                          : (entry->latency = must_zalloc(1, sizeof *entry->latency));
}

uint64_t name_counts_of(const struct name_counts *counts, const char *name)
{
    const int64_t *known = map_find(
        &counts->index, hash_bytes(0, name, utf8_cut(name, strlen(name), LONGEST_COUNTED_NAME)));
    return known ? counts->all[*known].count : 0;
}

static bool add_new(struct map *set, uint64_t hash)
{
    if (set->count == MOST_STATES || map_find(set, hash))
        return false;
    map_put(set, hash, 0);
    return true;
}

bool coverage_add_pair(struct coverage *coverage, const char *earlier, const char *later)
{
    return add_new(&coverage->action_pairs, hash_text(hash_text(0, earlier), later));
}

/* Negative, 0, 1, a few, or more. */
static int rough_size(double number)
{
    return number < 0 ? -1 : number < 3 ? (int)ceil(number) : number < 10 ? 3 : 4;
}

/* The items of a list, or of a map keyed by ids, count as a set. */
static uint64_t outline(const st_value *value, int depth)
{
    double number = value_type(value) == ST_TEXT ? value->size > 0
                                                 : (double)value_size(value) + value_truth(value);
    value_number(value, &number);
    uint64_t hash = hash_bytes(value_type(value), &(int){rough_size(number)}, sizeof(int)),
             items = 0;
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && depth < STATE_DEPTH && i < value->size;
         i++) {
        const char *key = value_key_at(value, i);
        bool is_field =
            key && !strpbrk(key, "0123456789-") && (!depth || value->size <= ITEMS_LOOKED_AT);
        if (is_field)
            hash += hash_text(outline(value_at(value, i), depth + 1), key);
        else if (i < ITEMS_LOOKED_AT)
            items |= 1ULL << outline(value_at(value, i), depth + 1) % 64;
    }
    return hash_bytes(hash, &items, sizeof items);
}

bool coverage_add_state(struct coverage *coverage, const st_value *state)
{
    return state && add_new(&coverage->states, outline(state, 0));
}

static void merge_names(struct name_counts *into, const struct name_counts *from)
{
    for (size_t i = 0; i < from->count; i++) {
        const struct named_count *entry = &from->all[i];
        name_counts_add(into, entry->name, entry->count, entry->bytes);
        if (entry->latency)
            histogram_merge(name_counts_latency(into, entry->name), entry->latency);
    }
}

void coverage_merge(struct coverage *into, const struct coverage *from)
{
    merge_names(&into->actions, &from->actions);
    merge_names(&into->message_types, &from->message_types);
    merge_names(&into->error_codes, &from->error_codes);
    merge_names(&into->refusals, &from->refusals);
    merge_names(&into->misbehaviours, &from->misbehaviours);
    map_put_all(&into->action_pairs, &from->action_pairs);
    map_put_all(&into->states, &from->states);
}

static void free_names(struct name_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++) {
        free(counts->all[i].name);
        free(counts->all[i].latency);
    }
    free(counts->all);
    map_free(&counts->index);
}

void coverage_free(struct coverage *coverage)
{
    free_names(&coverage->actions);
    free_names(&coverage->message_types);
    free_names(&coverage->error_codes);
    free_names(&coverage->refusals);
    free_names(&coverage->misbehaviours);
    map_free(&coverage->action_pairs);
    map_free(&coverage->states);
}
