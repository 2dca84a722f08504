/* The server's last lines of output, and the errors found in them. */
#pragma once

#include <detector.h>

enum { LINES_KEPT = 40, LINE_BYTES = 400 };

/* A line of output that reports an error, and the stack frame that locates it. */
struct logged_error {
    char line[LINE_BYTES], site[LINE_BYTES];
    char own_site[LINE_BYTES]; /* the first frame that is in no library */
    uint32_t source_hash;      /* hash of the source line that Node quoted above it, or 0 */
    int64_t time_us;
    uint64_t number;
};

struct output {
    char lines[LINES_KEPT][LINE_BYTES];
    uint64_t count;
    struct logged_error matched; /* the first unreported line that matches a pattern */
    struct logged_error thrown;  /* the latest error with a stack trace; reported only on exit */
};

void output_add(st_ctx *ctx, struct output *output, const char *line, const char *patterns);
const st_value *output_last_lines(st_ctx *ctx, const struct output *output);
/* Returns the matched error and its stack frame without numbers, addresses and folders, so that the
 * same error always gives the same text. */
const char *output_signature(st_ctx *ctx, const struct output *output);
/* Returns the place in the server's own code that failed, or NULL if the stack does not tell it
 * exactly. One bug gives many errors there, for a value that is null, absent or a number. */
const char *output_place(st_ctx *ctx, const struct output *output);
