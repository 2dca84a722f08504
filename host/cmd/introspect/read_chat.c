/* Chat transcripts: AutoGen AgentChat, Magentic-One, LangGraph, and OpenAI's and Anthropic's style.
 */
#include "base/text.h"
#include "cmd/introspect/message_parts.h"
#include "signal/timestamp.h"

#define SPEAKER_KEYS "source\0name\0sender\0role\0"
#define RUN_KEYS "task_id\0run_id\0conversation_id\0session_id\0"

/* LangChain wraps a message's fields in one of two ways. */
static const st_value *body_of(const st_value *message)
{
    ST_EACH (key, "data\0kwargs\0")
        if (value_get(value_get(message, key), "content"))
            return value_get(message, key);
    return message;
}

/* In a saved AutoGen team, only the manager has the whole conversation. */
static const st_value *list_in(const st_value *record)
{
    const st_value *states = value_get(record, "agent_states"),
                   *list = first_array(record, "messages\0history\0traj\0chat_history\0");
    for (uint64_t i = 0; !list && value_type(states) == ST_OBJECT && i < states->size; i++)
        list = first_array(value_at(states, i), "message_thread\0");
    return list;
}

static bool recognises(const st_value *record)
{
    const st_value *body = body_of(record);
    const char *type = first_text(body, "type\0");
    return list_in(record) || body != record || first_text(body, "role\0") ||
           value_get(body, "models_usage") ||
           (type &&
            (st_list_has("human\0ai\0system\0", type) || text_ends_with(type, "Message"))) ||
           (first_text(body, SPEAKER_KEYS) && value_get(body, "content"));
}

/* Magentic-One writes "Orchestrator (thought)" and "Orchestrator (-> WebSurfer)". */
static void take_remark_off_speaker(struct arena *arena, struct entry *entry)
{
    const char *name = entry->is.source, *open = strstr(name, " (");
    if (!open || !text_ends_with(open, ")"))
        return;
    char *remark = arena_copy(arena, open + 2, strlen(open) - strlen(" ()"));
    if (text_starts_with(remark, "-> ") && remark[strlen("-> ")])
        entry->receiver = remark + strlen("-> ");
    else if (st_list_has("thought\0termination condition\0final answer\0", remark))
        entry->flags |= ENTRY_IS_NOTE;
    else
        return;
    entry->is.source = arena_copy(arena, name, (size_t)(open - name));
}

static void describe(struct read_context *context, const st_value *body, st_signal *is)
{
    const char *type = signal_type(context->mapping, or_empty(first_text(body, "type\0")));
    is->type = st_list_has("vote\0challenge\0doubt\0", type) ? type : NULL;
    is->stance = first_text(body, "stance\0");
    is->content = message_words(&context->scratch, body);
    is->model = value_text(
        first_value(body, "model\0response_metadata.model_name\0response_metadata.model\0"));
    timestamp_read(first_value(body, "timestamp\0created_at\0"), &is->timestamp_ms);
    ST_EACH (path, "models_usage\0usage_metadata\0usage\0response_metadata.token_usage\0")
        if (!has_usage(&is->usage))
            usage_from_value(value_at_path(body, path), is);
}

static bool read_message(struct read_context *context, const st_value *message, struct error *error)
{
    if (value_type(message) != ST_OBJECT)
        return fail(error, "a message is an object, not %s", value_type_name(value_type(message)));
    const st_value *body = body_of(message),
                   *run = context->place.item ? NULL : first_value(message, RUN_KEYS);
    const char *kind = first_text(body, "role\0type\0");
    kind = or_empty(kind ? kind : first_text(message, "type\0"));
    struct entry entry = {.is.source = first_text(body, SPEAKER_KEYS),
                          .receiver = first_text(body, "target\0")};
    if (run)
        read_run_named(context, signal_text_of(&context->scratch, run), false);
    if (st_list_has("system\0developer\0reasoning\0", kind))
        return true;
    /* These are an assistant's use of a tool, whatever role or name they carry. */
    bool is_tool_use = st_list_has("tool\0function\0function_call\0function_call_output\0", kind) ||
                       (value_get(body, "tool") && !value_get(body, "content"));
    entry.is.source = is_tool_use ? "assistant" : entry.is.source;
    if (!entry.is.source && !st_list_has("human\0ai\0", entry.is.source = kind))
        return fail(error, "the message has no \"source\", \"name\" or \"role\"");
    entry.receiver = entry.receiver || is_tool_use ? entry.receiver : message_transfer(body);
    entry.kind = entry.receiver ? ENTRY_HANDOFF : ENTRY_MESSAGE;
    take_remark_off_speaker(&context->scratch, &entry);
    if (!check_agent_name(entry.is.source, error) || !check_agent_name(entry.receiver, error))
        return false;
    describe(context, body, &entry.is);
    /* AutoGen's events are internal to one agent. */
    bool is_event = text_ends_with(kind, "Event"), gives_results = message_has_results(body);
    entry.flags |= is_event ? ENTRY_MAY_RECUR : 0U;
    if (is_tool_use || (is_event && !entry.receiver) || (gives_results && !entry.is.content))
        entry.kind = ENTRY_USAGE;
    if (gives_results)
        read_tool_use(context, body, &entry.is, NULL);
    if (entry.kind != ENTRY_USAGE || has_usage(&entry.is.usage))
        read_entry(context, entry);
    if (!gives_results)
        read_tool_use(context, body, &entry.is, NULL);
    return true;
}

const struct reader chat_reader = {
    .name = "chat",
    .title = "a chat transcript",
    .recognises = recognises,
    .list_in = list_in,
    .read = read_message,
    .lists_are_runs = true,
};
