/* JSON. Settings: batch, mixed and ending; and separator, for a client that sends lines of text. */
#include "../fields/split.h"
#include "documents.h"

enum { SURE = 50 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    const char *separator = wire->from_client ? st_setting(wire, "separator", NULL) : NULL;
    struct span rest = {frames[0]->data, frames[0]->size}, line;
    if (!separator || *rest.data == '{')
        give_json_frame(ctx, wire, frames[0]);
    else
        while (next_line(&rest, "\r\n", &line))
            st_give_packet(wire, ST_PACKET(.value = split_fields(ctx, line, separator)));
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    if (st_setting(wire, "separator", NULL) && st_type_of(ctx, packet->value) == ST_ARRAY)
        give_fields(ctx, wire, packet);
    else
        give_text(ctx, wire, span_of(st_to_json(ctx, packet->value)));
}

static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    uint64_t documents = 0, batches = 0, objects = 0, texts = 0;
    for (uint64_t i = 0; i < traffic->frame_count; i++) {
        struct span rest = {traffic->frames[i]->data, traffic->frames[i]->size}, line = rest;
        const st_value *value = st_from_json(ctx, rest.data, rest.size);
        if (!value && next_line(&rest, "\r\n\x1e", &line))
            value = st_from_json(ctx, line.data, line.size);
        documents += st_type_of(ctx, value) >= ST_ARRAY;
        objects += st_type_of(ctx, value) == ST_OBJECT;
        texts += !value && !(traffic->frames[i]->flags & ST_MESSAGE_BINARY);
        batches += is_batch(ctx, value);
    }
    if (batches)
        traffic->settings = "batch=\0mixed=true\0";
    if (texts > 1 && objects + texts == traffic->frame_count)
        add_setting(ctx, traffic, "separator= ");
    recognize_ending(ctx, traffic);
    return documents * 2 >= traffic->frame_count || objects * 4 >= traffic->frame_count ? SURE : 0;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, encode, .recognize = recognize};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "json", .version = "1",
                                     .help = "JSON, with one message or several in a frame",
                                     .codec = &codec};
    return &plugin;
}
