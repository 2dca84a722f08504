/* Messages as values. An enum is its name, a map is an object, and bytes are text. */
#pragma once

#include "schema.h"

struct decoding {
    const st_value *value; /* NULL if the bytes do not fit the type */
    const char *why;
    const char *member;      /* the field that holds the message, if the type only wraps one */
    uint64_t known, unknown; /* records */
};

struct decoding message_decode(st_ctx *ctx, const struct type *type, struct span bytes);
/* Returns NULL, or why the value does not fit the type. */
const char *message_encode(st_ctx *ctx, const struct type *type, const st_value *value,
                           struct span *bytes);
/* Returns the nearest value that does fit. */
const st_value *message_fit(st_ctx *ctx, const struct type *type, const st_value *value);

/* An integer's two's complement, as a value of the field's type. */
const st_value *integer_value(st_ctx *ctx, const struct field *field, uint64_t bits);
/* Takes a whole number in the field's range, its digits as text, or an enum's name. */
bool integer_bits(st_ctx *ctx, const struct field *field, const st_value *value, uint64_t *bits);
