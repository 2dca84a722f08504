/* What each misbehaviour does to the connection. */
#include "base/clock.h"
#include "run/chaos.h"
#include "run/reconnect.h"

#include <stdlib.h>

enum {
    RETURN_US = 300 * US_PER_MS,
    AWAY_US = 7 * US_PER_SECOND, /* long enough for a ghost to be confirmed */
    OVERLAP_US = US_PER_SECOND,
    SLOW_US = 3 * US_PER_SECOND,
    CATCH_UP_US = US_PER_SECOND,
    LEAST_LAG_US = 100 * US_PER_MS,
    LAG_SPREAD_US = 300 * US_PER_MS,
    DELAYED_BYTES = 4 << 20,
};

/* After it come the frame's bytes, and a NUL. */
struct delayed {
    int64_t due_us;
    size_t size;
    bool outgoing, binary;
};

static void on_old_due(struct timer *timer)
{
    net_close(&CONTAINER_OF(timer, struct chaos_state, old_timer)->old, CLOSE_NORMAL);
}

/* Handling one may delay another, or end the connection, so each is taken off the queue first. */
static void pass_on(struct chaos_state *chaos, int64_t until_us, bool only_outgoing)
{
    struct delayed head;
    while (chaos->delayed.size &&
           ((struct delayed *)memcpy(&head, chaos->delayed.data, sizeof head))->due_us <=
               until_us) {
        char *data =
            memcpy(must_alloc(head.size + 1), chaos->delayed.data + sizeof head, head.size + 1);
        buffer_remove(&chaos->delayed, 0, sizeof head + head.size + 1);
        if (head.outgoing)
            player_transmit(chaos->player, data, head.size, head.binary);
        else if (!only_outgoing)
            TELL_AGENT(&chaos->player->agent, EVENT_FRAME, .data = data, .size = head.size,
                       .flags = head.binary);
        free(data);
    }
}

static void on_slow_due(struct timer *timer)
{
    struct chaos_state *chaos = CONTAINER_OF(timer, struct chaos_state, slow_timer);
    struct shard *shard = chaos->player->shard;
    pass_on(chaos, shard->thread->now_us, false);
    if (shard->thread->now_us < chaos->slow_until_us || chaos->delayed.size) {
        wheel_set(&shard->wheel, timer, 0);
        return;
    }
    if (chaos->paused)
        net_pause(&chaos->player->connection, false);
    chaos->paused = false;
    chaos->delay_us = 0;
    TELL_AGENT(&chaos->player->agent, EVENT_SLOW_DOWN,
               .number = shard->thread->now_us + CATCH_UP_US);
}

struct chaos_state *chaos_state_of(struct player *player)
{
    if (!player->chaos) {
        player->chaos = must_alloc(sizeof *player->chaos);
        *player->chaos = (struct chaos_state){.player = player,
                                              .random = player_stream(player, CHAOS_STREAM),
                                              .old_timer.fire = on_old_due,
                                              .slow_timer.fire = on_slow_due};
    }
    return player->chaos;
}

bool chaos_delays(struct player *player, bool outgoing, const void *data, size_t size, bool binary)
{
    struct chaos_state *chaos = player->chaos;
    int64_t now_us = player->shard->thread->now_us;
    if (!chaos->delay_us)
        return false;
    bool lagging = now_us < chaos->slow_until_us && chaos->delayed.size < DELAYED_BYTES;
    struct delayed head = {
        lagging ? now_us + chaos->delay_us / 2 +
                      (int64_t)random_below(&chaos->random, (uint64_t)chaos->delay_us)
                : 0,
        size, outgoing, binary};
    buffer_add(&chaos->delayed, &head, sizeof head);
    buffer_add(&chaos->delayed, data, size);
    buffer_add_char(&chaos->delayed, '\0');
    return true;
}

void chaos_flush(struct player *player)
{
    if (!player->chaos)
        return;
    player->chaos->delay_us = 0;
    pass_on(player->chaos, INT64_MAX, player->agent.closing);
    if (player->chaos->paused)
        net_pause(&player->connection, false);
}

void chaos_reset(struct player *player)
{
    struct chaos_state *chaos = player->chaos;
    if (!chaos)
        return;
    wheel_cancel(&chaos->slow_timer);
    buffer_free(&chaos->delayed);
    chaos->paused = false;
    chaos->delay_us = chaos->slow_until_us = 0;
}

void chaos_free(struct player *player)
{
    if (!player->chaos)
        return;
    chaos_reset(player);
    wheel_cancel(&player->chaos->old_timer);
    net_abort(&player->chaos->old);
    free(player->chaos);
}

static void slow_down(struct chaos_state *chaos, bool by_lag)
{
    struct player *player = chaos->player;
    chaos->slow_until_us = player->shard->thread->now_us + SLOW_US;
    TELL_AGENT(&player->agent, EVENT_SLOW_DOWN, .number = chaos->slow_until_us + CATCH_UP_US);
    if (by_lag)
        chaos->delay_us = LEAST_LAG_US + (int64_t)random_below(&chaos->random, LAG_SPREAD_US);
    else
        net_pause(&player->connection, chaos->paused = true);
    wheel_set(&player->shard->wheel, &chaos->slow_timer, 0);
}

static void ignore_ending(struct connection *connection, const struct ending *ending)
{
    (void)connection, (void)ending;
}

/* Where the game cannot resume, the agent starts afresh, and so must its group. */
static void disconnect(struct chaos_state *chaos, struct misbehaviour misbehaviour)
{
    static const struct net_handlers deaf = {
        NULL, net_ignore_message, net_ignore_message, net_ignore_pong, ignore_ending, NULL};
    struct player *player = chaos->player;
    const st_run *run = &player->shard->thread->session->run;
    bool stays_away = misbehaviour.kind == DROP && misbehaviour.variant == DROP_AND_STAY_AWAY;
    bool resumes = run->game_flags & ST_GAME_RESUMES && !stays_away;
    bool overlaps = misbehaviour.kind == RECONNECT && misbehaviour.variant == RECONNECT_OVERLAPPING;
    player->regroups = !resumes && run->group_size > 1;
    TELL_AGENT(&player->agent, EVENT_BRING_BACK,
               .number = stays_away ? AWAY_US + run->reconnect_window_us
                         : overlaps ? 0
                                    : RETURN_US,
               .flags =
                   (resumes ? BACK_RESUMING : 0U) | (resumes || overlaps ? BACK_PROVOKING : 0U));
    chaos_flush(player);
    if (misbehaviour.kind == RECONNECT) {
        net_abort(&chaos->old);
        net_move(&player->connection, &chaos->old, &deaf);
        wheel_set(&player->shard->wheel, &chaos->old_timer,
                  overlaps ? player->shard->thread->now_us + OVERLAP_US : 0);
    }
    reconnect_drop(player);
}

void chaos_commit(struct player *player, struct misbehaviour misbehaviour, const st_action *action,
                  const st_value *params)
{
    struct chaos_state *chaos = chaos_state_of(player);
    player->upset_its_group = true;
    event_tell_act(&player->agent, action, params, &misbehaviour);
    if (player->agent.closing)
        return;
    if (misbehaviour.kind == DROP || misbehaviour.kind == RECONNECT)
        disconnect(chaos, misbehaviour);
    else if (misbehaviour.kind == SLOW_READER || misbehaviour.kind == LAG)
        slow_down(chaos, misbehaviour.kind == LAG);
}
