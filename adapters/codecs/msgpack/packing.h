/* MessagePack, to and from values. */
#pragma once

#include <detector.h>

/* Reads the value at `*offset`, and advances the offset. On failure returns NULL and sets `why`. */
const st_value *packing_read(st_ctx *ctx, const char *data, size_t size, size_t *offset,
                             const char **why);
/* Returns the encoded bytes as a text value. */
const st_value *packing_write(st_ctx *ctx, const st_value *value, bool for_javascript);
