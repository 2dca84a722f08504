#include "detect/agent.h"

#include "base/memory.h"
#include "base/text.h"
#include "detect/call.h"
#include "detect/trace.h"

#include <stdlib.h>

void agent_init(struct agent *agent, struct lane *lane, const struct agent_io *io, uint32_t id)
{
    *agent = (struct agent){
        .lane = lane,
        .io = io,
        .slots = must_zalloc(1, lane->session->slots_size),
        .view = {.struct_size = sizeof(st_view),
                 .agent = id,
                 .player_id = "",
                 .room = "",
                 .players = ""},
        .random = random_stream(lane->session->setup.seed, id),
        .whims = random_stream(~lane->session->setup.seed, id),
    };
}

void agent_free(struct agent *agent)
{
    trace_end(agent);
    TELL(agent->lane, agent, ADAPTER_SEAT, on_free, (&call.ctx));
    history_clear(&agent->history, &agent->lane->payloads.snippets);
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
    const struct session *session = agent->lane->session;
    for (size_t i = 0; i < session->seat_count; i++) {
        __builtin_prefetch(agent->slots + session->seats[i].slot_offset);
        __builtin_prefetch(agent->slots + session->seats[i].slot_offset + LINE_BYTES);
    }
    __builtin_prefetch(agent->view.player_id);
    __builtin_prefetch(agent->history.ring[agent->history.next].snippet);
}

void agent_opened(struct agent *agent)
{
    agent_open(agent);
    agent_greet(agent);
}

void agent_open(struct agent *agent)
{
    agent_set_phase(agent, ST_LOGGING_IN);
    agent->lane->tally.count.opened++;
}

void agent_greet(struct agent *agent)
{
    TELL(agent->lane, agent, ADAPTER_SEAT, on_connect, (&call.ctx));
    trace_changes(agent);
}

void agent_deliver(struct agent *agent, st_message *message)
{
    struct lane *lane = agent->lane;
    st_message *outer = agent->in_hand;
    agent->in_hand = message;
    if (agent->trace && message->flags & ST_MESSAGE_BINARY && message->value)
        trace_value(agent, "   reads as", message->value);
    if (!(message->flags & ST_MESSAGE_MALFORMED))
        TELL_SEAT(lane, agent, ADAPTER_SEAT, on_received, (&call.ctx, message));
    agent->in_hand = outer;
    if (!message->type)
        message->type = value_text(value_get(message->value, "type"));
    if (message->type)
        agent->discoveries +=
            name_counts_add(&lane->coverage.message_types, message->type, 1, message->size);
    if (message->flags & ST_MESSAGE_ANSWER && agent->owed.size)
        agent_answered(agent, message->answers);
    TELL(lane, agent, FIRST_DETECTOR_SEAT, on_received, (&call.ctx, message));
}

static void refuse_frame(struct agent *agent, st_message *frame, enum json_status status)
{
    struct json_reader reader = {agent->lane->payloads.reader.max_values, .status = status};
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
    struct lane *lane = agent->lane;
    lane->tally.count.received++;
    lane->tally.count.bytes_received += size;
    lane->tally.last_heard_us = lane->now_us;
    if (agent->closing)
        return;
    if (agent->trace)
        trace_data(agent, "<-", data, size, binary);
    const struct payload *payload = payloads_get(&lane->payloads, data, size, binary);
    history_add(&agent->history, &lane->payloads.snippets, payload->snippet, lane->now_us);
    st_message frame = {.struct_size = sizeof frame,
                        .flags = binary ? ST_MESSAGE_BINARY : 0,
                        .data = payload->data,
                        .size = size,
                        .hash = payload->hash,
                        .value = payload->value};
    lane_hold(lane);
    agent->in_hand = &frame;
    if (payload->status != JSON_OK && payload->status != JSON_INVALID)
        refuse_frame(agent, &frame, payload->status);
    else if (game_of(agent)->decode)
        TELL_SEAT(lane, agent, ADAPTER_SEAT, decode, (&call.ctx, &frame));
    else
        agent_deliver(agent, &frame);
    agent->in_hand = NULL;
    lane_release(lane);
    payloads_done(&lane->payloads);
    if (agent->trace)
        trace_changes(agent);
}

static void remember(struct agent *agent, const char *data, size_t size, bool binary, bool sent)
{
    struct snippet_pool *pool = &agent->lane->payloads.snippets;
    history_add(&agent->history, pool, snippet_new(pool, data, size, binary, sent),
                agent->lane->now_us);
}

void agent_oversized(struct agent *agent, const char *start, size_t size, bool binary, size_t limit)
{
    struct error why;
    error_set(&why, "it is larger than the limit of %zu bytes", limit);
    agent->lane->tally.count.received++;
    remember(agent, start, size, binary, false);
    agent_error(agent, ST_ERROR_MALFORMED, "too_large", why.text);
    agent_hang_up(agent, CLOSE_TOO_BIG);
}

void agent_send(struct agent *agent, const char *data, size_t size, const st_value *value,
                uint32_t flags)
{
    struct lane *lane = agent->lane;
    bool binary = flags & ST_MESSAGE_BINARY;
    if (agent->closing || agent->view.phase == ST_CONNECTING || agent->view.phase == ST_OUT)
        return;
    if (agent->mischief && agent->mischief->kind == GARBAGE) {
        data = mischief_garble(agent->mischief, data, &size, binary);
        agent->mischief = NULL;
    }
    lane->tally.count.sent++;
    lane->tally.count.bytes_sent += size;
    remember(agent, data, size, binary, true);
    value = value ? value : agent->encoding;
    trace_data(agent, "->", data, size, binary);
    if (binary && value)
        trace_value(agent, "   reads as", value);
    lane->guard->serving = true;
    agent->io->send(agent, data, size, binary);
    lane->guard->serving = false;
    if (!lane->session->hears_sent)
        return;
    if (!value && !binary)
        value = json_read(&lane->payloads.reader, &lane->scratch, data, size);
    st_message message = {sizeof message,
                          flags,
                          arena_copy(&lane->scratch, data, size),
                          size,
                          hash_bytes(0, data, size),
                          value,
                          NULL,
                          NULL};
    TELL(lane, agent, ADAPTER_SEAT, on_sent, (&call.ctx, &message));
}

void agent_error(struct agent *agent, uint32_t kind, const char *code, const char *text)
{
    if (agent->closing)
        return;
    st_error error = {sizeof error, kind, code ? code : "", text ? text : ""};
    if (agent->trace)
        trace_data(agent, arena_printf(&agent->lane->scratch, "error %s:", error.code), error.text,
                   strlen(error.text), false);
    if (kind == ST_ERROR_REPLY)
        agent->discoveries += name_counts_add(&agent->lane->coverage.error_codes, error.code, 1, 0);
    /* Refusing a client that misbehaves is the server doing its job. */
    bool provoked =
        agent->view.misbehaved && (kind == ST_ERROR_REPLY || kind == ST_ERROR_REJECTED ||
                                   strcmp(error.code, "not_reading") == 0);
    TELL_SEAT(agent->lane, agent, ADAPTER_SEAT, on_error, (&call.ctx, &error));
    provoked |= kind == ST_ERROR_REJECTED && agent->expects_close;
    agent->lane->tally.count.errors +=
        !provoked && (kind != ST_ERROR_REPLY ||
                      !st_list_has(agent->lane->session->run.expected_errors, error.code));
    if (!provoked)
        TELL(agent->lane, agent, FIRST_DETECTOR_SEAT, on_error, (&call.ctx, &error));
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
        TELL_SEAT(agent->lane, agent, ADAPTER_SEAT, leave, (&call.ctx));
    agent->leaving = false;
    agent_hang_up(agent, CLOSE_NORMAL);
}

void agent_closed(struct agent *agent, uint16_t code, const char *reason)
{
    struct lane *lane = agent->lane;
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
        st_list_has(lane->session->expected_closes, digits))
        close.flags |= ST_CLOSE_EXPECTED;
    if (agent->closing) {
        close.flags |= ST_CLOSE_OURS;
    } else if (lane->now_us < lane->excusing_closes_until_us) {
        close.flags |= ST_CLOSE_OURS;
        lane->tally.count.closed_after_stall++;
    } else {
        lane->tally.count.closed_by_server += !agent->view.misbehaved;
    }
    TELL(lane, agent, ADAPTER_SEAT, on_close, (&call.ctx, &close));
}

void agent_tick(struct agent *agent)
{
    agent->lane->tally.count.ticks++;
    TELL(agent->lane, agent, ADAPTER_SEAT, on_tick, (&call.ctx));
}
