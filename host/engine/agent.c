#include "engine/agent.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/call.h"
#include "engine/trace.h"

#include <stdlib.h>

void agent_init(struct agent *agent, struct thread_context *thread, const struct agent_io *io,
                uint32_t id)
{
    *agent = (struct agent){
        .thread = thread,
        .io = io,
        .slots = must_zalloc(1, thread->session->slots_size),
        .view = {.struct_size = sizeof(st_view),
                 .agent = id,
                 .player_id = "",
                 .room = "",
                 .players = ""},
        .random = random_stream(thread->session->setup.seed, id),
        .query_random = random_stream(~thread->session->setup.seed, id),
    };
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

void agent_prefetch(const struct agent *agent)
{
    enum { LINE_BYTES = 64 };
    for (size_t at = 0; at < sizeof *agent; at += LINE_BYTES)
        __builtin_prefetch((const char *)agent + at);
    const struct session *session = agent->thread->session;
    for (size_t i = 0; i < session->instance_count; i++) {
        __builtin_prefetch(agent->slots + session->instances[i].slot_offset);
        __builtin_prefetch(agent->slots + session->instances[i].slot_offset + LINE_BYTES);
    }
    __builtin_prefetch(agent->view.player_id);
    __builtin_prefetch(agent->recent.ring[agent->recent.next].snippet);
}

void agent_opened(struct agent *agent)
{
    agent_open(agent);
    agent_greet(agent);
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

void agent_deliver(struct agent *agent, st_message *message)
{
    struct thread_context *thread = agent->thread;
    st_message *outer = agent->current_message;
    agent->current_message = message;
    if (agent->trace && message->flags & ST_MESSAGE_BINARY && message->value)
        trace_value(agent, "   reads as", message->value);
    if (!(message->flags & ST_MESSAGE_MALFORMED))
        TELL_PLUGIN(thread, agent, ADAPTER_INDEX, on_received, (&call.ctx, message));
    agent->current_message = outer;
    if (!message->type)
        message->type = value_text(value_get(message->value, "type"));
    if (message->type)
        agent->discoveries +=
            name_counts_add(&thread->coverage.message_types, message->type, 1, message->size);
    if (message->flags & ST_MESSAGE_ANSWER && agent->owed.size)
        agent_answered(agent, message->answers);
    TELL(thread, agent, FIRST_DETECTOR_INDEX, on_received, (&call.ctx, message));
}

static void refuse_frame(struct agent *agent, st_message *frame, enum json_status status)
{
    struct json_reader reader = {agent->thread->payloads.reader.max_values, .status = status};
    struct error why;
    json_explain(&reader, "", 0, &why);
    frame->flags |= ST_MESSAGE_MALFORMED;
    agent_error(agent, ST_ERROR_MALFORMED,
                status == JSON_NOT_UTF8   ? "not_utf8"
                : status == JSON_TOO_DEEP ? "too_deep"
                                          : "too_large",
                why.text);
    agent_deliver(agent, frame);
}

void agent_frame(struct agent *agent, const char *data, size_t size, bool binary)
{
    struct thread_context *thread = agent->thread;
    thread->tally.count.received++;
    thread->tally.count.bytes_received += size;
    thread->tally.last_heard_us = thread->now_us;
    if (agent->closing)
        return;
    if (agent->trace)
        trace_data(agent, "<-", data, size, binary);
    const struct payload *payload = payloads_get(&thread->payloads, data, size, binary);
    recent_messages_add(&agent->recent, &thread->payloads.snippets, payload->snippet,
                        thread->now_us);
    st_message frame = {.struct_size = sizeof frame,
                        .flags = binary ? ST_MESSAGE_BINARY : 0,
                        .data = payload->data,
                        .size = size,
                        .hash = payload->hash,
                        .value = payload->value};
    scratch_hold(thread);
    agent->current_message = &frame;
    if (payload->status != JSON_OK && payload->status != JSON_INVALID)
        refuse_frame(agent, &frame, payload->status);
    else if (game_of(agent)->decode)
        TELL_PLUGIN(thread, agent, ADAPTER_INDEX, decode, (&call.ctx, &frame));
    else
        agent_deliver(agent, &frame);
    agent->current_message = NULL;
    scratch_release(thread);
    payloads_done(&thread->payloads);
    if (agent->trace)
        trace_changes(agent);
}

static void remember(struct agent *agent, const char *data, size_t size, bool binary, bool sent)
{
    struct snippet_pool *pool = &agent->thread->payloads.snippets;
    recent_messages_add(&agent->recent, pool, snippet_new(pool, data, size, binary, sent),
                        agent->thread->now_us);
}

void agent_oversized(struct agent *agent, const char *start, size_t size, bool binary, size_t limit)
{
    struct error why;
    error_set(&why, "it is larger than the limit of %zu bytes", limit);
    agent->thread->tally.count.received++;
    remember(agent, start, size, binary, false);
    agent_error(agent, ST_ERROR_MALFORMED, "too_large", why.text);
    agent_hang_up(agent, CLOSE_TOO_BIG);
}

void agent_send(struct agent *agent, const char *data, size_t size, const st_value *value,
                uint32_t flags)
{
    struct thread_context *thread = agent->thread;
    bool binary = flags & ST_MESSAGE_BINARY;
    if (agent->closing || agent->view.phase == ST_CONNECTING || agent->view.phase == ST_OUT)
        return;
    if (agent->misbehaviour && agent->misbehaviour->kind == GARBAGE) {
        data = misbehaviour_garble(agent->misbehaviour, data, &size, binary);
        agent->misbehaviour = NULL;
    }
    thread->tally.count.sent++;
    thread->tally.count.bytes_sent += size;
    remember(agent, data, size, binary, true);
    value = value ? value : agent->encoding;
    trace_data(agent, "->", data, size, binary);
    if (binary && value)
        trace_value(agent, "   reads as", value);
    thread->guard->serving = true;
    agent->io->send(agent, data, size, binary);
    thread->guard->serving = false;
    if (!thread->session->hears_sent)
        return;
    if (!value && !binary)
        value = json_read(&thread->payloads.reader, &thread->scratch, data, size);
    st_message message = {sizeof message,
                          flags,
                          arena_copy(&thread->scratch, data, size),
                          size,
                          hash_bytes(0, data, size),
                          value,
                          NULL,
                          NULL};
    TELL(thread, agent, ADAPTER_INDEX, on_sent, (&call.ctx, &message));
}

void agent_error(struct agent *agent, uint32_t kind, const char *code, const char *text)
{
    if (agent->closing)
        return;
    st_error error = {sizeof error, kind, code ? code : "", text ? text : ""};
    if (agent->trace)
        trace_data(agent, arena_printf(&agent->thread->scratch, "error %s:", error.code),
                   error.text, strlen(error.text), false);
    if (kind == ST_ERROR_REPLY)
        agent->discoveries +=
            name_counts_add(&agent->thread->coverage.error_codes, error.code, 1, 0);
    /* Refusing a client that misbehaves is the server doing its job. */
    bool provoked =
        agent->view.misbehaved && (kind == ST_ERROR_REPLY || kind == ST_ERROR_REJECTED ||
                                   strcmp(error.code, "not_reading") == 0);
    TELL_PLUGIN(agent->thread, agent, ADAPTER_INDEX, on_error, (&call.ctx, &error));
    provoked |= kind == ST_ERROR_REJECTED && agent->expects_close;
    agent->thread->tally.count.errors +=
        !provoked && (kind != ST_ERROR_REPLY ||
                      !st_list_has(agent->thread->session->run.expected_errors, error.code));
    if (!provoked)
        TELL(agent->thread, agent, FIRST_DETECTOR_INDEX, on_error, (&call.ctx, &error));
}

void agent_hang_up(struct agent *agent, uint16_t code)
{
    if (agent->closing || agent->view.phase == ST_OUT)
        return;
    agent->closing = true;
    agent->io->close(agent, code);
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
    }
    TELL(thread, agent, ADAPTER_INDEX, on_close, (&call.ctx, &close));
}

void agent_tick(struct agent *agent)
{
    agent->thread->tally.count.ticks++;
    TELL(agent->thread, agent, ADAPTER_INDEX, on_tick, (&call.ctx));
}
