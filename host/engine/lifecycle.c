#include "engine/lifecycle.h"

#include "engine/call.h"
#include "engine/history.h"
#include "engine/trace.h"

#include <stdlib.h>

enum { CLOSE_GOING_AWAY = 1001 };

static void forget_last_connection(struct agent *agent)
{
    struct tally_counts *count = &agent->thread->tally.count;
    st_view *view = &agent->view;
    view->resuming = agent->return_plan == RESUMES;
    view->match += !view->resuming;
    *(view->resuming ? &count->reconnects : &count->new_matches) += 1;
    if (!view->resuming)
        buffer_truncate(&agent->player_id, 0);
    buffer_truncate(&agent->room, 0);
    buffer_truncate(&agent->players, 0);
    buffer_truncate(&agent->pings, 0);
    buffer_truncate(&agent->owed, 0);
    agent->silent_since_us = agent->login_messages = 0;
    agent->holds_output = false;
    view->room_visit++;
    view->player_count = view->unreliable = 0;
    agent->closing = agent->expects_close = false;
    agent->return_plan = STAYS_OUT;
    view->misbehaved = agent->provokes || agent->in_login.kind;
    agent->provokes = false;
    agent->slowed_until_us = agent->lost_us = 0;
}

static void first_join(struct agent *agent)
{
    agent->thread->tally.count.dialled++;
    agent->thread->tally.count.in_phase[agent->view.phase]++;
    step_log_add(&agent->thread->session->steps, agent->thread->now_us, agent->view.agent,
                 STEP_JOINS, -1, NULL, "");
}

void agent_prepare(struct agent *agent)
{
    if (agent->view.phase == ST_OUT)
        forget_last_connection(agent);
    else
        first_join(agent);
    agent_set_phase(agent, ST_CONNECTING);
    agent->preparing = game_of(agent)->on_prepare != NULL;
    if (agent->preparing)
        TELL_PLUGIN(agent->thread, agent, ADAPTER_INDEX, on_prepare, (&call.ctx));
    else
        (void)AGENT_REQUEST(agent, connect, agent, ST_HANDSHAKE(.url = NULL), &(struct error){0});
    trace_changes(agent);
}

void agent_come_back(struct agent *agent, int64_t delay_us, bool resume)
{
    agent->return_plan = resume ? RESUMES : STARTS_AFRESH;
    agent->return_delay_us = delay_us;
    if (resume)
        agent_hang_up(agent, CLOSE_GOING_AWAY);
    else
        agent_leave(agent);
}

void agent_bring_back(struct agent *agent, int64_t delay_us, bool resume, bool provokes)
{
    agent->return_plan = resume ? RESUMES : STARTS_AFRESH;
    agent->return_delay_us = delay_us;
    agent->provokes = provokes;
    agent->closing = true;
}

void agent_slow_down(struct agent *agent, int64_t until_us, bool is_lost)
{
    agent->lost_us = is_lost ? agent->thread->now_us : agent->lost_us;
    agent->slowed_until_us = until_us > agent->slowed_until_us ? until_us : agent->slowed_until_us;
}

static const st_value *headers_as_value(struct arena *arena, const char *list)
{
    size_t count = 0;
    ST_EACH (text, list)
        count++;
    st_member *members = arena_alloc(arena, count / 2 * sizeof *members);
    for (size_t i = 0; i < count / 2; i++) {
        const char *value = strchr(list, '\0') + 1;
        members[i] = (st_member){list, value_of_string(arena, value)};
        list = strchr(value, '\0') + 1;
    }
    return value_of_members(arena, members, count / 2);
}

void agent_response(struct agent *agent, int64_t id, uint32_t status, const char *headers,
                    const char *data, size_t size)
{
    struct thread_context *thread = agent->thread;
    if (agent->closing)
        return;
    scratch_hold(thread);
    trace_data(agent, arena_printf(&thread->scratch, "<- HTTP %u", status), data, size, false);
    st_response response = {sizeof response,
                            status,
                            id,
                            headers_as_value(&thread->scratch, headers),
                            data,
                            size,
                            json_read(&thread->payloads.reader, &thread->scratch, data, size)};
    history_note(agent, ST_EVENT_RECEIVED, agent->last_call, response.value,
                 (status >= 400 ? ST_MESSAGE_REFUSAL : 0) |
                     (agent_is_playing(agent) ? 0 : ST_EVENT_IN_LOGIN));
    if (agent_is_playing(agent) && status < 400) {
        thread->tally.count.news++;
        thread->tally.last_news_us = thread->now_us;
    }
    TELL_PLUGIN(thread, agent, ADAPTER_INDEX, on_response, (&call.ctx, &response));
    scratch_release(thread);
    trace_changes(agent);
}

void agent_timer(struct agent *agent, int64_t id)
{
    if (!agent->closing)
        TELL_PLUGIN(agent->thread, agent, ADAPTER_INDEX, on_timer, (&call.ctx, id));
    trace_changes(agent);
}

void agent_group_value(struct agent *agent, const char *key, const char *json)
{
    struct thread_context *thread = agent->thread;
    scratch_hold(thread);
    trace_data(agent, arena_printf(&thread->scratch, "group %s =", key), json, strlen(json), false);
    const st_value *value =
        json_read(&thread->payloads.reader, &thread->scratch, json, strlen(json));
    TELL_PLUGIN(thread, agent, ADAPTER_INDEX, on_group, (&call.ctx, key, value));
    scratch_release(thread);
    trace_changes(agent);
}

void agent_open(struct agent *agent)
{
    agent_set_phase(agent, ST_LOGGING_IN);
    agent->thread->tally.count.opened++;
}

void agent_greet(struct agent *agent)
{
    TELL(agent->thread, agent, ADAPTER_INDEX, on_connect, (&call.ctx));
    trace_changes(agent);
}

void agent_tick(struct agent *agent)
{
    agent->thread->tally.count.ticks++;
    TELL(agent->thread, agent, ADAPTER_INDEX, on_tick, (&call.ctx));
}

void agent_hang_up(struct agent *agent, uint16_t code)
{
    if (agent->closing || agent->view.phase == ST_OUT)
        return;
    agent->closing = true;
    AGENT_OUTPUT(agent, close, agent, code);
}

void agent_abandon(struct agent *agent)
{
    agent->closing = true;
}

void agent_leave(struct agent *agent)
{
    if (agent->leaving)
        return;
    agent->leaving = true;
    if (agent_is_playing(agent))
        TELL_PLUGIN(agent->thread, agent, ADAPTER_INDEX, leave, (&call.ctx));
    agent->leaving = false;
    agent_hang_up(agent, CLOSE_NORMAL);
}

void agent_closed(struct agent *agent, uint16_t code, const char *reason)
{
    struct thread_context *thread = agent->thread;
    bool was_open = agent->view.phase == ST_LOGGING_IN || agent->view.phase == ST_PLAYING;
    agent_set_phase(agent, ST_OUT);
    if (!was_open)
        return;
    st_close close = {sizeof close, code, 0, reason};
    char digits[8];
    snprintf(digits, sizeof digits, "%u", code);
    const char *how = code == CLOSE_ABNORMAL ? "dropped:"
                      : agent->closing       ? "closed by us:"
                                             : "closed by the server:";
    trace_data(agent, how, digits, strlen(digits), false);
    if (agent->expects_close || agent->view.misbehaved ||
        st_list_has(thread->session->expected_closes, digits))
        close.flags |= ST_CLOSE_EXPECTED;
    if (agent->closing) {
        close.flags |= ST_CLOSE_OURS;
    } else if (thread->now_us < thread->excusing_closes_until_us) {
        close.flags |= ST_CLOSE_OURS;
        thread->tally.count.closed_after_stall++;
    } else {
        thread->tally.count.closed_by_server += !agent->view.misbehaved;
        thread->tally.count.unexplained_closes += !close.flags;
    }
    history_note(agent, ST_EVENT_CLOSED, NULL, &(st_value){ST_NUMBER, NUMBER_INT, .integer = code},
                 close.flags);
    TELL(thread, agent, ADAPTER_INDEX, on_close, (&call.ctx, &close));
}

void agent_free(struct agent *agent)
{
    trace_end(agent);
    TELL(agent->thread, agent, ADAPTER_INDEX, on_free, (&call.ctx));
    recent_messages_clear(&agent->recent, &agent->thread->payloads.snippets);
    buffer_free(&agent->player_id);
    buffer_free(&agent->room);
    buffer_free(&agent->players);
    buffer_free(&agent->pings);
    buffer_free(&agent->owed);
    map_free(&agent->cooldowns);
    free(agent->slots);
}
