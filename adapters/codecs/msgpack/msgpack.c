/* MessagePack. A text frame is read as JSON. Settings: batch and mixed. */
#include "../json/documents.h"
#include "packing.h"

enum { SURE = 60 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    const st_message *frame = frames[0];
    (void)count;
    if (!(frame->flags & ST_MESSAGE_BINARY)) {
        give_json_frame(ctx, wire, frame);
        return;
    }
    size_t offset = 0;
    do {
        size_t start = offset;
        const char *why = NULL;
        const st_value *value = packing_read(ctx, frame->data, frame->size, &offset, &why);
        if (!value) {
            st_give_malformed(wire, frame->size ? why : "it is empty");
            return;
        }
        give_document(ctx, wire, value, frame->data + start, offset - start);
    } while (offset < frame->size);
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    const st_value *bytes = packing_write(ctx, packet->value, false);
    st_give_frame(wire, st_as_text(ctx, bytes), st_size_of(ctx, bytes), true);
}

static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    uint64_t documents = 0;
    for (uint64_t i = 0; i < traffic->frame_count; i++) {
        const st_message *frame = traffic->frames[i];
        const char *why = NULL;
        const st_value *value =
            frame->flags & ST_MESSAGE_BINARY
                ? packing_read(ctx, frame->data, frame->size, &(size_t){0}, &why)
                : NULL;
        documents += st_type_of(ctx, value) >= ST_ARRAY;
        if (is_batch(ctx, value))
            traffic->settings = "batch=\0mixed=true\0";
    }
    return documents * 2 >= traffic->frame_count ? SURE : 0;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, encode, .recognize = recognize,
                                   .is_binary = true};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "msgpack", .version = "1",
                                     .help = "MessagePack, with msgpackr's records",
                                     .codec = &codec};
    return &plugin;
}
