/* AutoGen 0.2 file logs. */
#include "base/text.h"
#include "cmd/introspect/message_parts.h"
#include "signal/timestamp.h"

#include <math.h>
#include <stdlib.h>

struct autogen {
    struct map calls_seen; /* a group's manager passes each call on to every member */
};

static bool recognises(const st_value *record)
{
    return value_get(record, "json_state") ||
           (value_get(record, "thread_id") &&
            (value_get(record, "wrapper_id") || value_get(record, "source_id")));
}

static bool takes_line(struct read_context *context, const char *line)
{
    if (!text_starts_with(line, "Started new session with Session ID"))
        return text_starts_with(line, "[file_logger]");
    map_free(&((struct autogen *)context->state)->calls_seen);
    read_new_run(context);
    return true;
}

/* The response is a Python repr, in which the usage comes after the model's own text. */
static const char *last_in_repr(const char *repr, const char *name)
{
    const char *last = "";
    for (const char *at = repr; at && (at = strstr(at, name));)
        last = at += strlen(name);
    return last;
}

static double count_in_repr(const char *repr, const char *name)
{
    double count = strtod(last_in_repr(repr, name), NULL);
    return isfinite(count) && count > 0 ? count : 0;
}

static bool read_completion(struct read_context *context, const st_value *record,
                            struct error *error)
{
    const char *response = value_text(value_get(record, "response")),
               *model = last_in_repr(response, ", model='");
    st_signal spent = {.source = first_text(record, "source_name\0"),
                       .usage = {.input_tokens = count_in_repr(response, "prompt_tokens="),
                                 .output_tokens = count_in_repr(response, "completion_tokens=")},
                       .model = *model ? arena_copy(&context->scratch, model, strcspn(model, "'"))
                                       : value_text(value_at_path(record, "request.model")),
                       .cached_tokens = count_in_repr(response, "cached_tokens=")};
    value_number(value_get(record, "cost"), &spent.usage.cost);
    spent.usage.cost = isfinite(spent.usage.cost) && spent.usage.cost > 0 ? spent.usage.cost : 0;
    if (!check_agent_name(spent.source, error))
        return false;
    read_entry(context, (struct entry){ENTRY_USAGE, .is = spent});
    return true;
}

static bool read_message(struct read_context *context, const st_value *record, struct error *error)
{
    const st_value *state = opened(&context->scratch, value_get(record, "json_state")),
                   *message = value_get(state, "message");
    struct entry entry = {ENTRY_MESSAGE,
                          ENTRY_IS_DIRECT,
                          {.source = first_text(state, "sender\0")},
                          .receiver = first_text(record, "source_name\0")};
    if (!entry.receiver || !entry.is.source)
        return fail(
            error,
            "a received_message needs \"source_name\", and JSON with \"sender\" in \"json_state\"");
    if (!check_agent_name(entry.is.source, error) || !check_agent_name(entry.receiver, error))
        return false;
    bool gives_results = message_has_results(message);
    entry.is.content =
        value_text(message) ? message->text : message_words(&context->scratch, message);
    timestamp_read(value_get(record, "timestamp"), &entry.is.timestamp_ms);
    if (!gives_results)
        read_entry(context, entry);
    read_tool_use(context, message, &entry.is, &((struct autogen *)context->state)->calls_seen);
    if (gives_results)
        read_entry(context, entry);
    return true;
}

static bool read_record(struct read_context *context, const st_value *record, struct error *error)
{
    const char *event = value_text(value_get(record, "event_name"));
    if (event && strcmp(event, "received_message") == 0)
        return read_message(context, record, error);
    if (value_get(record, "invocation_id"))
        return read_completion(context, record, error);
    return value_type(record) == ST_OBJECT ||
           fail(error, "a record is an object, not %s", value_type_name(value_type(record)));
}

static void finish(struct read_context *context)
{
    map_free(&((struct autogen *)context->state)->calls_seen);
}

const struct reader autogen_reader = {
    .name = "autogen",
    .title = "an AutoGen 0.2 log",
    .state_size = sizeof(struct autogen),
    .recognises = recognises,
    .read = read_record,
    .takes_line = takes_line,
    .finish = finish,
};
