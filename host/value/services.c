#include "value/services.h"

#include "value/json_write.h"

static struct value_ctx *of(st_ctx *ctx)
{
    return (struct value_ctx *)ctx;
}

void *service_scratch(st_ctx *ctx, uint64_t size)
{
    return arena_alloc(of(ctx)->scratch, size);
}

void *service_scratch_mark(st_ctx *ctx)
{
    return of(ctx)->scratch->next;
}

void service_scratch_rewind(st_ctx *ctx, void *mark)
{
    arena_rewind(of(ctx)->scratch, mark);
}

const st_value *service_make_null(st_ctx *ctx)
{
    (void)ctx;
    return value_null();
}

const st_value *service_make_bool(st_ctx *ctx, bool truth)
{
    (void)ctx;
    return value_of_bool(truth);
}

const st_value *service_make_int(st_ctx *ctx, int64_t number)
{
    return value_of_int(of(ctx)->scratch, number);
}

const st_value *service_make_number(st_ctx *ctx, double number)
{
    return value_of_number(of(ctx)->scratch, number);
}

const st_value *service_make_text(st_ctx *ctx, const char *text, uint64_t size)
{
    return value_of_text(of(ctx)->scratch, text, size);
}

const st_value *service_make_array(st_ctx *ctx, const st_value *const *items, uint64_t count)
{
    return value_of_items(of(ctx)->scratch, items, count);
}

const st_value *service_make_object(st_ctx *ctx, const st_member *members, uint64_t count)
{
    return value_of_members(of(ctx)->scratch, members, count);
}

const st_value *service_from_json(st_ctx *ctx, const char *json, uint64_t size)
{
    return json_read(of(ctx)->reader, of(ctx)->scratch, json, size);
}

const char *service_to_json(st_ctx *ctx, const st_value *value)
{
    struct buffer *json = of(ctx)->json;
    buffer_truncate(json, 0);
    json_value(&(struct json_writer){.out = json}, NULL, value);
    return arena_copy(of(ctx)->scratch, json->data, json->size);
}
