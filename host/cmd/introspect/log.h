/* Reads a file or a folder of logs into runs, each file with the reader that suits it. */
#pragma once

#include "cmd/introspect/input.h"
#include "cmd/introspect/reader.h"

enum { READERS = 7 };

/* Set `input`, `skip_bad`, and the context's `runs` and `mapping`. */
struct log {
    struct input input;
    struct read_context context;
    const struct reader *given_reader; /* NULL: the content chooses */
    bool skip_bad;

    struct arena arena;
    void *states[READERS];
    bool is_in_folder, is_no_log;
    struct log_facts facts;
    uint64_t records_in_file, files_left_out;
    struct error first_skipped, first_left_out;
    st_place cut_short, converted; /* the first record that was cut short; that was not UTF-8 */
};

const struct reader *reader_named(const char *name, struct error *error);
/* An error names the file, the line and the cause. */
bool log_read(struct log *log, struct error *error);
void log_free(struct log *log);
