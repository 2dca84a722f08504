/* The scripted events. */
#include "engine/actions.h"
#include "engine/lifecycle.h"
#include "engine/messages.h"
#include "engine/queries.h"
#include "engine/sample.h"
#include "engine/signals.h"
#include "engine/timing.h"
#include "testkit/state.h"

#include <stdlib.h>

static struct thread_context *running_thread(st_kit *kit)
{
    if (!kit->session || kit->ended) {
        notice("the test kit is not running: %s", kit->failed ? kit->error.text : "start it first");
        abort();
    }
    if (kit->as_adapter.thread)
        call_end(&kit->as_adapter);
    kit->as_adapter.thread = NULL;
    return kit->thread;
}

struct agent *kit_agent(st_kit *kit, uint32_t agent)
{
    if (agent >= running_thread(kit)->session->run.agent_count) {
        notice("the test kit has no agent %u", agent);
        abort();
    }
    return &kit->agents[agent].agent;
}

st_ctx *st_kit_as_adapter(st_kit *kit, uint32_t agent)
{
    struct agent *played = kit_agent(kit, agent);
    call_begin(&kit->as_adapter, kit->thread, played, ADAPTER_INDEX, "the test");
    return &kit->as_adapter.ctx;
}

static struct kit_request *next_request(st_kit *kit, int64_t until_us)
{
    struct kit_request *next = NULL;
    for (size_t i = 0; i < kit->request_count; i++)
        if (kit->requests[i].agent && kit->requests[i].due_us <= until_us &&
            (!next || kit->requests[i].due_us < next->due_us))
            next = &kit->requests[i];
    return next;
}

void st_kit_advance(st_kit *kit, int64_t us)
{
    int64_t until_us = running_thread(kit)->now_us + us;
    for (struct kit_request *next = NULL; (next = next_request(kit, until_us));) {
        struct kit_request pending = *next;
        next->agent = NULL;
        kit->thread->now_us = pending.due_us;
        if (pending.key)
            agent_group_value(pending.agent, pending.key, pending.json);
        else
            agent_timer(pending.agent, pending.id);
    }
    kit->thread->now_us = until_us;
}

void st_kit_prepare(st_kit *kit, uint32_t agent)
{
    agent_prepare(kit_agent(kit, agent));
}

void st_kit_respond(st_kit *kit, uint32_t agent, uint32_t status, const char *body)
{
    agent_response(kit_agent(kit, agent), kit->agents[agent].last_request, status, "", body,
                   strlen(body));
}

void st_kit_stall(st_kit *kit, int64_t us)
{
    st_kit_advance(kit, us);
    thread_stalled(kit->thread, us);
}

void st_kit_connect(st_kit *kit, uint32_t agent)
{
    agent_open(kit_agent(kit, agent));
    agent_greet(kit_agent(kit, agent));
}

void st_kit_connect_fails(st_kit *kit, uint32_t agent, const char *text)
{
    agent_error(kit_agent(kit, agent), ST_ERROR_CONNECTION, "", text);
    agent_abandon(kit_agent(kit, agent));
    st_kit_close(kit, agent, CLOSE_ABNORMAL);
}

void st_kit_receive(st_kit *kit, uint32_t agent, const char *text)
{
    agent_frame(kit_agent(kit, agent), text, strlen(text), false);
}

void st_kit_receive_binary(st_kit *kit, uint32_t agent, const void *data, size_t size)
{
    agent_frame(kit_agent(kit, agent), arena_copy(&kit->settings.arena, data, size), size, true);
}

void st_kit_tick(st_kit *kit, uint32_t agent)
{
    if (agent_is_playing(kit_agent(kit, agent)))
        agent_tick(kit_agent(kit, agent));
}

void st_kit_ping(st_kit *kit, uint32_t agent)
{
    agent_ping(kit_agent(kit, agent));
}

void st_kit_round_trip(st_kit *kit, uint32_t agent, int64_t elapsed_us)
{
    st_kit_ping(kit, agent);
    st_kit_advance(kit, elapsed_us);
    agent_pong(kit_agent(kit, agent), kit_agent(kit, agent)->last_ping_id, !kit->adapter->is.ping);
}

bool st_kit_act(st_kit *kit, uint32_t agent, const char *action, const char *params)
{
    struct agent *actor = kit_agent(kit, agent);
    const st_action *known = plugin_action(kit->adapter, action);
    const st_value *value =
        json_read(&kit->thread->payloads.reader, &kit->settings.arena, params, strlen(params));
    if (!known || value_type(value) != ST_OBJECT) {
        kit->failed = true;
        return fail(&kit->error, "there is no action %s, or its params are no JSON object", action);
    }
    if (!agent_is_playing(actor) || !agent_is_offered(actor, known))
        return false;
    agent_act(actor, known, value);
    return true;
}

void st_kit_close(st_kit *kit, uint32_t agent, uint16_t code)
{
    for (size_t i = 0; i < kit->request_count; i++)
        if (kit->requests[i].agent == kit_agent(kit, agent) && !kit->requests[i].key)
            kit->requests[i].agent = NULL;
    agent_closed(kit_agent(kit, agent), code, "");
}

void st_kit_leave(st_kit *kit, uint32_t agent)
{
    agent_leave(kit_agent(kit, agent));
    st_kit_close(kit, agent, CLOSE_NORMAL);
}

void st_kit_server(st_kit *kit, const st_server_news *news)
{
    session_server(kit->session, running_thread(kit)->now_us, news);
}

void st_kit_signal(st_kit *kit, const st_signal *signal)
{
    session_take_signals(kit->session, running_thread(kit)->now_us);
    session_signal(kit->session, signal);
}

void st_kit_check(st_kit *kit)
{
    struct buffer batch = {0};
    int64_t now_us = running_thread(kit)->now_us;
    for (uint32_t i = 0; i < kit->session->run.agent_count; i++)
        agent_sample(kit_agent(kit, i), &batch);
    session_check(kit->session, now_us, &batch, 1);
    buffer_free(&batch);
}

void st_kit_end(st_kit *kit)
{
    if (kit->ended)
        return;
    int64_t now_us = running_thread(kit)->now_us;
    for (uint32_t i = 0; i < kit->session->run.agent_count; i++)
        agent_free(kit_agent(kit, i));
    session_end(kit->session, now_us);
    kit->ended = true;
}
