#include "run/player.h"

#include "base/clock.h"
#include "engine/history.h"
#include "engine/lifecycle.h"
#include "engine/queries.h"
#include "engine/trace.h"
#include "policy/policies.h"
#include "run/http_calls.h"
#include "run/network_faults.h"
#include "run/reconnect.h"
#include "run/requests.h"
#include "run/route.h"

#include <stdlib.h>

/* A period that is later than this, and than its own length, is skipped rather than made up. */
enum { CATCH_UP_US = 50 * US_PER_MS };
enum { CLOSE_WAIT_US = 3 * US_PER_SECOND };
enum {
    PACING_PING = -1,
    SILENCE_US = 2 * US_PER_SECOND,
    LOGIN_PAUSE_US = 150 * US_PER_MS, /* as for a database, which actions may not wait for */
    ANSWER_WAIT_US = 100 * US_PER_MS
};

/* Every event from the network starts here. */
static struct player *player_woken_by(struct connection *connection)
{
    struct player *player = CONTAINER_OF(connection, struct player, connection);
    shard_read_clock(player->shard);
    shard_note_activity(player->shard);
    return player;
}

static void fail_with(struct player *player, const char *code, const char *text)
{
    reconnect_lose(player, &(struct ending){ENDED_FAILED, 0, text}, code);
}

static void note_login_step(struct player *player)
{
    struct shard *shard = player->shard;
    scratch_hold(shard->thread);
    const char *step = agent_waiting_for(&player->agent);
    if (step)
        shard_note(
            shard, &shard->notes.stuck_at,
            arena_printf(&shard->thread->scratch, "agent-%u: %s", player->agent.view.agent, step));
    scratch_release(shard->thread);
}

static void on_deadline(struct timer *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, deadline);
    struct shard *shard = player->shard;
    int64_t left_us = player->play_by_awake_us - thread_awake_us(shard->thread);
    struct time_text waited = time_text(setup_of(player)->connect_timeout_us);
    struct error why;
    if (reconnect_settle_loss(player))
        return;
    if (player->congested) {
        error_set(&why, "the server stopped reading: more than %zu bytes are unsent",
                  setup_of(player)->max_unsent_bytes);
        fail_with(player, "not_reading", why.text);
    } else if (player->agent.closing) {
        reconnect_drop(player);
    } else if (left_us > 0) {
        wheel_set(&shard->wheel, timer, shard->thread->now_us + left_us);
    } else if (player->dialling) {
        error_set(&why, "timed out after %s waiting for the %s to open", waited.text,
                  setup_of(player)->endpoint->url.transport->name);
        fail_with(player, "", why.text);
    } else if (!reconnect_regroup(player, false)) {
        shard->thread->tally.count.stuck_in_login++;
        note_login_step(player);
        TELL_AGENT(&player->agent, EVENT_HANG_UP, .number = CLOSE_NORMAL);
    }
}

/* Runs `work` for each period that is due, keeping to the schedule. Returns those skipped. */
static uint64_t run_periods(struct player *player, struct timer *timer, int64_t period_us,
                            void (*work)(struct player *))
{
    struct shard *shard = player->shard;
    shard_read_clock(shard);
    int64_t due_us = timer->due_us, late_us = shard->thread->now_us - due_us;
    int64_t skipped = late_us > CATCH_UP_US ? late_us / period_us : 0;
    for (due_us += skipped * period_us; due_us <= shard->thread->now_us; due_us += period_us)
        if (agent_is_playing(&player->agent))
            work(player);
    if (agent_is_playing(&player->agent))
        wheel_set(&shard->wheel, timer, due_us);
    return (uint64_t)skipped;
}

static void tick(struct player *player)
{
    TELL_AGENT(&player->agent, EVENT_TICK);
    policies_tick(&player->shard->policies, &player->agent);
}

static void ping(struct player *player)
{
    if (game_of(&player->agent)->ping || net_can_ping(&player->connection))
        TELL_AGENT(&player->agent, EVENT_PING);
}

static void run_pings(struct player *player)
{
    run_periods(player, &player->ping, setup_of(player)->ping_interval_us, ping);
}

/* A ping that is due goes ahead of the tick's action, in the same packet. */
static void on_tick_due(struct timer *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, tick);
    net_cork(&player->connection);
    if (player->ping.due_us == timer->due_us)
        run_pings(player);
    uint64_t missed = run_periods(player, timer, setup_of(player)->tick_us, tick);
    net_uncork(&player->connection);
    player->shard->thread->tally.count.ticks_missed += missed;
}

static void on_ping_due(struct timer *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, ping);
    if (wheel_is_set(&player->tick) && player->tick.due_us == timer->due_us)
        on_tick_due(&player->tick);
    else
        run_pings(player);
}

/* ---- What the agent does ---- */

/* A policy may now send something ahead of the frames that are held back. */
static void on_held_due(struct timer *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, held);
    if (!player->agent.holds_output)
        return;
    player->agent.holds_output = false;
    player->agent.interrupts_login = true;
    policies_held(&player->shard->policies, &player->agent);
    player->agent.interrupts_login = false;
    faults_flush(player);
}

static void io_send(struct agent *agent, const void *data, size_t size, bool binary)
{
    struct player *player = player_of(agent);
    size_t largest = net_largest_message(&player->connection);
    if (size > largest && !agent->view.misbehaved)
        session_fail(
            agent->thread->session,
            arena_printf(&agent->thread->scratch,
                         "the adapter sent a message of %zu bytes, and this %s carries at most %zu",
                         size, setup_of(player)->endpoint->url.transport->name, largest));
    size = size < largest ? size : largest;
    player->needs_ping = true;
    player->sent_us = agent->thread->now_us;
    shard_note_activity(player->shard);
    if (agent->holds_output && !wheel_is_set(&player->held))
        wheel_set(&player->shard->wheel, &player->held, 0);
    if ((!player->faults && !agent->holds_output) ||
        !faults_delay(player, true, data, size, binary))
        player_transmit(player, data, size, binary);
}

static void io_websocket_ping(struct agent *agent, int64_t id)
{
    if (!net_ping(&player_of(agent)->connection, id))
        player_note_congestion(player_of(agent));
}

static void io_close(struct agent *agent, uint16_t code)
{
    struct player *player = player_of(agent);
    wheel_cancel(&player->join);
    faults_flush(player);
    net_close(&player->connection, code);
    wheel_set(&player->shard->wheel, &player->deadline,
              agent->view.phase == ST_CONNECTING ? 0 : agent->thread->now_us + CLOSE_WAIT_US);
}

static void io_rejected(struct agent *agent, const char *why)
{
    struct shard *shard = player_of(agent)->shard;
    shard_note(shard, &shard->notes.first_failure,
               arena_printf(&agent->thread->scratch, "refused: %s", why));
}

/* The dialling itself waits for the next beat, since it may fail at once. */
static bool io_connect(struct agent *agent, const st_handshake *handshake, struct error *error)
{
    struct player *player = player_of(agent);
    if (route_is_needed(player, handshake) &&
        !(player->route = route_new(player, handshake->url, handshake->headers, true, error)))
        return false;
    if (handshake->subprotocols)
        player->route->endpoint.subprotocols =
            arena_strdup(&player->route->arena, handshake->subprotocols);
    if (player->route && !endpoint_check_handshake(&player->route->endpoint, error))
        return false;
    player->dialling = true;
    player->shard->connecting++;
    wheel_set(&player->shard->wheel, &player->join, 0);
    return true;
}

/* Agents are spread over each period, but all start within the first quarter of a short run. */
static void start_timers(struct player *player)
{
    const struct swarm_setup *setup = setup_of(player);
    struct random random = agent_stream(&player->agent, PHASE_STREAM);
    int64_t quarter_us = setup->duration_us / 4, now_us = player->shard->thread->now_us,
            tick_us = (int64_t)random_below(
                &random, (uint64_t)(setup->tick_us < quarter_us ? setup->tick_us : quarter_us)),
            ping_us = (int64_t)random_below(&random, (uint64_t)(setup->ping_interval_us < quarter_us
                                                                    ? setup->ping_interval_us
                                                                    : quarter_us));
    if (setup->tick_us <= setup->ping_interval_us)
        ping_us = ping_us / setup->tick_us * setup->tick_us + tick_us;
    wheel_set(&player->shard->wheel, &player->tick, now_us + tick_us);
    wheel_set(&player->shard->wheel, &player->ping, now_us + ping_us);
}

static void io_playing(struct agent *agent)
{
    struct player *player = player_of(agent);
    struct control *control = player->shard->control;
    uint32_t playing = ++control->playing, peak = control->peak;
    while (playing > peak && !atomic_compare_exchange_weak(&control->peak, &peak, playing))
        continue;
    if (!player->congested)
        wheel_cancel(&player->deadline);
    policies_playing(&player->shard->policies, agent);
    start_timers(player);
}

static const struct agent_io live_io = {io_send,
                                        io_websocket_ping,
                                        io_close,
                                        io_playing,
                                        io_connect,
                                        http_calls_start,
                                        requests_start_timer,
                                        requests_tell_group,

                                        io_rejected};

/* ---- What the network does ---- */

static void on_opened(struct connection *connection)
{
    struct player *player = player_woken_by(connection);
    reconnect_end_dialling(player);
    player->pinged_us = 0;
    player->skips_pings = false;
    player->needs_ping = true;
    if (player->agent.closing)
        return;
    TELL_AGENT(&player->agent, EVENT_OPEN);
    policies_opened(&player->shard->policies, &player->agent);
    TELL_AGENT(&player->agent, EVENT_GREET);
}

static void on_message(struct connection *connection, const char *data, size_t size, bool binary)
{
    struct player *player = CONTAINER_OF(connection, struct player, connection);
    agent_prefetch(&player->agent);
    shard_read_clock(player->shard);

    if (!player->faults || !faults_delay(player, false, data, size, binary))
        TELL_AGENT(&player->agent, EVENT_FRAME, .data = data, .size = size, .flags = binary);
}

static void on_oversized(struct connection *connection, const char *start, size_t size, bool binary)
{
    struct player *player = player_woken_by(connection);
    TELL_AGENT(&player->agent, EVENT_OVERSIZED, .data = start, .size = size, .flags = binary,
               .number = (int64_t)setup_of(player)->max_message_bytes);
}

static void on_pong(struct connection *connection, int64_t id)
{
    struct player *player = player_woken_by(connection);
    if (id == PACING_PING)
        player->pinged_us = 0;
    else
        TELL_AGENT(&player->agent, EVENT_PONG, .number = id);
}

static void on_ended(struct connection *connection, const struct ending *ending)
{
    struct player *player = player_woken_by(connection);
    char status[8];
    snprintf(status, sizeof status, "%u", ending->code);
    reconnect_lose(player, ending,
                   ending->kind == ENDED_REJECTED    ? status
                   : ending->kind == ENDED_BAD_FRAME ? "bad_frame"
                                                     : "");
}

static void dial(struct player *player)
{
    static const struct net_handlers handlers = {on_opened, on_message, on_oversized, on_pong,
                                                 on_ended};
    struct shard *shard = player->shard;
    struct error why;
    wheel_cancel(&player->join);
    if (player->route && !net_resolve(shard->loop, &player->route->endpoint, &why))
        fail_with(player, "", why.text);
    else
        net_connect(shard->loop, &player->connection,
                    player->route ? &player->route->endpoint : setup_of(player)->endpoint,
                    &handlers);
}

static void on_join_due(struct timer *timer)
{
    struct player *player = CONTAINER_OF(timer, struct player, join);
    if (player->dialling)
        dial(player);
    else if (player->regroups)
        reconnect_regroup(player, true);
    else if (shard_may_connect(player->shard))
        player_connect(player);
    else
        wheel_set(&player->shard->wheel, timer, 0);
}

void player_init(struct player *player, struct shard *shard, uint32_t id)
{
    const struct swarm_setup *setup = &shard->control->setup;
    player->shard = shard;
    player->tick.fire = on_tick_due;
    player->ping.fire = on_ping_due;
    player->deadline.fire = on_deadline;
    player->join.fire = on_join_due;
    player->held.fire = on_held_due;
    agent_init(&player->agent, shard->thread, &live_io, id);
    if (id == setup->traced_agent)
        trace_start(&player->agent, stderr);
}

void player_free(struct player *player)
{
    net_abort(&player->connection);
    requests_cancel(player);
    reconnect_end_dialling(player);
    cookies_free(&player->cookies);
    faults_free(player);
    free(player->lost);
    agent_free(&player->agent);
}

void player_connect(struct player *player)
{
    struct shard *shard = player->shard;
    int64_t timeout_us = setup_of(player)->connect_timeout_us;
    player->play_by_awake_us = thread_awake_us(shard->thread) + timeout_us;
    wheel_set(&shard->wheel, &player->deadline, shard->thread->now_us + timeout_us);
    player->sent_us = shard->thread->now_us;
    shard_note_activity(shard);
    if (player->has_left)
        player_note_step(player, STEP_RETURNS);
    TELL_AGENT(&player->agent, EVENT_PREPARE);
    if (player->dialling && !player->agent.closing)
        dial(player);
}

void player_leave(struct player *player)
{
    reconnect_settle_loss(player);
    if (!player->agent.has_played && !player->agent.closing && !player->retired)
        note_login_step(player);
    struct thread_context *thread = player->shard->thread;
    if (thread->session->run.watches_server && agent_is_playing(&player->agent))
        step_log_add(&thread->session->steps, thread->now_us, player->agent.view.agent, STEP_LEAVES,
                     -1, NULL, STEP_AT_THE_END);
    if (player->agent.view.phase == ST_OUT)
        reconnect_retire(player);
    else if (player->agent.view.phase == ST_CONNECTING)
        reconnect_drop(player);
    else
        TELL_AGENT(&player->agent, EVENT_LEAVE);
}

/* ---- What a policy asks for ---- */

static void control_join(struct agent *agent)
{
    if (player_of(agent)->rests)
        reconnect_recall(player_of(agent));
    else
        player_connect(player_of(agent));
}

static void control_leave(struct agent *agent)
{
    reconnect_dismiss(player_of(agent));
}

static void control_misbehave(struct agent *agent, struct misbehaviour misbehaviour,
                              const st_action *action, const st_value *params)
{
    struct player *player = player_of(agent);
    player->upset_its_group = true;
    shard_note_activity(player->shard);
    event_tell_act(agent, action, params, &misbehaviour);
    if (agent->closing)
        return;
    if (misbehaviour.kind == DROP || misbehaviour.kind == RECONNECT)
        reconnect_on_purpose(player, misbehaviour);
    else if (misbehaviour.kind == SLOW_READER || misbehaviour.kind == LAG)
        faults_slow_down(player, misbehaviour.kind == LAG);
}

static enum presence control_presence(const struct agent *agent)
{
    const struct player *player = player_of((struct agent *)agent);
    return player->rests                     ? PRESENCE_RESTING
           : player->retired || player->lost ? PRESENCE_GONE
                                             : PRESENCE_ACTIVE;
}

static bool control_is_busy(struct agent *agent)
{
    struct player *player = player_of(agent);
    int64_t now_us = agent->thread->now_us;
    if (agent->view.phase == ST_OUT)
        return wheel_is_set(&player->join);
    if (player->dialling || player->call_count || player->lost || agent->closing ||
        agent->holds_output)
        return true;
    bool can_ping = net_can_ping(&player->connection);
    /* With no ping, only an answer shows that the server has read what was sent. */
    if (!can_ping && player->connection.open && agent->last_received_us < player->sent_us &&
        now_us - player->sent_us < ANSWER_WAIT_US)
        return true;
    player->pinged_us = can_ping ? player->pinged_us : 0;
    if (player->needs_ping && !player->pinged_us && !player->skips_pings && can_ping) {
        player->needs_ping = false;
        player->pinged_us = now_us;
        io_websocket_ping(agent, PACING_PING);
    }
    if (player->pinged_us && now_us - player->pinged_us > SILENCE_US) {
        history_note(agent, ST_EVENT_SILENCE, NULL, NULL, 0);
        player->pinged_us = 0;
        player->skips_pings = true;
        agent->thread->session->history->is_silent |= !agent->view.misbehaved;
    }
    if (player->pinged_us)
        player->sent_us = now_us;
    int64_t paused_us = now_us - player->sent_us;
    return player->pinged_us ||
           (agent->view.phase != ST_PLAYING &&
            (paused_us < LOGIN_PAUSE_US || paused_us < setup_of(player)->policy.steps->settle_us));
}

static void control_probe(struct agent *agent)
{
    player_of(agent)->needs_ping = true;
}

const struct agent_control player_control = {control_join,     control_leave,   control_misbehave,
                                             control_presence, control_is_busy, control_probe};
