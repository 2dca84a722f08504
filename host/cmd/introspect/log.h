/* Reads a whole log into a session, with the reader that suits it. */
#pragma once

#include "cmd/introspect/input.h"
#include "cmd/introspect/reader.h"

/* Set `input`, `context.session` and `skip_bad`; and `reader` unless the content is to choose. */
struct log {
    struct input input;
    struct read_context context;
    const struct reader *reader;
    bool skip_bad;

    uint64_t records, skipped;
    struct error first_skipped;
    uint64_t cut_line;             /* where a last record was cut short, or 0 */
    uint64_t first_converted_line; /* of the first record that was not UTF-8, or 0 */
};

const struct reader *reader_named(const char *name, struct error *error);
/* An error names the file, the line and the cause. */
bool log_read(struct log *log, struct error *error);
