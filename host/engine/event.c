#include "engine/event.h"
#include "engine/actions.h"
#include "engine/lifecycle.h"
#include "engine/messages.h"
#include "engine/session.h"
#include "engine/timing.h"

/* A delay is reported only when it is over. */
enum { OVERLOAD_LINGERS_US = 2000000 };
enum { VARIANT_SHIFT = 8, KEEPS_VARIANT_SHIFT = 16, LOGIN_MESSAGE_SHIFT = 24 };

static const st_value *value_in(struct thread_context *thread, const struct event *event)
{
    return json_read(&thread->payloads.reader, &thread->scratch, event->data, event->size);
}

static bool apply_act(struct thread_context *thread, struct agent *agent, const struct event *event)
{
    const st_action *action = plugin_action(thread->session->setup.adapter, event->text);
    struct misbehaviour misbehaviour = {.kind = (uint8_t)event->flags,
                                        .variant = (uint8_t)(event->flags >> VARIANT_SHIFT),
                                        .keeps_variant = event->flags >> KEEPS_VARIANT_SHIFT & 1,
                                        .login_message =
                                            (uint8_t)(event->flags >> LOGIN_MESSAGE_SHIFT),
                                        .pick = (uint32_t)event->number};
    if ((!action && (*event->text || event->kind == EVENT_ACT)) ||
        misbehaviour.kind >= MISBEHAVIOURS)
        return false;
    if (strlen(event->text) < event->text_size)
        snprintf(misbehaviour.path, sizeof misbehaviour.path, "%s", strchr(event->text, '\0') + 1);
    scratch_hold(thread);
    if (event->kind == EVENT_ACT)
        agent_act(agent, action, value_in(thread, event));
    else
        agent_misbehave(agent, misbehaviour, action, value_in(thread, event));
    scratch_release(thread);
    return true;
}

static void apply_server(struct thread_context *thread, const struct event *event)
{
    int64_t numbers[4] = {0};
    scratch_hold(thread);
    const st_value *rest = value_in(thread, event);
    st_server_news news = {.struct_size = sizeof news,
                           .kind = (uint32_t)event->flags,
                           .line = event->text,
                           .in_flight = value_at(rest, 5)};
    for (size_t i = 0; i < 4; i++)
        value_int(value_at(rest, i), &numbers[i]);
    value_number(value_at(rest, 4), &news.cpu_seconds);
    news.memory_bytes = (uint64_t)numbers[0];
    news.playing = (uint64_t)numbers[1];
    news.status = (int32_t)numbers[2];
    news.signal = (int32_t)numbers[3];
    session_server(thread->session, thread->now_us, &news);
    scratch_release(thread);
}

bool event_apply(struct thread_context *thread, struct agent *agent, const struct event *event)
{
    switch (event->kind) {
    case EVENT_FRAME:
        agent_frame(agent, event->data, event->size, event->flags);
        break;
    case EVENT_TICK:
        agent_tick(agent);
        break;
    case EVENT_PING:
        agent_ping(agent);
        break;
    case EVENT_PONG:
        agent_pong(agent, event->number, true);
        break;
    case EVENT_ACT:
    case EVENT_MISBEHAVE:
        return apply_act(thread, agent, event);
    case EVENT_PREPARE:
        agent_prepare(agent);
        break;
    case EVENT_OPEN:
        agent_open(agent);
        break;
    case EVENT_GREET:
        agent_greet(agent);
        break;
    case EVENT_OVERSIZED:
        agent_oversized(agent, event->data, event->size, event->flags, (size_t)event->number);
        break;
    case EVENT_ERROR:
        agent_error(agent, (uint32_t)event->flags, event->text, event->data);
        break;
    case EVENT_HANG_UP:
        agent_hang_up(agent, (uint16_t)event->number);
        break;
    case EVENT_LEAVE:
        agent_leave(agent);
        break;
    case EVENT_ABANDON:
        agent_abandon(agent);
        break;
    case EVENT_CLOSED:
        agent_closed(agent, (uint16_t)event->number, event->text);
        break;
    case EVENT_RESPONSE:
        agent_response(agent, event->number, (uint32_t)event->flags,
                       event->text_size && !event->text[event->text_size - 1] ? event->text : "",
                       event->data, event->size);
        break;
    case EVENT_TIMER:
        agent_timer(agent, event->number);
        break;
    case EVENT_GROUP:
        agent_group_value(agent, event->text, event->data);
        break;
    case EVENT_SLOW_DOWN:
        agent_slow_down(agent, event->number, event->flags);
        break;
    case EVENT_BRING_BACK:
        agent_bring_back(agent, event->number, event->flags & BACK_RESUMING,
                         event->flags & BACK_PROVOKING);
        break;
    case EVENT_COME_BACK:
        agent_come_back(agent, event->number, false);
        break;
    case EVENT_STALLED:
        thread_stalled(thread, event->number);
        break;
    case EVENT_BEHIND:
        thread_behind(thread, event->number, (int64_t)event->flags);
        break;
    case EVENT_OVERLOADED:
        thread->session->overloaded_us += event->number;
        thread->session->overloaded_until_us = thread->now_us + OVERLOAD_LINGERS_US;
        break;
    case EVENT_SERVER:
        apply_server(thread, event);
        break;
    default:
        break;
    }
    return true;
}

void event_tell(struct agent *agent, struct event event)
{
    event.agent = agent->view.agent;
    if (agent->thread->session->recorder)
        event_record(agent->thread, event);
    event_apply(agent->thread, agent, &event);
}

void event_tell_thread(struct thread_context *thread, struct event event)
{
    event_record(thread, event);
    event_apply(thread, NULL, &event);
}

void event_tell_act(struct agent *agent, const st_action *action, const st_value *params,
                    const struct misbehaviour *misbehaviour)
{
    struct thread_context *thread = agent->thread;
    if (thread->session->recorder) {
        struct event event = {
            .kind = EVENT_ACT, .agent = agent->view.agent, .text = action ? action->name : ""};
        buffer_truncate(&thread->json, 0);
        json_value(&(struct json_writer){.out = &thread->json}, NULL, params);
        event.data = thread->json.data;
        event.size = thread->json.size;
        if (misbehaviour) {
            event.kind = EVENT_MISBEHAVE;
            event.number = misbehaviour->pick;
            event.flags = misbehaviour->kind | (unsigned)misbehaviour->variant << VARIANT_SHIFT |
                          (unsigned)misbehaviour->keeps_variant << KEEPS_VARIANT_SHIFT |
                          (unsigned)misbehaviour->login_message << LOGIN_MESSAGE_SHIFT;
            event.text_size = strlen(event.text) + 1 + strlen(misbehaviour->path);
            event.text =
                arena_printf(&thread->scratch, "%s%c%s", event.text, '\0', misbehaviour->path);
        }
        event_record(thread, event);
    }
    if (misbehaviour)
        agent_misbehave(agent, *misbehaviour, action, params);
    else
        agent_act(agent, action, params);
}

void event_tell_server(struct session *session, int64_t now_us, const st_server_news *news)
{
    struct buffer json = {0};
    struct json_writer writer = {.out = &json};
    const int64_t numbers[] = {(int64_t)news->memory_bytes, (int64_t)news->playing, news->status,
                               news->signal};
    json_begin_array(&writer, NULL);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        json_int(&writer, NULL, numbers[i]);
    json_number(&writer, NULL, news->cpu_seconds);
    json_value(&writer, NULL, news->in_flight);
    json_end_array(&writer);
    session->serial->now_us = now_us;
    event_tell_thread(session->serial, (struct event){.kind = EVENT_SERVER,
                                                      .flags = news->kind,
                                                      .text = news->line ? news->line : "",
                                                      .data = json.data,
                                                      .size = json.size});
    buffer_free(&json);
}
