/* swarmtest's own signals, under the field names of the [signals] section. */
#include "cmd/introspect/reader.h"

static bool recognises(const st_value *record)
{
    return value_get(record, "signalId") || value_get(record, "targets") ||
           value_get(record, "replyTo");
}

static bool read_signal(struct read_context *context, const st_value *record, struct error *error)
{
    st_signal signal;
    if (signal_from_value(context->session->setup.signal_mapping, &context->scratch, record,
                          &signal, error) != ST_SIGNAL_TAKEN)
        return false;
    session_signal(context->session, &signal);
    return true;
}

const struct reader signals_reader = {
    .name = "signals",
    .title = "a log of signals",
    .recognises = recognises,
    .lists = "signals\0",
    .read = read_signal,
};
