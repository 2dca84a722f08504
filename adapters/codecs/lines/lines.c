/* The lines codec: each line of text is one message. Setting: ending. */
#include "../text.h"

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    for (struct span rest = {frames[0]->data, frames[0]->size}, line;
         next_line(&rest, "\r\n", &line);)
        st_give_packet(wire, ST_PACKET(.value = st_text_sized(ctx, line.data, line.size),
                                       .data = line.data, .size = line.size));
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    give_text(ctx, wire, text_of(ctx, packet->value));
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, .encode = encode};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "lines", .version = "1",
                                     .help = "Lines of text, each taken whole", .codec = &codec};
    return &plugin;
}
