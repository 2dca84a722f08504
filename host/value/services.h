/* The calls through which a plugin reads and makes values. */
#pragma once

#include "base/buffer.h"
#include "value/json_read.h"

/* Every context that a plugin is given starts with one of these. */
struct value_ctx {
    st_ctx ctx;
    struct arena *scratch;
    struct json_reader *reader;
    struct buffer *json;
};

void *service_scratch(st_ctx *ctx, uint64_t size);
void *service_scratch_mark(st_ctx *ctx);
void service_scratch_rewind(st_ctx *ctx, void *mark);
const st_value *service_make_null(st_ctx *ctx);
const st_value *service_make_bool(st_ctx *ctx, bool truth);
const st_value *service_make_int(st_ctx *ctx, int64_t number);
const st_value *service_make_number(st_ctx *ctx, double number);
const st_value *service_make_text(st_ctx *ctx, const char *text, uint64_t size);
const st_value *service_make_array(st_ctx *ctx, const st_value *const *items, uint64_t count);
const st_value *service_make_object(st_ctx *ctx, const st_member *members, uint64_t count);
const st_value *service_from_json(st_ctx *ctx, const char *json, uint64_t size);
const char *service_to_json(st_ctx *ctx, const st_value *value);

/* Initializers for these calls in an st_host. */
#define VALUE_SERVICES                                                                             \
    .type_of = value_type, .as_bool = value_truth, .as_int = value_int, .as_number = value_number, \
    .as_text = value_text, .size_of = value_size, .get = value_get, .at = value_at,                \
    .key_at = value_key_at, .scratch = service_scratch, .scratch_mark = service_scratch_mark,      \
    .scratch_rewind = service_scratch_rewind, .make_null = service_make_null,                      \
    .make_bool = service_make_bool, .make_int = service_make_int,                                  \
    .make_number = service_make_number, .make_text = service_make_text,                            \
    .make_array = service_make_array, .make_object = service_make_object,                          \
    .from_json = service_from_json, .to_json = service_to_json
