#include "messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

const st_value *integer_value(st_ctx *ctx, const struct field *field, uint64_t bits)
{
    const struct kind *kind = &kinds[field->kind];
    int64_t number = kind->bits == 64  ? (int64_t)bits
                     : kind->is_signed ? (int32_t)bits
                                       : (int64_t)(uint32_t)bits;
    const struct field *named =
        field->kind == KIND_ENUM ? field_numbered(field->type, number) : NULL;
    if (named)
        return st_text(ctx, named->name);
    if (number >= 0 || kind->is_signed)
        return st_int(ctx, number);
    const char *digits = st_format(ctx, "%" PRIu64, bits);
    return st_from_json(ctx, digits, strlen(digits));
}

bool integer_bits(st_ctx *ctx, const struct field *field, const st_value *value, uint64_t *bits)
{
    const struct kind *kind = &kinds[field->kind];
    const struct field *named =
        field->kind == KIND_ENUM ? field_named(field->type, st_as_text(ctx, value)) : NULL;
    int64_t number = named ? named->number : 0;
    if (!named && !st_try_int(ctx, value, &number)) {
        const char *digits = st_as_id(ctx, value);
        char *end = NULL;
        if (!digits || !*digits || digits[strspn(digits, "-0123456789")])
            return false;
        errno = 0;
        *bits = *digits == '-' ? (uint64_t)strtoll(digits, &end, 10) : strtoull(digits, &end, 10);
        if (errno || *end || (*digits != '-' && *bits > INT64_MAX))
            return !errno && !*end && kind->bits == 64 && !kind->is_signed;
        number = (int64_t)*bits;
    }
    *bits = (uint64_t)number;
    return kind->is_signed ? kind->bits == 64 || number == (int32_t)number
                           : number >= 0 && (kind->bits == 64 || number <= UINT32_MAX);
}
