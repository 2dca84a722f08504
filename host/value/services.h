/* The calls through which a plugin reads and makes values. */
#pragma once

#include "value/json_read.h"
#include "value/json_write.h"

/* Every context that a plugin is given starts with one of these. */
struct value_ctx {
    st_ctx ctx;
    struct arena *scratch;
    struct json_reader *reader;
    struct buffer *json;
};

static inline struct value_ctx *values_of(st_ctx *ctx)
{
    return (struct value_ctx *)ctx;
}

static inline void *service_scratch(st_ctx *ctx, uint64_t size)
{
    return arena_alloc(values_of(ctx)->scratch, size);
}

static inline void *service_scratch_mark(st_ctx *ctx)
{
    return values_of(ctx)->scratch->next;
}

static inline void service_scratch_rewind(st_ctx *ctx, void *mark)
{
    arena_rewind(values_of(ctx)->scratch, mark);
}

static inline const st_value *service_make_null(st_ctx *ctx)
{
    (void)ctx;
    return value_null();
}

static inline const st_value *service_make_bool(st_ctx *ctx, bool truth)
{
    (void)ctx;
    return value_of_bool(truth);
}

static inline const st_value *service_make_int(st_ctx *ctx, int64_t number)
{
    return value_of_int(values_of(ctx)->scratch, number);
}

static inline const st_value *service_make_number(st_ctx *ctx, double number)
{
    return value_of_number(values_of(ctx)->scratch, number);
}

static inline const st_value *service_make_text(st_ctx *ctx, const char *text, uint64_t size)
{
    return value_of_text(values_of(ctx)->scratch, text, size);
}

static inline const st_value *service_make_array(st_ctx *ctx, const st_value *const *items,
                                                 uint64_t count)
{
    return value_of_items(values_of(ctx)->scratch, items, count);
}

static inline const st_value *service_make_object(st_ctx *ctx, const st_member *members,
                                                  uint64_t count)
{
    return value_of_members(values_of(ctx)->scratch, members, count);
}

static inline const st_value *service_from_json(st_ctx *ctx, const char *json, uint64_t size)
{
    return json_read(values_of(ctx)->reader, values_of(ctx)->scratch, json, size);
}

static inline const char *service_to_json(st_ctx *ctx, const st_value *value)
{
    struct buffer *json = values_of(ctx)->json;
    buffer_truncate(json, 0);
    json_value(&(struct json_writer){.out = json}, NULL, value);
    return arena_copy(values_of(ctx)->scratch, json->data, json->size);
}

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
