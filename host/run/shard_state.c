#include "run/shard_state.h"

#include "base/clock.h"

/* For one machine. Thousands at once would all time out. */
enum { CONNECTS_IN_FLIGHT = 100 };

void shard_read_clock(struct shard *shard)
{
    struct thread_context *thread = shard->thread;
    thread->now_us = clock_steady_us() - shard->control->began_us;
    int64_t late_us = thread->now_us - shard->last_beat_us - shard->wheel.slot_us;
    if (late_us >= STALL_US && !shard->leave_by_us) {
        event_tell_thread(thread, (struct event){.kind = EVENT_STALLED, .number = late_us});
        shard->last_beat_us = thread->now_us;
    }
}

void shard_note(struct shard *shard, struct error *note, const char *text)
{
    pthread_mutex_lock(&shard->lock);
    if (!*note->text)
        error_set(note, "%s", text);
    pthread_mutex_unlock(&shard->lock);
}

uint32_t shard_most_connects(const struct shard *shard)
{
    uint32_t threads = shard->control->setup.own_thread_count;
    return (CONNECTS_IN_FLIGHT + threads - 1) / threads;
}

bool shard_may_connect(const struct shard *shard)
{
    return shard->connecting < shard_most_connects(shard) && !shard->control->server_is_down;
}

void player_note_step(struct player *player, enum step_kind kind)
{
    struct thread_context *thread = player->shard->thread;
    player->has_left = kind == STEP_LEAVES;
    step_log_add(&thread->session->steps, thread->now_us, player->agent.view.agent, kind, -1, NULL,
                 "");
}

void player_note_congestion(struct player *player)
{
    player->congested = true;
    wheel_set(&player->shard->wheel, &player->deadline, 0);
}

void player_transmit(struct player *player, const void *data, size_t size, bool binary)
{
    if (!net_send(&player->connection, data, size, binary))
        player_note_congestion(player);
}
