/* Claude Code's session files. A subagent has a file of its own, whose "user" is its caller. */
#include "base/hash.h"
#include "base/text.h"
#include "cmd/introspect/message_parts.h"
#include "signal/timestamp.h"

#include <math.h>

struct claude_code {
    struct map output_so_far; /* by the id of an answer */
};

static bool recognises(const st_value *record)
{
    return first_text(record, "type\0") &&
           (first_text(record, "sessionId\0leafUuid\0") || value_get(record, "isSnapshotUpdate")) &&
           !value_get(record, "signalId") && !value_get(record, "source") &&
           !value_get(record, "role");
}

/* One answer is split over records that each have its usage so far. Returns whether it is new. */
static bool count_once(struct read_context *context, const st_value *message, const st_signal *is)
{
    struct map *counted = &((struct claude_code *)context->state)->output_so_far;
    const char *id = first_text(message, "id\0");
    uint64_t key = hash_text(hash_text(0, read_run(context)->facts.name), or_empty(id));
    const int64_t *before = id ? map_find(counted, key) : NULL;
    int64_t output = (int64_t)fmin(is->usage.output_tokens, 0x1p53);
    if (before && output > *before)
        read_entry(context, (struct entry){ENTRY_USAGE, ENTRY_GOES_ON,
                                           .is = {.source = is->source,
                                                  .timestamp_ms = is->timestamp_ms,
                                                  .usage.output_tokens = (double)(output - *before),
                                                  .model = is->model}});
    if (!before || output > *before)
        map_put(counted, key, output);
    return !before;
}

static bool read_record(struct read_context *context, const st_value *record, struct error *error)
{
    if (value_type(record) != ST_OBJECT)
        return fail(error, "a record is an object, not %s", value_type_name(value_type(record)));
    const st_value *message = value_get(record, "message");
    const char *type = or_empty(first_text(record, "type\0")),
               *session = first_text(record, "sessionId\0"),
               *agent = first_text(record, "agentId\0");
    if (session)
        read_run_named(context, session, true);
    if (!st_list_has("user\0assistant\0", type) || !message ||
        value_truth(value_get(record, "isMeta")))
        return true;
    bool is_subagent = value_truth(value_get(record, "isSidechain")), is_answer = *type == 'a';
    const char *caller = is_subagent ? "assistant" : "user", *called = !is_subagent ? "assistant"
                                                                       : agent      ? agent
                                                                                    : "subagent";
    struct entry entry = {ENTRY_MESSAGE,
                          is_answer ? ENTRY_ONLY_WHEN_DONE : ENTRY_GOES_ON,
                          {.source = is_answer ? called : caller,
                           .content = message_words(&context->scratch, message),
                           .model = first_text(message, "model\0")},
                          .receiver = is_answer ? caller : called};
    if (!check_agent_name(called, error))
        return false;
    timestamp_read(value_get(record, "timestamp"), &entry.is.timestamp_ms);
    usage_from_value(value_get(message, "usage"), &entry.is);
    bool is_new = is_answer && count_once(context, message, &entry.is);
    if (!is_new) {
        entry.flags = is_answer || is_subagent ? entry.flags | ENTRY_GOES_ON : 0;
        entry.is.usage = (st_usage){0};
        entry.is.cached_tokens = 0;
    }
    if (is_new || entry.is.content)
        read_entry(context, entry);
    read_tool_use(context, message, &entry.is, NULL);
    return true;
}

static void finish(struct read_context *context)
{
    map_free(&((struct claude_code *)context->state)->output_so_far);
}

const struct reader claude_code_reader = {
    .name = "claude-code",
    .title = "a Claude Code session",
    .state_size = sizeof(struct claude_code),
    .recognises = recognises,
    .read = read_record,
    .finish = finish,
};
