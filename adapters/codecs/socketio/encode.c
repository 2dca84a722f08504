#include "socketio.h"

struct attachments {
    const st_value *all[MOST_ATTACHMENTS];
    int64_t count;
};

static const st_value *take_bytes(st_ctx *ctx, const st_value *part, void *user)
{
    struct attachments *attachments = user;
    const st_value *bytes = st_get(ctx, part, ST_BYTES_KEY);
    if (!st_as_text(ctx, bytes) || attachments->count == MOST_ATTACHMENTS)
        return NULL;
    int64_t index = attachments->count++;
    attachments->all[index] = bytes;
    return ST_FIELDS(ctx, {"_placeholder", st_bool(ctx, true)}, {"num", st_int(ctx, index)});
}

static void give_attachment(st_ctx *ctx, st_wire *wire, const st_value *bytes)
{
    struct span frame = joined(ctx, span_of(is_version_2(wire) ? "\4" : ""), text_of(ctx, bytes));
    st_give_frame(wire, frame.data, frame.size, true);
}

void socketio_encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    if (packet->kind == ST_PACKET_PING || packet->kind == ST_PACKET_PONG) {
        struct span frame = joined(ctx, span_of(packet->kind == ST_PACKET_PING ? "2" : "3"),
                                   (struct span){packet->data ? packet->data : "", packet->size});
        st_give_frame(wire, frame.data, frame.size, false);
        return;
    }
    int kind = packet->kind == ST_PACKET_JOIN     ? CONNECT
               : packet->kind == ST_PACKET_LEAVE  ? DISCONNECT
               : packet->kind == ST_PACKET_ANSWER ? ACK
                                                  : EVENT;
    struct attachments attachments;
    attachments.count = 0;
    const char *json = packet->value ? st_to_json(ctx, packet->value) : "";
    if (kind >= EVENT && strstr(json, "{\"" ST_BYTES_KEY "\":"))
        json = st_to_json(ctx, swap_within(ctx, packet->value, take_bytes, &attachments));
    bool has_namespace = packet->channel && strcmp(packet->channel, "/") != 0;
    const char *text =
        st_format(ctx, "4%d%s%s%s%s%s", attachments.count ? kind + BINARY_EVENT - EVENT : kind,
                  attachments.count ? st_format(ctx, "%d-", (int)attachments.count) : "",
                  has_namespace ? packet->channel : "", has_namespace ? "," : "",
                  packet->id ? st_to_json(ctx, packet->id) : "", json);
    st_give_frame(wire, text, strlen(text), false);
    for (int64_t i = 0; i < attachments.count; i++)
        give_attachment(ctx, wire, attachments.all[i]);
}
