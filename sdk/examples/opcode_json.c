/*
 * A codec for frames of one opcode byte and then JSON. A message is the array [opcode, value].
 *
 *     cc -shared -fPIC -Isdk opcode_json.c -o adapters/codecs/opcode_json.so
 */
#include <detector.h>

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    const st_message *frame = frames[count - 1];
    const st_value *body = frame->size ? st_from_json(ctx, frame->data + 1, frame->size - 1) : NULL;
    if (!body) {
        st_give_malformed(wire, "no JSON follows the opcode");
        return;
    }
    const st_value *parts[] = {st_int(ctx, (unsigned char)frame->data[0]), body};
    st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_MESSAGE, .value = st_array(ctx, parts, 2)));
}

/* Chaos may have spoiled the value, so any part of it may be missing. */
static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    const char *json = st_to_json(ctx, st_at(ctx, packet->value, 1));
    int opcode = (int)st_as_int(ctx, st_at(ctx, packet->value, 0), 0);
    st_give_frame(wire, st_format(ctx, "%c%s", opcode, json), 1 + strlen(json), true);
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {.struct_size = sizeof codec, .decode = decode, .encode = encode};
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_CODEC),
        .name = "opcode_json",
        .help = "One opcode byte, and then JSON",
        .codec = &codec,
    };
    return &plugin;
}
