#include "engine/messages.h"

#include "engine/call.h"
#include "engine/crash_causes.h"
#include "engine/history.h"
#include "engine/lifecycle.h"
#include "engine/timing.h"
#include "engine/trace.h"

void agent_deliver(struct agent *agent, st_message *message)
{
    struct thread_context *thread = agent->thread;
    st_message *outer = agent->current_message;
    uint32_t login_flag = agent->view.phase == ST_PLAYING ? 0 : ST_EVENT_IN_LOGIN;
    agent->current_message = message;
    message->flags |= agent->delivered++ ? ST_MESSAGE_SAME_FRAME : 0U;
    if (agent->trace && message->flags & ST_MESSAGE_BINARY && message->value)
        trace_value(agent, "   reads as", message->value);
    if (!(message->flags & ST_MESSAGE_MALFORMED))
        TELL_PLUGIN(thread, agent, ADAPTER_INDEX, on_received, (&call.ctx, message));
    agent->current_message = outer;
    if (!login_flag && !(message->flags & (ST_MESSAGE_HEARTBEAT | ST_MESSAGE_REFUSAL))) {
        thread->tally.count.news++;
        thread->tally.last_news_us = thread->now_us;
    }
    if (!message->type)
        message->type = value_text(value_get(message->value, "type"));
    if (message->type)
        agent->discoveries +=
            name_counts_add(&thread->coverage.message_types, message->type, 1, message->size);
    if (thread->session->history)
        history_note(agent, ST_EVENT_RECEIVED, message->type, message->value,
                     message->flags | login_flag);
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
    thread->tally.last_heard_us = agent->last_received_us = thread->now_us;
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
    agent->delivered = 0;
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
    if (agent->view.phase == ST_PLAYING && !agent->leaving && !(flags & ST_MESSAGE_HEARTBEAT)) {
        thread->tally.count.sent_in_play++;
        thread->tally.last_sent_us = thread->now_us;
    }
    remember(agent, data, size, binary, true);
    value = value ? value : agent->encoding;
    trace_data(agent, "->", data, size, binary);
    if (binary && value)
        trace_value(agent, "   reads as", value);
    thread->guard->serving = true;
    AGENT_OUTPUT(agent, send, agent, data, size, binary);
    thread->guard->serving = false;
    if (!HOOK_OWNERS(thread->session, on_sent))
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

static void count_refusal(struct agent *agent, const st_error *error)
{
    struct thread_context *thread = agent->thread;
    char said[512];
    snprintf(said, sizeof said, "%s%s%s", error->code, *error->text ? ": " : "", error->text);
    /* The count keeps only the start, in which a secret might be cut too short to be known. */
    if (strlen(said) >= LONGEST_COUNTED_NAME)
        secrets_mask(thread->session->setup.secrets, said, strlen(said));
    name_counts_add(&thread->coverage.refusals, said, 1, 0);
    thread->tally.count.refusals++;
}

void agent_error(struct agent *agent, uint32_t kind, const char *code, const char *text)
{
    if (agent->closing)
        return;
    st_error error = {sizeof error, kind, code ? code : "", text ? text : ""};
    if (agent->trace)
        trace_data(agent, arena_printf(&agent->thread->scratch, "error %s:", error.code),
                   error.text, strlen(error.text), false);
    if (agent->current_message && (kind == ST_ERROR_REPLY || kind == ST_ERROR_REJECTED))
        agent->current_message->flags |= ST_MESSAGE_REFUSAL;
    if (kind == ST_ERROR_REPLY)
        agent->discoveries +=
            name_counts_add(&agent->thread->coverage.error_codes, error.code, 1, 0);
    if (kind == ST_ERROR_REPLY && agent->view.phase == ST_PLAYING && !agent->view.misbehaved)
        count_refusal(agent, &error);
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

static const st_value *fitted(struct agent *agent, const st_value *message)
{
    const struct plugin *codec = agent->thread->session->setup.adapter->codec;
    if (!codec || !codec->as_codec.fit)
        return message;
    struct call call;
    call_begin(&call, agent->thread, agent, ADAPTER_INDEX, "its codec's fit");
    call.ctx.data = codec->is.data;
    message = codec->as_codec.fit(&call.ctx, message);
    call_end(&call);
    return message;
}

const st_value *agent_prepare_message(struct agent *agent, const char *type, const st_value *value,
                                      uint32_t flags)
{
    struct arena *scratch = &agent->thread->scratch;
    bool is_call = type != NULL;
    const char *type_path = is_call ? NULL : game_of(agent)->sent_type_path;
    bool in_login = agent->view.phase != ST_PLAYING && !agent->interrupts_login &&
                    !(flags & ST_MESSAGE_HEARTBEAT);
    if (!type && agent->thread->session->history)
        type = sent_type_of(scratch, game_of(agent), value);
    if (agent->misbehaviour && agent->misbehaviour->kind == MUTATE) {
        const st_value *mutated =
            misbehaviour_mutate(scratch, agent->misbehaviour, value, type_path, &agent->view);
        if (crash_causes_include(agent->thread->session, agent->misbehaviour,
                                 agent->misbehaving_action->name))
            *agent->misbehaviour = (struct misbehaviour){0};
        else
            value = mutated;
        agent->misbehaviour = NULL;
    } else if (in_login && agent->login_messages++ == agent->in_login.login_message) {
        agent->holds_output = agent->in_login.kind == OUT_OF_TURN;
        if (agent->in_login.kind == MUTATE)
            value = misbehaviour_mutate(scratch, &agent->in_login, value, type_path, &agent->view);
        agent->in_login.kind = BEHAVES;
    }
    if (!is_call && (agent->view.misbehaved || game_of(agent)->game_flags & ST_GAME_GUESSES))
        value = fitted(agent, value);
    history_note(agent, ST_EVENT_SENT, type, value, flags | (in_login ? ST_EVENT_IN_LOGIN : 0));
    return value;
}

void agent_send_value(struct agent *agent, const st_value *value, uint32_t flags)
{
    struct thread_context *thread = agent->thread;
    if (!agent->encoding)
        value = agent_prepare_message(agent, NULL, value, flags);
    if (game_of(agent)->encode && !agent->encoding) {
        agent->encoding = value ? value : value_null();
        TELL_PLUGIN(thread, agent, ADAPTER_INDEX, encode, (&call.ctx, agent->encoding, flags));
        agent->encoding = NULL;
        return;
    }
    buffer_truncate(&thread->json, 0);
    json_value(&(struct json_writer){.out = &thread->json}, NULL, value);
    agent_send(agent, arena_copy(&thread->scratch, thread->json.data, thread->json.size),
               thread->json.size, value, flags);
}
