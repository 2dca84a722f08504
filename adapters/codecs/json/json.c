/* JSON. Settings: batch, mixed and ending. */
#include "../text.h"
#include "documents.h"

enum { SURE = 50 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    give_json_frame(ctx, wire, frames[0]);
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    give_text(ctx, wire, span_of(st_to_json(ctx, packet->value)));
}

static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    uint64_t documents = 0, batches = 0;
    for (uint64_t i = 0; i < traffic->frame_count; i++) {
        struct span rest = {traffic->frames[i]->data, traffic->frames[i]->size}, line = rest;
        const st_value *value = st_from_json(ctx, rest.data, rest.size);
        if (!value && next_line(&rest, "\r\n\x1e", &line))
            value = st_from_json(ctx, line.data, line.size);
        documents += st_type_of(ctx, value) >= ST_ARRAY;
        batches += is_batch(ctx, value);
    }
    if (batches)
        traffic->settings = "batch=\0mixed=true\0";
    recognize_ending(ctx, traffic);
    return documents * 2 >= traffic->frame_count ? SURE : 0;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, encode, .recognize = recognize};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "json", .version = "1",
                                     .help = "JSON, with one message or several in a frame",
                                     .codec = &codec};
    return &plugin;
}
