#include "engine/payloads.h"

#include "base/hash.h"

enum {
    SMALL_BYTES = 1024,
    LARGE_BYTES = 128 * 1024,
    FIRST_CHUNK_BYTES = 496,
    WINDOW = 4096,
    FEWEST_USEFUL_HITS = WINDOW / 20,
    WINDOWS_OFF = 15,
};

static void empty(struct payloads *payloads, struct payload *slot)
{
    snippet_release(&payloads->snippets, slot->snippet);
    slot->snippet = NULL;
    slot->arena.first_size = FIRST_CHUNK_BYTES;
    arena_reset(&slot->arena);
}

static void weigh_hit_rate(struct payloads *payloads)
{
    if (++payloads->lookups < WINDOW)
        return;
    if (payloads->windows_off)
        payloads->windows_off--;
    else if (payloads->hits < FEWEST_USEFUL_HITS)
        payloads->windows_off = WINDOWS_OFF;
    payloads->lookups = payloads->hits = 0;
}

static bool holds(const struct payload *slot, const char *data, size_t size, bool binary)
{
    return slot->size == size && slot->snippet && slot->snippet->binary == binary &&
           memcmp(slot->data, data, size) == 0;
}

/* Comparing a large payload with each that is kept takes less time than hashing it. */
static struct payload *slot_for(struct payloads *payloads, const char *data, size_t size,
                                bool binary, uint64_t hash)
{
    if (size > LARGE_BYTES)
        return &payloads->huge;
    if (payloads->windows_off)
        return &payloads->large[0];
    if (size <= SMALL_BYTES)
        return &payloads->small[hash % SMALL_PAYLOAD_SLOTS];
    for (struct payload *slot = payloads->large; slot < payloads->large + LARGE_PAYLOAD_SLOTS;
         slot++)
        if (holds(slot, data, size, binary))
            return slot;
    return &payloads->large[payloads->large_parses++ % LARGE_PAYLOAD_SLOTS];
}

const struct payload *payloads_get(struct payloads *payloads, const char *data, size_t size,
                                   bool binary)
{
    weigh_hit_rate(payloads);
    if (payloads->latest && holds(payloads->latest, data, size, binary)) {
        payloads->hits++;
        return payloads->latest;
    }
    uint64_t hash = size <= SMALL_BYTES ? hash_bytes(0, data, size) : 0;
    struct payload *slot = payloads->latest = slot_for(payloads, data, size, binary, hash);
    if (holds(slot, data, size, binary)) {
        payloads->hits++;
        return slot;
    }
    hash = size <= SMALL_BYTES ? hash : hash_bytes(0, data, size);
    empty(payloads, slot);
    slot->data = slot == &payloads->huge ? data : arena_copy(&slot->arena, data, size);
    slot->size = size;
    slot->hash = hash;
    slot->snippet = snippet_new(&payloads->snippets, data, size, binary, false);
    slot->snippet->references++;
    slot->value = binary ? NULL : json_read(&payloads->reader, &slot->arena, data, size);
    slot->status = binary ? JSON_INVALID : payloads->reader.status;
    payloads->parses += !binary;
    return slot;
}

void payloads_done(struct payloads *payloads)
{
    if (payloads->huge.snippet)
        empty(payloads, &payloads->huge);
}

static void free_slots(struct payloads *payloads, struct payload *slots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        empty(payloads, &slots[i]);
        arena_free(&slots[i].arena);
    }
}

void payloads_free(struct payloads *payloads)
{
    free_slots(payloads, payloads->small, SMALL_PAYLOAD_SLOTS);
    free_slots(payloads, payloads->large, LARGE_PAYLOAD_SLOTS);
    free_slots(payloads, &payloads->huge, 1);
    json_reader_free(&payloads->reader);
    snippet_pool_free(&payloads->snippets);
}
