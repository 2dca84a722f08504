/* MessagePack, to and from values. */
#pragma once

#include <detector.h>

/* Reads the value at `*offset`, and moves that past it. NULL, with `why`, if there is none. */
const st_value *packing_read(st_ctx *ctx, const char *data, size_t size, size_t *offset,
                             const char **why);
/* The bytes, as a text. */
const st_value *packing_write(st_ctx *ctx, const st_value *value, bool for_javascript);
