#include "run/network_faults.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    SLOW_US = 3 * US_PER_SECOND,
    NEVER_US = 600 * US_PER_SECOND,
    CATCH_UP_US = US_PER_SECOND,
    LEAST_LAG_US = 100 * US_PER_MS,
    LAG_SPREAD_US = 300 * US_PER_MS,
    DELAYED_BYTES = 4 << 20,
};

struct network_faults {
    struct player *player;
    struct random random;
    bool paused;
    struct connection old;
    struct timer old_timer, slow_timer;
    int64_t slow_until_us, delay_us;
    struct buffer delayed;
};

/* After it come the frame's bytes, and a NUL. */
struct delayed {
    int64_t due_us;
    size_t size;
    bool outgoing, binary;
};

static void on_old_due(struct timer *timer)
{
    net_close(&CONTAINER_OF(timer, struct network_faults, old_timer)->old, CLOSE_NORMAL);
}

/* Handling one may delay another, or end the connection, so each is taken off the queue first. */
static void pass_on(struct network_faults *faults, int64_t until_us, bool only_outgoing)
{
    struct delayed head;
    while (faults->delayed.size &&
           ((struct delayed *)memcpy(&head, faults->delayed.data, sizeof head))->due_us <=
               until_us) {
        char *data =
            memcpy(must_alloc(head.size + 1), faults->delayed.data + sizeof head, head.size + 1);
        buffer_remove(&faults->delayed, 0, sizeof head + head.size + 1);
        if (head.outgoing)
            player_transmit(faults->player, data, head.size, head.binary);
        else if (!only_outgoing)
            TELL_AGENT(&faults->player->agent, EVENT_FRAME, .data = data, .size = head.size,
                       .flags = head.binary);
        free(data);
    }
}

static void on_slow_due(struct timer *timer)
{
    struct network_faults *faults = CONTAINER_OF(timer, struct network_faults, slow_timer);
    struct shard *shard = faults->player->shard;
    pass_on(faults, shard->thread->now_us, false);
    if (shard->thread->now_us < faults->slow_until_us || faults->delayed.size) {
        wheel_set(&shard->wheel, timer, 0);
        return;
    }
    if (faults->paused)
        net_pause(&faults->player->connection, false);
    faults->paused = false;
    faults->delay_us = 0;
    TELL_AGENT(&faults->player->agent, EVENT_SLOW_DOWN,
               .number = shard->thread->now_us + CATCH_UP_US);
}

static struct network_faults *faults_of(struct player *player)
{
    if (!player->faults) {
        player->faults = must_alloc(sizeof *player->faults);
        *player->faults =
            (struct network_faults){.player = player,
                                    .random = agent_stream(&player->agent, LAG_STREAM),
                                    .old_timer.fire = on_old_due,
                                    .slow_timer.fire = on_slow_due};
    }
    return player->faults;
}

bool faults_delay(struct player *player, bool outgoing, const void *data, size_t size, bool binary)
{
    struct network_faults *faults = faults_of(player);
    int64_t now_us = player->shard->thread->now_us;
    if (!faults->delay_us && !(outgoing && player->agent.holds_output))
        return false;
    bool lagging =
        faults->delay_us && now_us < faults->slow_until_us && faults->delayed.size < DELAYED_BYTES;
    struct delayed head = {
        lagging ? now_us + faults->delay_us / 2 +
                      (int64_t)random_below(&faults->random, (uint64_t)faults->delay_us)
                : 0,
        size, outgoing, binary};
    buffer_add(&faults->delayed, &head, sizeof head);
    buffer_add(&faults->delayed, data, size);
    buffer_add_char(&faults->delayed, '\0');
    return true;
}

void faults_flush(struct player *player)
{
    if (!player->faults)
        return;
    player->faults->delay_us = 0;
    pass_on(player->faults, INT64_MAX, player->agent.closing);
    if (player->faults->paused)
        net_pause(&player->connection, false);
}

void faults_reset(struct player *player)
{
    struct network_faults *faults = player->faults;
    if (!faults)
        return;
    wheel_cancel(&faults->slow_timer);
    buffer_free(&faults->delayed);
    faults->paused = false;
    faults->delay_us = faults->slow_until_us = 0;
}

void faults_free(struct player *player)
{
    if (!player->faults)
        return;
    faults_reset(player);
    wheel_cancel(&player->faults->old_timer);
    net_abort(&player->faults->old);
    free(player->faults);
}

void faults_slow_down(struct player *player, bool by_lag)
{
    struct network_faults *faults = faults_of(player);
    faults->slow_until_us =
        player->shard->thread->now_us + (is_paced(player) && !by_lag ? NEVER_US : SLOW_US);
    player->skips_pings = true;
    TELL_AGENT(&player->agent, EVENT_SLOW_DOWN, .number = faults->slow_until_us + CATCH_UP_US);
    if (by_lag)
        faults->delay_us = LEAST_LAG_US + (int64_t)random_below(&faults->random, LAG_SPREAD_US);
    else
        net_pause(&player->connection, faults->paused = true);
    wheel_set(&player->shard->wheel, &faults->slow_timer, 0);
}

void faults_keep_old_connection(struct player *player, int64_t close_at_us)
{
    static const struct net_handlers ignoring;
    struct network_faults *faults = faults_of(player);
    net_abort(&faults->old);
    net_move(&player->connection, &faults->old, &ignoring);
    wheel_set(&player->shard->wheel, &faults->old_timer, close_at_us);
}
