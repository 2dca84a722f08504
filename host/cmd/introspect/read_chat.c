/* Chat transcripts. Only a handoff names its receiver, so any other message is taken to answer the
 * previous one and to address the next speaker, and is held until that speaker is known. */
#include "base/text.h"
#include "cmd/introspect/reader.h"
#include "signal/timestamp.h"

#include <inttypes.h>

#define SPEAKER_KEYS "source\0name\0sender\0role\0"

struct chat {
    struct arena arena; /* holds the texts of `held` */
    st_signal held;
    const char *handed_to;
    bool held_is_request; /* a tool call, which a handoff message may go on to repeat */
    uint64_t count;
    bool continues; /* a message of this transcript has been passed on */
};

/* LangChain wraps a message's fields in one of two ways. */
static const st_value *body_of(const st_value *message)
{
    ST_EACH (key, "data\0kwargs\0")
        if (value_get(value_get(message, key), "content"))
            return value_get(message, key);
    return message;
}

static bool recognises(const st_value *record)
{
    const st_value *body = body_of(record);
    const char *type = first_text(body, "type\0");
    return first_array(record, chat_reader.lists) || body != record || first_text(body, "role\0") ||
           value_get(body, "models_usage") ||
           (type &&
            (st_list_has("human\0ai\0system\0", type) || text_ends_with(type, "Message"))) ||
           (first_text(body, SPEAKER_KEYS) && value_get(body, "content"));
}

static const char *receiver_in_calls(const st_value *calls)
{
    for (uint64_t i = 0; value_type(calls) == ST_ARRAY && i < calls->size; i++) {
        const st_value *call = value_at(calls, i), *function = value_get(call, "function");
        const char *name = first_text(function ? function : call, "name\0");
        ST_EACH (start, "transfer_to_\0transfer_back_to_\0")
            if (name && text_starts_with(name, start) && name[strlen(start)])
                return name + strlen(start);
    }
    return NULL;
}

static const char *receiver_of(const st_value *body)
{
    const char *receiver = first_text(body, "target\0");
    ST_EACH (path, "tool_calls\0additional_kwargs.tool_calls\0content\0")
        receiver = receiver ? receiver : receiver_in_calls(value_at_path(body, path));
    return receiver;
}

static void emit_held(struct read_context *context, const char *next_speaker)
{
    struct chat *chat = context->state;
    st_signal *signal = &chat->held;
    if (!signal->source)
        return;
    /* A tool's name spells its agent in lower case, with underscores. */
    const char *target = chat->handed_to;
    if (next_speaker && (target ? folded_name_hash(target) == folded_name_hash(next_speaker)
                                : strcmp(next_speaker, signal->source) != 0))
        target = next_speaker;
    signal->targets = &target;
    signal->target_count = target != NULL;
    signal->flags = ST_SIGNAL_REPLY_INFERRED | (chat->handed_to ? 0 : ST_SIGNAL_TARGETS_INFERRED);
    if (chat->continues)
        signal->reply_to = arena_printf(&chat->arena, "m%" PRIu64, chat->count);
    signal->id = arena_printf(&chat->arena, "m%" PRIu64, ++chat->count);
    session_signal(context->session, signal);
    chat->continues = true;
    *signal = (st_signal){0};
    arena_reset(&chat->arena);
}

static const char *kept(struct chat *chat, const char *text)
{
    return text ? arena_strdup(&chat->arena, text) : NULL;
}

static void hold(struct read_context *context, const st_value *body, const char *speaker,
                 const char *receiver)
{
    struct chat *chat = context->state;
    const char *type = first_text(body, "type\0");
    type = type ? signal_type(context->session->setup.signal_mapping, type) : "";
    if (!st_list_has("vote\0challenge\0doubt\0", type))
        type = receiver ? "handoff" : "message";
    chat->handed_to = kept(chat, receiver);
    chat->held = (st_signal){
        .struct_size = sizeof(st_signal),
        .type = kept(chat, type),
        .source = kept(chat, speaker),
        .stance = kept(chat, first_text(body, "stance\0")),
        .content = kept(chat, signal_text_of(&context->scratch, value_get(body, "content"))),
    };
    ST_EACH (key, "timestamp\0created_at\0")
        timestamp_read(value_get(body, key), &chat->held.timestamp_ms);
}

static st_usage usage_of(const st_value *body)
{
    st_usage usage = {0};
    ST_EACH (path, "models_usage\0usage_metadata\0usage\0response_metadata.token_usage\0")
        if (usage.tokens == 0 && usage.input_tokens == 0 && usage.output_tokens == 0)
            usage_from_value(value_at_path(body, path), &usage);
    return usage;
}

static bool read_message(struct read_context *context, const st_value *message, struct error *error)
{
    struct chat *chat = context->state;
    const st_value *body = body_of(message);
    const char *kind = first_text(body, "role\0type\0"), *speaker = first_text(body, SPEAKER_KEYS);
    const char *receiver = receiver_of(body);
    kind = kind ? kind : first_text(message, "type\0");
    kind = kind ? kind : "";
    if (value_type(message) != ST_OBJECT)
        return fail(error, "a message is an object, not %s", value_type_name(value_type(message)));
    if (st_list_has("system\0developer\0tool\0function\0function_call\0function_call_output\0",
                    kind))
        return true;
    if (!speaker && !st_list_has("human\0ai\0", speaker = kind))
        return fail(error, "the message has no \"source\", \"name\" or \"role\"");
    if (!check_agent_name(speaker, error) || !check_agent_name(receiver, error))
        return false;
    /* AutoGen's events are internal to one agent, so they are not signals. */
    bool is_event = text_ends_with(kind, "Event");
    st_usage usage = usage_of(body);
    if (is_event && !receiver) {
        st_introspect_add_usage(context->session->introspect, speaker, &usage);
        return true;
    }
    if (chat->held.source && chat->held_is_request && receiver &&
        strcmp(chat->held.source, speaker) == 0)
        st_introspect_add_usage(context->session->introspect, speaker, &chat->held.usage);
    else
        emit_held(context, speaker);
    hold(context, body, speaker, receiver);
    chat->held.usage = usage;
    chat->held_is_request = is_event;
    return true;
}

static void end_transcript(struct read_context *context)
{
    struct chat *chat = context->state;
    emit_held(context, NULL);
    chat->continues = false;
    arena_free(&chat->arena);
}

const struct reader chat_reader = {
    .name = "chat",
    .title = "a chat transcript",
    .state_size = sizeof(struct chat),
    .recognises = recognises,
    .lists = "messages\0history\0",
    .read = read_message,
    .end_list = end_transcript,
    .finish = end_transcript,
};
