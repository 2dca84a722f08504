#include "split.h"

enum { MOST_FIELDS = 4096 };

/* A field that starts valid JSON takes the rest of the line, since JSON may contain separators. */
static uint64_t field_size(st_ctx *ctx, struct span rest, const char *separator, bool *tried_json)
{
    if (rest.size && (*rest.data == '{' || *rest.data == '[') && !*tried_json) {
        *tried_json = true;
        if (st_from_json(ctx, rest.data, rest.size))
            return rest.size;
    }
    const char *end =
        *separator ? memmem(rest.data, rest.size, separator, strlen(separator)) : NULL;
    return end ? (uint64_t)(end - rest.data) : rest.size;
}

const st_value *split_fields(st_ctx *ctx, struct span line, const char *separator)
{
    const st_value *fields[MOST_FIELDS];
    bool tried_json = false;
    for (uint64_t count = 0;;) {
        uint64_t size =
            count + 1 < MOST_FIELDS ? field_size(ctx, line, separator, &tried_json) : line.size;
        fields[count++] = st_text_sized(ctx, line.data, size);
        if (size == line.size)
            return st_array(ctx, fields, count);
        size += strlen(separator);
        line = (struct span){line.data + size, line.size - size};
    }
}

void give_fields(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    bool is_list = st_type_of(ctx, packet->value) == ST_ARRAY;
    struct span line = is_list ? span_of("") : text_of(ctx, packet->value);
    for (uint64_t i = 0; is_list && i < st_size_of(ctx, packet->value); i++) {
        if (i)
            line = joined(ctx, line, span_of(st_setting(wire, "separator", " ")));
        line = joined(ctx, line, text_of(ctx, st_at(ctx, packet->value, i)));
    }
    give_text(ctx, wire, line);
}
