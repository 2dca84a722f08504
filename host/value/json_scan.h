/*
 * One pass over JSON text, ahead of cJSON. It measures the text, so that limits hold before any
 * memory is spent, and respells what cJSON would lose with two bytes that UTF-8 never uses.
 */
#pragma once

#include "base/buffer.h"

#define JSON_DIGITS_MARK '\xFF' /* starts a string that is really a long whole number */
#define JSON_NUL_MARK '\xFE'    /* stands for \u0000 */

struct json_shape {
    size_t depth, values;
    bool needs_rewriting;
    const char *flaw; /* the first place that cJSON lets pass and a browser would not; or NULL */
};

/* With `respelled`, also writes the text that cJSON should be given. */
struct json_shape json_scan(const char *text, size_t size, struct buffer *rewritten);
