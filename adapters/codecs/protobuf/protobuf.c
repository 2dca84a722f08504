/* Protobuf, by a schema that is read at run time. Settings: sends and receives. */
#include "messages.h"

enum { SURE = 90 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    const struct schema *schema = ctx->data;
    const struct type *type = wire->from_client ? schema->sends : schema->receives;
    struct decoding result =
        message_decode(ctx, type, (struct span){frames[0]->data, frames[0]->size});
    (void)count;
    if (result.value)
        st_give_packet(wire, ST_PACKET(.value = result.value, .type = result.member));
    else
        st_give_malformed(wire, st_format(ctx, "it is no %s: %s", type->name, result.why));
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    struct span bytes;
    const char *why =
        message_encode(ctx, ((const struct schema *)ctx->data)->sends, packet->value, &bytes);
    if (why)
        st_give_malformed(wire, why);
    else
        st_give_frame(wire, bytes.data, bytes.size, true);
}

static const st_value *fit(st_ctx *ctx, const st_value *message)
{
    return message_fit(ctx, ((const struct schema *)ctx->data)->sends, message);
}

/* The type that explains the most records of one direction, if it reads most of its frames. */
static const struct type *best_type(st_ctx *ctx, const st_traffic *traffic, uint32_t direction)
{
    const struct schema *schema = ctx->data;
    const struct type *best = NULL;
    int64_t most = 0;
    for (const struct type *type = schema->types; type < schema->types + schema->type_count;
         type++) {
        int64_t score = 0, lead = 0;
        for (uint64_t i = 0; !type->is_enum && !type->is_map_entry && i < traffic->frame_count;
             i++) {
            const st_message *frame = traffic->frames[i];
            if ((frame->flags & ST_MESSAGE_FROM_CLIENT) != direction)
                continue;
            void *mark = st_scratch_mark(ctx);
            struct decoding result =
                message_decode(ctx, type, (struct span){frame->data, frame->size});
            score += result.value ? (int64_t)result.known - (int64_t)result.unknown : 0;
            lead += result.value && result.known ? 1 : -1;
            st_scratch_rewind(ctx, mark);
        }
        if (lead > 0 && score > most) {
            most = score;
            best = type;
        }
    }
    return best;
}

static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    const struct type *sends = ctx->data ? best_type(ctx, traffic, ST_MESSAGE_FROM_CLIENT) : NULL,
                      *receives = sends ? best_type(ctx, traffic, 0) : NULL;
    if (!receives)
        return 0;
    add_setting(ctx, traffic, st_format(ctx, "sends=%s", sends->name));
    add_setting(ctx, traffic, st_format(ctx, "receives=%s", receives->name));
    return SURE;
}

static void *open_schema(st_schema *source)
{
    return schema_open(source);
}

static void close_schema(void *schema)
{
    schema_free(schema);
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec,      decode,      encode,       recognize,
                                   .is_binary = true, open_schema, close_schema, fit};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "protobuf", .version = "1",
                                     .help = "Protobuf, by a .proto file or a descriptor set",
                                     .codec = &codec};
    return &plugin;
}
