/* AutoGen 0.2 file logs. A message is taken to answer the last one that came the other way. */
#include "base/hash.h"
#include "cmd/introspect/reader.h"
#include "signal/timestamp.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct autogen {
    struct map last_between;
    int64_t count;
};

static bool recognises(const st_value *record)
{
    return value_get(record, "json_state") ||
           (value_get(record, "thread_id") &&
            (value_get(record, "wrapper_id") || value_get(record, "source_id")));
}

/* The response is a Python repr, in which the usage comes after the model's own text. */
static double count_in_repr(const char *repr, const char *name)
{
    double count = 0;
    for (const char *at = repr; at && (at = strstr(at, name));)
        count = strtod(at += strlen(name), NULL);
    return isfinite(count) && count > 0 ? count : 0;
}

static void read_completion(struct read_context *context, const st_value *record)
{
    const char *response = value_text(value_get(record, "response"));
    st_usage usage = {.input_tokens = count_in_repr(response, "prompt_tokens="),
                      .output_tokens = count_in_repr(response, "completion_tokens=")};
    value_number(value_get(record, "cost"), &usage.cost);
    usage.cost = isfinite(usage.cost) && usage.cost > 0 ? usage.cost : 0;
    st_introspect_add_usage(context->session->introspect, first_text(record, "source_name\0"),
                            &usage);
}

static bool read_message(struct read_context *context, const st_value *record, struct error *error)
{
    struct autogen *log = context->state;
    const st_value *state = value_get(record, "json_state");
    if (value_text(state))
        state = json_parse(&context->scratch, state->text, state->size, NULL);
    const char *receiver = first_text(record, "source_name\0"),
               *sender = first_text(state, "sender\0");
    if (!receiver || !sender)
        return fail(
            error,
            "a received_message needs \"source_name\", and JSON with \"sender\" in \"json_state\"");
    if (!check_agent_name(sender, error) || !check_agent_name(receiver, error))
        return false;
    const st_value *message = value_get(state, "message");
    const int64_t *answered =
        map_find(&log->last_between, hash_text(hash_text(0, receiver), sender));
    st_signal *signal =
        ST_SIGNAL(.flags = ST_SIGNAL_REPLY_INFERRED,
                  .id = arena_printf(&context->scratch, "m%" PRId64, log->count + 1),
                  .type = "message", .source = sender, .targets = &receiver, .target_count = 1,
                  .reply_to =
                      answered ? arena_printf(&context->scratch, "m%" PRId64, *answered) : NULL,
                  .content = signal_text_of(&context->scratch,
                                            value_text(message) ? message
                                                                : value_get(message, "content")));
    timestamp_read(value_get(record, "timestamp"), &signal->timestamp_ms);
    map_put(&log->last_between, hash_text(hash_text(0, sender), receiver), ++log->count);
    session_signal(context->session, signal);
    return true;
}

static bool read_record(struct read_context *context, const st_value *record, struct error *error)
{
    const char *event = value_text(value_get(record, "event_name"));
    if (event && strcmp(event, "received_message") == 0)
        return read_message(context, record, error);
    if (value_get(record, "invocation_id"))
        read_completion(context, record);
    return value_type(record) == ST_OBJECT ||
           fail(error, "a record is an object, not %s", value_type_name(value_type(record)));
}

static void finish(struct read_context *context)
{
    struct autogen *log = context->state;
    map_free(&log->last_between);
}

const struct reader autogen_reader = {
    .name = "autogen",
    .title = "an AutoGen 0.2 log",
    .state_size = sizeof(struct autogen),
    .recognises = recognises,
    .lists = "",
    .read = read_record,
    .finish = finish,
};
