/* Turns a mutation that the schema has no room for into the worst thing that it does allow. */
#include "messages.h"

#include <math.h>

/* What mutation takes for a huge number, since JSON has none greater that is exact. */
static const double HUGE_NUMBER = 0x1p53;

static const st_value *unknown_enum_value(st_ctx *ctx, const struct type *type)
{
    int64_t number = 1;
    while (field_numbered(type, number))
        number++;
    return st_int(ctx, number);
}

static const st_value *fit_integer(st_ctx *ctx, const struct field *field, const st_value *value)
{
    const struct kind *kind = &kinds[field->kind];
    uint64_t bits = 0, top_bit = 1ULL << (kind->bits - 1),
             greatest = kind->is_signed ? top_bit - 1 : UINT64_MAX;
    double number = st_as_number(ctx, value, NAN);
    if (number != HUGE_NUMBER && integer_bits(ctx, field, value, &bits))
        return st_as_text(ctx, value) ? integer_value(ctx, field, bits) : value;
    if (isnan(number) && field->kind == KIND_ENUM)
        return unknown_enum_value(ctx, field->type);
    bits = number >= (double)top_bit || number >= HUGE_NUMBER ? greatest
           : number > -(double)top_bit                        ? (uint64_t)(int64_t)number
                                                              : top_bit;
    return integer_value(ctx, field, bits);
}

static const st_value *fit_one(st_ctx *ctx, const struct field *field, const st_value *value)
{
    value = st_type_of(ctx, value) == ST_ARRAY ? st_at(ctx, value, 0) : value;
    if (st_type_of(ctx, value) <= ST_NULL)
        return NULL;
    if (field->kind == KIND_MESSAGE)
        return message_fit(ctx, field->type, value);
    if (kinds[field->kind].bits)
        return fit_integer(ctx, field, value);
    if (field->kind == KIND_BOOL)
        return st_type_of(ctx, value) == ST_BOOL ? value : st_bool(ctx, true);
    if (kinds[field->kind].wire_type != WIRE_BYTES) {
        double number = st_as_number(ctx, value, NAN);
        return st_number(ctx, number == HUGE_NUMBER ? INFINITY : number);
    }
    if (st_as_text(ctx, value) || st_as_text(ctx, st_get(ctx, value, ST_BYTES_KEY)))
        return value;
    return st_text(ctx, st_type_of(ctx, value) == ST_NUMBER ? st_to_json(ctx, value) : "");
}

static const st_value *fit_repeated(st_ctx *ctx, const struct field *field, const st_value *value)
{
    uint64_t size = st_type_of(ctx, value) >= ST_ARRAY ? st_size_of(ctx, value) : 0, count = 0;
    const st_value **items = st_scratch(ctx, size * sizeof(const st_value *));
    st_member *members = st_scratch(ctx, size * sizeof *members);
    for (uint64_t i = 0; i < size; i++) {
        const struct field *parts = is_map(field) ? field->type->fields : NULL;
        const char *key = st_key_at(ctx, value, i);
        const st_value *own_key = key ? st_text(ctx, key) : st_int(ctx, (int64_t)i + 1);
        items[count] = parts && parts[1].is_repeated
                           ? NULL
                           : fit_one(ctx, parts ? &parts[1] : field, st_at(ctx, value, i));
        own_key = parts && kinds[parts[0].kind].bits ? fit_one(ctx, parts, own_key) : own_key;
        members[count] = (st_member){st_as_id(ctx, own_key), items[count]};
        count += items[count] != NULL;
    }
    return is_map(field) ? st_object(ctx, members, count) : st_array(ctx, items, count);
}

const st_value *message_fit(st_ctx *ctx, const struct type *type, const st_value *value)
{
    uint64_t size = st_type_of(ctx, value) == ST_OBJECT ? st_size_of(ctx, value) : 0;
    st_member *members = st_scratch(ctx, size * sizeof *members);
    for (uint64_t i = 0; i < size; i++) {
        const struct field *field = field_named(type, st_key_at(ctx, value, i));
        members[i] = (st_member){st_key_at(ctx, value, i), NULL};
        if (field)
            members[i].value =
                (field->is_repeated ? fit_repeated : fit_one)(ctx, field, st_at(ctx, value, i));
    }
    return st_object(ctx, members, size);
}
