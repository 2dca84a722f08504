/* The deadlock analysis: turns the cycles found into the list that callers see. */
#include "cycles.h"

#include <stdlib.h>

enum { ENTRY_LIMIT = 2000000 };

struct listing {
    st_introspect *introspect;
    const struct replies *replies;
    st_cycle *cycles;
    uint64_t *stalled_at;
    const char **entries, **stuck;
    uint32_t *agents; /* the current cycle's agents */
    bool *is_stuck;
};

static int by_first_seen(const void *a, const void *b)
{
    uint32_t first = ((const struct found_cycle *)a)->seen_from;
    uint32_t second = ((const struct found_cycle *)b)->seen_from;
    return (first > second) - (first < second);
}

static uint32_t listed_length(const struct found_cycle *cycle)
{
    return cycle->agent_count == 2 ? 3 : cycle->agent_count;
}

/* Drops the cycles past the limit, and returns the number of entries in the rest. */
static size_t trim(struct table *found, uint64_t *omitted)
{
    size_t entries = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < found->count; i++) {
        const struct found_cycle *cycle = table_at(found, i);
        if (entries > ENTRY_LIMIT && !(cycle->flags & ST_CYCLE_STALLED))
            continue;
        entries += listed_length(cycle);
        *(struct found_cycle *)table_at(found, kept++) = *cycle;
    }
    *omitted = found->count - kept;
    found->count = kept;
    return entries;
}

/* A turn's type is that of its last signal, which the next turn answers. */
static void list_cycle(struct listing *listing, const struct found_cycle *found)
{
    st_introspect *introspect = listing->introspect;
    st_deadlock *result = &introspect->deadlock;
    uint32_t length = listed_length(found), speaker = NOWHERE, turn = found->agent_count + 1;
    const char **agents = listing->entries, **types = agents + length;
    for (uint32_t at = found->closer; turn > 0; at = listing->replies->parent[at]) {
        const struct record *record = table_at(&introspect->records, at);
        if (record->agent == speaker)
            continue;
        speaker = record->agent;
        if (--turn < length) {
            listing->agents[turn] = speaker;
            agents[turn] = name_at(&introspect->agents, speaker);
            types[turn] = name_at(&introspect->types, record->type);
        }
    }
    for (turn = 0; turn < length; turn++) {
        if (!listing->is_stuck[listing->agents[turn]])
            listing->stuck[result->stuck_count++] = agents[turn];
        listing->is_stuck[listing->agents[turn]] = true;
    }
    listing->stalled_at[result->cycle_count] = found->stalled_at;
    listing->cycles[result->cycle_count++] =
        (st_cycle){agents, types, found->key, length, found->laps, found->flags};
    listing->entries = types + length;
}

static bool list_all(st_introspect *introspect, const struct replies *replies, struct table *found)
{
    st_deadlock *result = &introspect->deadlock;
    *result = (st_deadlock){.struct_size = sizeof *result,
                            .duplicate_ids = introspect->duplicate_ids,
                            .replies = replies->linked,
                            .unknown_replies = replies->unknown,
                            .circular_replies = replies->circular};
    if (found->count)
        qsort(found->items, found->count, found->item_size, by_first_seen);
    size_t entries = trim(found, &result->cycles_omitted), agents = introspect->agents.count;
    struct listing listing = {
        .introspect = introspect,
        .replies = replies,
        .cycles =
            sti_result_block(introspect, ST_ANALYSIS_DEADLOCK, 0, found->count, sizeof(st_cycle)),
        .stalled_at =
            sti_result_block(introspect, ST_ANALYSIS_DEADLOCK, 3, found->count, sizeof(uint64_t)),
        .entries =
            sti_result_block(introspect, ST_ANALYSIS_DEADLOCK, 1, 2 * entries, sizeof(char *)),
        .stuck = sti_result_block(introspect, ST_ANALYSIS_DEADLOCK, 2, agents, sizeof(char *)),
        .agents = calloc(agents + 1, sizeof(uint32_t)),
        .is_stuck = calloc(agents + 1, sizeof(bool)),
    };
    bool ok = listing.cycles && listing.stalled_at && listing.entries && listing.stuck &&
              listing.agents && listing.is_stuck;
    for (uint32_t i = 0; ok && i < found->count; i++)
        list_cycle(&listing, table_at(found, i));
    result->cycles = listing.cycles;
    result->stalled_at = listing.stalled_at;
    result->stuck_agents = listing.stuck;
    free(listing.agents);
    free(listing.is_stuck);
    return ok;
}

const st_deadlock *st_introspect_deadlock(st_introspect *introspect)
{
    struct cached *cached = &introspect->cached[ST_ANALYSIS_DEADLOCK];
    if (!cached->fresh) {
        struct replies replies;
        struct table found = {.item_size = sizeof(struct found_cycle)};
        cached->fresh = sti_link_replies(&introspect->records, &replies) &&
                        sti_find_cycles(introspect, &replies, &found) &&
                        list_all(introspect, &replies, &found);
        sti_free_replies(&replies);
        sti_clear(&found);
    }
    return cached->fresh ? &introspect->deadlock : NULL;
}
