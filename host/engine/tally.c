#include "engine/tally.h"

#include <string.h>

static void keep_greater(int64_t *kept, int64_t other)
{
    *kept = other > *kept ? other : *kept;
}

void tally_merge(struct tally *into, const struct tally *from)
{
    uint64_t sums[sizeof into->count / sizeof(uint64_t)], added[sizeof sums / sizeof *sums];
    memcpy(sums, &into->count, sizeof sums);
    memcpy(added, &from->count, sizeof added);
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        sums[i] += added[i];
    memcpy(&into->count, sums, sizeof sums);

    if (from->stalled_us > into->stalled_us) {
        into->stalled_us = from->stalled_us;
        into->stalls = from->stalls;
    }
    keep_greater(&into->longest_stall_us, from->longest_stall_us);
    keep_greater(&into->behind_us, from->behind_us);
    keep_greater(&into->longest_sampling_us, from->longest_sampling_us);
    keep_greater(&into->last_joined_us, from->last_joined_us);
    keep_greater(&into->last_heard_us, from->last_heard_us);
    keep_greater(&into->last_acted_us, from->last_acted_us);
    keep_greater(&into->last_sent_us, from->last_sent_us);
    keep_greater(&into->last_news_us, from->last_news_us);
    keep_greater(&into->last_owed_us, from->last_owed_us);
    keep_greater(&into->last_answer_us, from->last_answer_us);
    keep_greater(&into->longest_silence_us, from->longest_silence_us);
    histogram_merge(&into->latency, &from->latency);
}

uint64_t tally_cpu_us(const struct tally_counts *count)
{
    uint64_t total_us = count->host_cpu_us;
    for (size_t instance = 0; instance < PLUGIN_LIMIT; instance++)
        total_us += count->cpu_us[instance];
    return total_us;
}
