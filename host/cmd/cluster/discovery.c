/* Finding idle workers, and splitting the run between them. */
#include "base/clock.h"
#include "cmd/cluster/cluster.h"

#include <stdlib.h>

enum {
    TIMEOUT_US = 5 * US_PER_SECOND,
    CALL_US = 250 * US_PER_MS,
    POLL_US = 2 * US_PER_MS,
    CLAIM_US = 2 * US_PER_SECOND,
    MEASUREMENTS = 4,
    MOST_CORES = 256,
    MOST_THREADS = 65536
};

static bool is_among(const struct remote *remotes, size_t count, const struct offer *offer)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(remotes[i].offer.id, offer->id) == 0)
            return true;
    return false;
}

/* Drops the workers that another run claimed first. Returns how many are ready for this one. */
static size_t drop_taken_workers(struct remote *remotes, size_t *count, bool is_overdue)
{
    struct buffer nothing = {0};
    size_t ours = 0;
    for (size_t i = *count; i-- > 0;) {
        struct peer_state state = peer_take(remotes[i].peer, &nothing);
        if (state.has_left || (is_overdue && !state.has_answered)) {
            peer_dismiss(remotes[i].peer);
            remotes[i] = remotes[--*count];
        } else {
            ours += state.measurements >= MEASUREMENTS;
        }
    }
    buffer_free(&nothing);
    return ours;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct remote *)a)->offer.name, ((const struct remote *)b)->offer.name);
}

bool discovery(struct exchange *exchange, struct remote *remotes, size_t wanted,
               struct error *error)
{
    struct offer offer, other_version = {0};
    size_t count = 0, ours = 0;
    int64_t began_us = clock_steady_us(), called_us = began_us - CALL_US, claimed_us = began_us;
    for (int64_t now_us = began_us; ours < wanted && now_us - began_us < TIMEOUT_US;
         now_us = clock_steady_us()) {
        if (count < wanted && now_us - called_us >= CALL_US) {
            exchange_call_for_offers(exchange);
            called_us = now_us;
        }
        clock_sleep_us(POLL_US);
        while (count < wanted && exchange_take_offer(exchange, &offer)) {
            if (strcmp(offer.version, CLUSTER_VERSION) != 0) {
                other_version = offer;
            } else if (!is_among(remotes, count, &offer)) {
                remotes[count++] =
                    (struct remote){.offer = offer, .peer = exchange_add_peer(exchange, offer.id)};
                claimed_us = now_us;
            }
        }
        ours = drop_taken_workers(remotes, &count, now_us - claimed_us > CLAIM_US);
    }
    qsort(remotes, count, sizeof *remotes, by_name);
    if (ours < wanted && other_version.cores)
        return fail(error,
                    "only %zu of %zu workers will do: %s has version %s, and this is version %s",
                    ours, wanted, other_version.name, other_version.version, CLUSTER_VERSION);
    return ours == wanted || fail(error,
                                  "only %zu of %zu workers answered in %s; start more with "
                                  "swarmtest worker --nats URL, or wait for their runs to end",
                                  ours, wanted, time_text(TIMEOUT_US).text);
}

void discovery_deal(struct remote *remotes, size_t count, struct workspace *workspace)
{
    struct run_options *run = &workspace->run;
    const struct setting *given = settings_find(&workspace->settings, "run", "threads");
    uint32_t most = given ? (uint32_t)run->threads : MOST_CORES, dealt = 0;
    int64_t groups = run->agents / run->group_size;
    for (uint32_t round = 0; round < most; round++) {
        for (size_t i = 0; i < count && dealt < groups && dealt < MOST_THREADS; i++) {
            struct share *share = &remotes[i].share;
            if (!round)
                share->threads =
                    arena_alloc(&workspace->settings.arena, most * sizeof *share->threads);
            if (round < remotes[i].offer.cores)
                share->threads[share->count++] = dealt++;
        }
    }
    for (size_t i = 0; i < count; i++)
        remotes[i].share.all_threads = dealt;
    run->threads = dealt;
}
