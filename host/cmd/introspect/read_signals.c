/* swarmtest's own signals, under the field names of the [signals] section. */
#include "cmd/introspect/reader.h"

struct signals {
    const char *file;
    bool has_runs; /* as the file's first signal shows */
};

static bool recognises(const st_value *record)
{
    return value_get(record, "signalId") || value_get(record, "targets") ||
           value_get(record, "replyTo") || value_get(record, "SignalId") ||
           first_array(record, "signals\0");
}

static const st_value *list_in(const st_value *record)
{
    return first_array(record, "signals\0");
}

static bool read_signal(struct read_context *context, const st_value *record, struct error *error)
{
    struct signals *log = context->state;
    struct entry entry = {.kind = ENTRY_SIGNAL};
    if (signal_from_value(context->mapping, &context->scratch, record, &entry.is, error) !=
        ST_SIGNAL_TAKEN)
        return false;
    bool is_first = log->file != context->place.file;
    const char *run =
        is_first || log->has_runs
            ? signal_text_of(&context->scratch, value_at_path(record, context->mapping->run))
            : NULL;
    if (is_first)
        *log = (struct signals){context->place.file, run != NULL};
    if (run)
        read_run_named(context, run, true);
    read_entry(context, entry);
    return true;
}

const struct reader signals_reader = {
    .name = "signals",
    .title = "a log of signals",
    .is_streamed = true,
    .state_size = sizeof(struct signals),
    .recognises = recognises,
    .list_in = list_in,
    .read = read_signal,
};
