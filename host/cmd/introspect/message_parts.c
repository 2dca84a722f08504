#include "cmd/introspect/message_parts.h"

#include "base/hash.h"
#include "base/text.h"

#define ID_KEYS "tool_call_id\0tool_use_id\0call_id\0"

static bool has_type(const st_value *part, const char *types)
{
    return st_list_has(types, or_empty(first_text(part, "type\0")));
}

static bool is_result(const st_value *part)
{
    return st_list_has("tool\0function\0", or_empty(first_text(part, "role\0"))) ||
           has_type(part, "tool\0tool_result\0function_call_output\0") ||
           (first_text(part, ID_KEYS) && value_get(part, "content"));
}

/* Returns the tool's name, if the part is a call. */
static const char *tool_called(const st_value *part)
{
    const st_value *name = first_value(part, "function.name\0name\0tool\0");
    return first_value(part, "function\0arguments\0args\0") ||
                   has_type(part, "tool_use\0function_call\0")
               ? value_text(name)
               : NULL;
}

/* A message is its own only part if it is a call or a result. */
static const st_value *part_at(const st_value *message, uint64_t index)
{
    ST_EACH (path, "tool_calls\0additional_kwargs.tool_calls\0tool_responses\0") {
        const st_value *parts = value_at_path(message, path);
        if (value_type(parts) == ST_ARRAY && parts->size)
            return value_at(parts, index);
    }
    const st_value *only = is_result(message) || has_type(message, "function_call\0")
                               ? message
                               : first_value(message, "function_call\0tool\0");
    return only ? index ? NULL : only : value_at(first_array(message, "content\0"), index);
}

/* Blocks of text are joined. Any other content is its JSON. */
static const char *text_in(struct arena *arena, const st_value *content)
{
    struct buffer words = {0};
    for (uint64_t i = 0; value_type(content) == ST_ARRAY && i < content->size; i++) {
        const st_value *block = value_at(content, i),
                       *text = value_text(block) ? block : value_get(block, "text");
        if (!tool_called(block) && !is_result(block) &&
            !has_type(block, "thinking\0redacted_thinking\0"))
            buffer_printf(&words, "%s%s", words.size ? "\n" : "",
                          or_empty(signal_text_of(arena, text ? text : block)));
    }
    return value_type(content) == ST_ARRAY ? arena_take(arena, &words)
                                           : or_empty(signal_text_of(arena, content));
}

const char *message_words(struct arena *arena, const st_value *message)
{
    const char *words = text_in(arena, value_get(message, "content"));
    return *words || !part_at(message, 0) || value_get(part_at(message, 0), "text") ? words : NULL;
}

const char *message_transfer(const st_value *message)
{
    const char *receiver = NULL;
    for (uint64_t i = 0; !receiver && part_at(message, i); i++)
        receiver = receiver_of_transfer(tool_called(part_at(message, i)));
    return receiver;
}

bool message_has_results(const st_value *message)
{
    return is_result(part_at(message, 0));
}

void read_tool_use(struct read_context *context, const st_value *message, const st_signal *model,
                   struct map *seen)
{
    struct arena *arena = &context->scratch;
    const st_value *part = NULL;
    for (uint64_t i = 0; (part = part_at(message, i)); i++) {
        struct entry entry = {is_result(part) ? ENTRY_TOOL_RESULT : ENTRY_TOOL_CALL,
                              .is = {.source = model->source, .timestamp_ms = model->timestamp_ms}};
        if (entry.kind == ENTRY_TOOL_RESULT) {
            entry.tool = first_text(part, "name\0");
            entry.call_id = first_text(part, ID_KEYS);
            entry.is.content = text_in(arena, first_value(part, "content\0output\0"));
        } else {
            entry.tool = tool_called(part);
            entry.call_id = first_text(part, "call_id\0id\0");
            entry.is.content = or_empty(signal_text_of(
                arena, first_value(part, "function.arguments\0arguments\0args\0input\0")));
        }
        bool is_repeat =
            seen && entry.call_id && map_count(seen, hash_text(entry.kind, entry.call_id)) > 1;
        if (!is_repeat && (entry.tool || entry.kind == ENTRY_TOOL_RESULT))
            read_entry(context, entry);
    }
}
