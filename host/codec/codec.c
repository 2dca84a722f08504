#include "codec/codec.h"

#include "plugin/guard.h"

/* A codec has only the calls for values. */
static const st_host codec_host = {.struct_size = sizeof(st_host), VALUE_SERVICES};

struct decoding {
    st_wire wire; /* first, so that its callbacks find the rest */
    struct decoder *decoder;
    bool unfinished, is_keepalive;
};

static struct value_ctx context_for(struct codec *codec)
{
    return (struct value_ctx){
        {.struct_size = sizeof(st_ctx), .host = &codec_host, .data = codec->plugin->is.data},
        codec->arena,
        &codec->reader,
        &codec->json};
}

uint32_t codec_recognize(struct codec *codec, st_traffic *traffic, const st_message **frames,
                         size_t count)
{
    *traffic = (st_traffic){sizeof *traffic, traffic->url, frames, .frame_count = count};
    struct value_ctx context = context_for(codec);
    struct guarded_call outer = guard_enter(guard_of_thread(), codec->plugin->label, "recognize");
    const st_codec *is = &codec->plugin->as_codec;
    uint32_t confidence = is->recognize ? is->recognize(&context.ctx, traffic) : 0;
    guard_leave(guard_of_thread(), outer);
    traffic->plain_url = traffic->plain_url ? traffic->plain_url : traffic->url;
    return confidence;
}

void codec_free(struct codec *codec)
{
    json_reader_free(&codec->reader);
    buffer_free(&codec->json);
}

static void take_packet(st_wire *wire, const st_packet *packet)
{
    struct decoding *decoding = (struct decoding *)wire;
    decoding->unfinished = packet->kind == ST_PACKET_UNFINISHED;
    decoding->is_keepalive = packet->kind == ST_PACKET_PING || packet->kind == ST_PACKET_PONG;
    if (!decoding->unfinished)
        decoding->decoder->take(decoding->decoder->user, packet);
}

static void take_frame(st_wire *wire, const char *data, uint64_t size, bool binary)
{
    struct decoder *decoder = ((struct decoding *)wire)->decoder;
    st_message *frame = arena_alloc(decoder->codec->arena, sizeof *frame);
    *frame = (st_message){sizeof *frame, binary ? ST_MESSAGE_BINARY : 0,
                          arena_copy(decoder->codec->arena, data, size), .size = size};
    decoder_add_frame(decoder, frame);
}

static struct decoding decoding_for(struct decoder *decoder)
{
    return (struct decoding){
        {sizeof(st_wire), decoder->from_client, decoder->codec->settings, take_packet, take_frame},
        .decoder = decoder};
}

void decoder_add_frame(struct decoder *decoder, const st_message *frame)
{
    const struct plugin *plugin = decoder->codec->plugin;
    struct decoding decoding = decoding_for(decoder);
    struct value_ctx context = context_for(decoder->codec);
    ARENA_APPEND(decoder->codec->arena, decoder->held, decoder->held_count) = frame;
    struct guarded_call outer = guard_enter(guard_of_thread(), plugin->label, "decode");
    plugin->as_codec.decode(&context.ctx, &decoding.wire, decoder->held, decoder->held_count);
    guard_leave(guard_of_thread(), outer);
    if (!decoding.unfinished)
        decoder->held_count = decoding.is_keepalive ? decoder->held_count - 1 : 0;
}

bool decoder_add_http(struct decoder *decoder, const char *url, const st_message *body)
{
    const struct plugin *plugin = decoder->codec->plugin;
    struct decoding decoding = decoding_for(decoder);
    struct value_ctx context = context_for(decoder->codec);
    struct guarded_call outer = guard_enter(guard_of_thread(), plugin->label, "decode_http");
    bool is_its_own =
        plugin->as_codec.decode_http &&
        plugin->as_codec.decode_http(&context.ctx, &decoding.wire, url, body->data, body->size);
    guard_leave(guard_of_thread(), outer);
    return is_its_own;
}
