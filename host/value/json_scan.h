/* One pass over JSON text before cJSON. It measures the text, so that limits apply before memory is
 * spent, and rewrites what cJSON would lose, marked by two bytes that UTF-8 never uses. */
#pragma once

#include "base/buffer.h"

#define JSON_DIGITS_MARK '\xFF' /* starts a string that is really a long whole number */
#define JSON_NUL_MARK '\xFE'    /* stands for \u0000 */

struct json_shape {
    size_t depth, values;
    bool needs_rewriting;
    const char *flaw; /* the first place that cJSON lets pass and a browser would not; or NULL */
};

/* Measures `text`. If `rewritten` is not NULL, it gets the text to give to cJSON. */
struct json_shape json_scan(const char *text, size_t size, struct buffer *rewritten);
