#include "documents.h"

#include "../text.h"

/* The `batch` setting is the key of the message list, or "" if the document itself is the list. */
static const st_value *batch_in(st_ctx *ctx, const st_wire *wire, const st_value *value)
{
    const char *key = st_setting(wire, "batch", NULL);
    const st_value *items = !key ? NULL : *key ? st_get(ctx, value, key) : value;
    if (st_type_of(ctx, items) != ST_ARRAY || !st_size_of(ctx, items))
        return NULL;
    return !st_setting(wire, "mixed", NULL) || is_batch(ctx, items) ? items : NULL;
}

bool is_batch(st_ctx *ctx, const st_value *value)
{
    return st_type_of(ctx, value) == ST_ARRAY && st_type_of(ctx, st_at(ctx, value, 0)) >= ST_ARRAY;
}

void give_document(st_ctx *ctx, st_wire *wire, const st_value *value, const char *data,
                   uint64_t size)
{
    const st_value *items = batch_in(ctx, wire, value);
    if (!items)
        st_give_packet(wire, ST_PACKET(.value = value, .data = data, .size = size));
    for (uint64_t i = 0; i < st_size_of(ctx, items); i++) {
        const char *json = st_to_json(ctx, st_at(ctx, items, i));
        st_give_packet(
            wire, ST_PACKET(.value = st_at(ctx, items, i), .data = json, .size = strlen(json)));
    }
}

void give_json_frame(st_ctx *ctx, st_wire *wire, const st_message *frame)
{
    const st_value *value =
        frame->value ? frame->value : st_from_json(ctx, frame->data, frame->size);
    if (value) {
        give_document(ctx, wire, value, NULL, 0);
        return;
    }
    for (struct span rest = {frame->data, frame->size}, line;
         next_line(&rest, "\r\n\x1e", &line);) {
        if ((value = st_from_json(ctx, line.data, line.size)))
            give_document(ctx, wire, value, line.data, line.size);
        else
            st_give_packet(wire,
                           ST_PACKET(.kind = ST_PACKET_TEXT, .data = line.data, .size = line.size));
    }
}
