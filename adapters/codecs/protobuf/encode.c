#include "messages.h"

#include <float.h>
#include <math.h>

struct output {
    st_ctx *ctx;
    char *data;
    uint64_t size, capacity;
};

static const char *write_message(struct output *out, const struct type *type,
                                 const st_value *value);

static void add_bytes(struct output *out, const void *data, uint64_t size)
{
    if (!out->data || out->size + size > out->capacity) {
        out->capacity = 2 * (out->size + size) + LONGEST_VARINT;
        out->data =
            memcpy(st_scratch(out->ctx, out->capacity), out->data ? out->data : "", out->size);
    }
    memcpy(out->data + out->size, size ? data : "", size);
    out->size += size;
}

static void add_varint(struct output *out, uint64_t bits)
{
    do
        add_bytes(out, &(uint8_t){(uint8_t)(bits >= VARINT_MORE ? bits | VARINT_MORE : bits)}, 1);
    while (bits >>= 7);
}

static void add_delimited(struct output *out, const struct field *field, const char *data,
                          uint64_t size)
{
    add_varint(out, (uint64_t)field->number << 3 | WIRE_BYTES);
    add_varint(out, size);
    add_bytes(out, data, size);
}

static bool bits_of(st_ctx *ctx, const struct field *field, const st_value *value, uint64_t *bits)
{
    double wide = st_as_number(ctx, value, 0);
    float narrow = fabs(wide) > FLT_MAX ? (wide < 0 ? -INFINITY : INFINITY) : (float)wide;
    *bits = st_as_bool(ctx, value);
    if (field->kind == KIND_BOOL)
        return st_type_of(ctx, value) == ST_BOOL;
    if (field->kind == KIND_DOUBLE)
        memcpy(bits, &wide, sizeof wide);
    if (field->kind == KIND_FLOAT)
        *bits = *(uint32_t *)memcpy(&(uint32_t){0}, &narrow, sizeof narrow);
    if (!kinds[field->kind].bits)
        return st_type_of(ctx, value) == ST_NUMBER;
    bool fits = integer_bits(ctx, field, value, bits);
    if (field->kind == KIND_SINT32 || field->kind == KIND_SINT64)
        *bits = *bits << 1 ^ -(*bits >> 63);
    return fits;
}

static const char *mismatch(st_ctx *ctx, const struct type *owner, const struct field *field,
                            const char *wanted, const st_value *value)
{
    return st_format(ctx, "%s.%s takes %s, not %.60s", owner->name, field->name, wanted,
                     st_to_json(ctx, value));
}

static const char *write_one(struct output *out, const struct type *owner,
                             const struct field *field, const st_value *value)
{
    st_ctx *ctx = out->ctx;
    const struct kind *kind = &kinds[field->kind];
    const st_value *marked = st_get(ctx, value, ST_BYTES_KEY), *text = marked ? marked : value;
    uint64_t bits = 0;
    if (field->kind == KIND_MESSAGE) {
        struct output inner = {.ctx = ctx};
        const char *why = write_message(&inner, field->type, value);
        add_delimited(out, field, inner.data, inner.size);
        return why;
    }
    if (kind->wire_type == WIRE_BYTES ? !st_as_text(ctx, text) : !bits_of(ctx, field, value, &bits))
        return mismatch(
            ctx, owner, field,
            field->type ? st_format(ctx, "a value of %s", field->type->name) : kind->name, value);
    if (kind->wire_type == WIRE_BYTES)
        add_delimited(out, field, st_as_text(ctx, text), st_size_of(ctx, text));
    else if (!field->is_packed)
        add_varint(out, (uint64_t)field->number << 3 | kind->wire_type);
    if (kind->wire_type == WIRE_VARINT)
        add_varint(out, bits);
    for (int left = kind->wire_type == WIRE_64   ? 8
                    : kind->wire_type == WIRE_32 ? 4
                                                 : 0;
         left--; bits >>= 8)
        add_bytes(out, &(uint8_t){(uint8_t)bits}, 1);
    return NULL;
}

/* Lua makes a list of a table whose keys are 1, 2 and so on. */
static const st_value *map_entry(st_ctx *ctx, const struct type *entry, const st_value *map,
                                 uint64_t index)
{
    const char *key = st_key_at(ctx, map, index);
    key = key ? key : st_format(ctx, "%llu", (unsigned long long)index + 1);
    return ST_FIELDS(ctx,
                     {entry->fields[0].name, entry->fields[0].kind == KIND_BOOL
                                                 ? st_bool(ctx, strcmp(key, "true") == 0)
                                                 : st_text(ctx, key)},
                     {entry->fields[1].name, st_at(ctx, map, index)});
}

static const char *write_repeated(struct output *out, const struct type *owner,
                                  const struct field *field, const st_value *value)
{
    st_ctx *ctx = out->ctx;
    uint32_t type = st_type_of(ctx, value);
    struct output packed = {.ctx = ctx};
    const char *why = NULL;
    if (type < ST_ARRAY || (type == ST_OBJECT && st_size_of(ctx, value) && !is_map(field)))
        return mismatch(ctx, owner, field, is_map(field) ? "a table" : "a list", value);
    for (uint64_t i = 0; i < st_size_of(ctx, value) && !why; i++)
        why =
            write_one(field->is_packed ? &packed : out, owner, field,
                      is_map(field) ? map_entry(ctx, field->type, value, i) : st_at(ctx, value, i));
    if (packed.size)
        add_delimited(out, field, packed.data, packed.size);
    return why;
}

static const char *no_such_field(st_ctx *ctx, const struct type *type, const char *name)
{
    const char *known = "";
    for (size_t i = 0; i < type->field_count && strlen(known) < 300; i++)
        known = st_format(ctx, "%s%s%s", known, i ? ", " : "", type->fields[i].name);
    return st_format(ctx, "%s has no field \"%.60s\"; it has: %s", type->name, name, known);
}

/* Fields go in the schema's order, as other encoders put them. */
static const char *write_message(struct output *out, const struct type *type, const st_value *value)
{
    st_ctx *ctx = out->ctx;
    const char *why = NULL;
    if (st_type_of(ctx, value) != ST_OBJECT)
        return st_format(ctx, "%s is a table of fields, not %.60s", type->name,
                         st_to_json(ctx, value));
    for (uint64_t i = 0; i < st_size_of(ctx, value); i++)
        if (!field_named(type, st_key_at(ctx, value, i)))
            return no_such_field(ctx, type, st_key_at(ctx, value, i));
    for (const struct field *field = type->fields; field < type->fields + type->field_count && !why;
         field++) {
        const st_value *own = st_get(ctx, value, field->name);
        if (st_type_of(ctx, own) > ST_NULL)
            why = (field->is_repeated ? write_repeated : write_one)(out, type, field, own);
    }
    return why;
}

const char *message_encode(st_ctx *ctx, const struct type *type, const st_value *value,
                           struct span *bytes)
{
    struct output out = {.ctx = ctx};
    const char *why = write_message(&out, type, value);
    *bytes = (struct span){out.data ? out.data : "", out.size};
    return why;
}
