#include "engine/timing.h"

#include "base/clock.h"
#include "engine/call.h"

enum { WAITS_KEPT = 256, TELLING_WAIT_US = 100 * US_PER_MS };

/* For a ping, by its id; or for an action, by its index. */
struct wait {
    int64_t id, sent_us;
};

static void begin_wait(struct buffer *waits, struct wait wait)
{
    if (waits->size >= WAITS_KEPT * sizeof wait)
        buffer_remove(waits, 0, sizeof wait);
    buffer_add(waits, &wait, sizeof wait);
}

static bool end_wait(struct buffer *waits, int64_t id, struct wait *wait)
{
    for (size_t at = 0; at < waits->size; at += sizeof *wait) {
        memcpy(wait, waits->data + at, sizeof *wait);
        if (wait->id == id || id == ST_OLDEST_PING) {
            buffer_remove(waits, at, sizeof *wait);
            return true;
        }
    }
    return false;
}

/*
 * -1 if the delay may be ours. A server that thaws swamps us, so a long wait that came before our
 * trouble still counts, up to where that began.
 */
static int64_t servers_delay_us(const struct agent *agent, int64_t sent_us)
{
    const struct thread_context *thread = agent->thread;
    if (sent_us < agent->slowed_until_us)
        return -1;
    if (sent_us >= thread->catching_up_until_us)
        return thread->now_us - sent_us;
    bool had_waited =
        sent_us >= thread->calm_from_us && thread->calm_until_us - sent_us >= TELLING_WAIT_US;
    return had_waited ? thread->calm_until_us - sent_us : -1;
}

/* A server that never thaws completes no round trip, so its silence is measured as it grows. */
static void note_silence(struct agent *agent)
{
    struct tally *tally = &agent->thread->tally;
    int64_t silent_us =
        agent->silent_since_us ? servers_delay_us(agent, agent->silent_since_us) : -1;
    if (silent_us < 0 || agent->view.misbehaved)
        agent->silent_since_us = agent->thread->now_us;
    else if (silent_us > tally->longest_silence_us)
        tally->longest_silence_us = silent_us;
}

void agent_ping(struct agent *agent)
{
    struct thread_context *thread = agent->thread;
    /* Games call this number a timestamp, so it is one wherever pings are a millisecond apart. */
    struct wait ping = {thread->now_us / US_PER_MS, thread->now_us};
    if (ping.id <= agent->last_ping_id)
        ping.id = agent->last_ping_id + 1;
    agent->last_ping_id = ping.id;
    note_silence(agent);
    begin_wait(&agent->pings, ping);
    thread->tally.count.pings++;
    if (game_of(agent)->ping)
        TELL_PLUGIN(thread, agent, ADAPTER_INDEX, ping, (&call.ctx, ping.id));
    else
        AGENT_OUTPUT(agent, websocket_ping, agent, ping.id);
}

void agent_pong(struct agent *agent, int64_t id, bool by_websocket_ping)
{
    struct thread_context *thread = agent->thread;
    struct wait ping;
    /* Where pings get lost, the oldest may never be answered. */
    id = id == ST_OLDEST_PING && agent_may_lose_messages(agent) ? agent->last_ping_id : id;
    if (agent->closing || !end_wait(&agent->pings, id, &ping))
        return;
    thread->tally.count.pongs++;
    agent->silent_since_us = 0;
    st_round_trip trip = {.struct_size = sizeof trip,
                          .flags = by_websocket_ping ? ST_TRIP_WEBSOCKET_PING : 0,
                          .elapsed_us = servers_delay_us(agent, ping.sent_us)};
    if (trip.elapsed_us < 0) {
        trip.flags |= ST_TRIP_STALLED;
        trip.elapsed_us = thread->now_us - ping.sent_us;
        thread->tally.count.round_trips_dropped++;
    } else {
        histogram_add(&thread->tally.latency, trip.elapsed_us);
    }
    TELL(thread, agent, ADAPTER_INDEX, on_round_trip, (&call.ctx, &trip));
}

void agent_await_answer(struct agent *agent, const st_action *action)
{
    if (!(action->flags & ST_ACTION_GETS_REPLY) || agent->view.misbehaved)
        return;
    agent->thread->tally.count.answers_owed++;
    agent->thread->tally.last_owed_us = agent->thread->now_us;
    if (agent_may_lose_messages(agent))
        end_wait(&agent->owed, action - game_of(agent)->actions, &(struct wait){0});
    begin_wait(&agent->owed,
               (struct wait){action - game_of(agent)->actions, agent->thread->now_us});
}

void agent_answered(struct agent *agent, const char *action_name)
{
    const struct plugin *game = agent->thread->session->setup.adapter;
    const st_action *action = action_name ? plugin_action(game, action_name) : NULL;
    struct wait wait;
    agent->thread->tally.count.answers++;
    agent->thread->tally.last_answer_us = agent->thread->now_us;
    if (agent->view.misbehaved)
        return;
    bool fits = end_wait(&agent->owed, action ? action - game->is.actions : ST_OLDEST_PING, &wait);
    /* A reply that fits no action settles the oldest, lest that be timed against a later reply. */
    if (!fits)
        end_wait(&agent->owed, ST_OLDEST_PING, &wait);
    int64_t delay_us = fits ? servers_delay_us(agent, wait.sent_us) : -1;
    if (delay_us >= 0)
        histogram_add(
            name_counts_latency(&agent->thread->coverage.actions, game->is.actions[wait.id].name),
            delay_us);
}
