/* Cuts a log into records: its lines, or else its JSON values, with outer arrays opened. */
#pragma once

#include "cmd/introspect/input.h"

#include <stdint.h>

enum { RECORD_LIMIT = 16 << 20 };

enum record_status {
    RECORD_WHOLE,
    RECORD_CUT_SHORT, /* the log ends inside it */
    RECORD_TOO_LARGE, /* its text is not kept */
    RECORD_NONE,
};

/* Its text lasts until the next one is taken. */
struct record {
    const char *text;
    size_t size;
    uint64_t line;
    uint64_t item; /* its number in the file, if it shares its line with the one before; or 0 */
};

/* Start with {.input = ...}. */
struct records {
    struct input *input;
    struct buffer text;
    size_t at;
    uint64_t lines_passed, count, last_line;
    enum { LAYOUT_UNKNOWN, LAYOUT_LINES, LAYOUT_VALUES } layout;
    bool in_array;
};

enum record_status records_next(struct records *records, struct record *record);
void records_free(struct records *records);
