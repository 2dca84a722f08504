/* Each shipped codec, behind a C adapter that sends back every message that it decodes. */
#include "base/buffer.h"
#include "base/hash.h"
#include "support.h"

SUITE(codecs);

struct echo {
    st_wire wire;
    st_ctx *ctx;
};

static const char *settings;

static void send_frame(st_wire *wire, const char *data, uint64_t size, bool binary)
{
    st_send(((struct echo *)wire)->ctx, data, size, binary ? ST_MESSAGE_BINARY : 0);
}

static void send_back(st_wire *wire, const st_packet *packet)
{
    st_ctx *ctx = ((struct echo *)wire)->ctx;
    if (packet->kind == ST_PACKET_MALFORMED)
        st_send(ctx, packet->data, packet->size, 0);
    else
        st_encode(ctx, wire, packet);
}

static void decode(st_ctx *ctx, const st_message *frame)
{
    struct echo echo = {{sizeof(st_wire), false, settings, send_back, send_frame}, ctx};
    st_decode(ctx, &echo.wire, &frame, 1);
}

static void start_with(const char *codec, const char *given_settings)
{
    static st_plugin adapter = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "echo", .decode = decode};
    char path[4096];
    snprintf(path, sizeof path, BUILD_DIR "/adapters/codecs/%s.so", codec);
    adapter.codec_name = codec;
    settings = given_settings;
    kit = st_kit_new();
    cr_assert(st_kit_load(kit, path) && st_kit_add(kit, &adapter) && st_kit_start(kit, 1));
    st_kit_connect(kit, 0);
}

static const char *echo_of(const char *frame)
{
    st_kit_receive(kit, 0, frame);
    return st_kit_last_sent(kit, 0);
}

Test(codecs, any_line_of_fields_comes_back_as_it_was)
{
    static const char *const pieces[] = {"||", "|", "a", " ", "{", "[1]", "{\"k\":\"||\"}", "é"};
    struct random random = random_stream(1, 1);
    start_with("fields", "separator=||\0");
    for (int i = 0; i < 2000; i++) {
        struct buffer line = {0};
        for (uint64_t left = 1 + random_below(&random, 8); left; left--)
            buffer_add_text(&line, pieces[random_below(&random, sizeof pieces / sizeof *pieces)]);
        cr_assert_str_eq(echo_of(line.data), line.data);
        buffer_free(&line);
    }
}

Test(codecs, socketio_keeps_the_namespace_and_the_id)
{
    const char *const *frames =
        TEXTS("42[\"a\"]", "42/n,17[\"a\",{\"b\":null}]", "43/n,0[]", "41/n,", "2probe");
    start_with("socketio", NULL);
    for (; *frames; frames++)
        cr_expect_str_eq(echo_of(*frames), *frames);
    for (frames = TEXTS("4", "42", "42[]", "42{}", "47[\"a\"]", "45999-[\"a\"]", "x"); *frames;
         frames++)
        cr_expect_str_eq(echo_of(*frames), "it is not a Socket.IO packet", "for %s", *frames);
}

Test(codecs, a_mixed_batch_is_told_from_a_message_that_is_an_array)
{
    start_with("json", "batch=\0mixed=true\0ending=;\0");
    cr_expect_str_eq(echo_of("[[1,2],[3,4]]"), "[3,4];");
    cr_expect_str_eq(echo_of("[5,6]"), "[5,6];");
}

Test(codecs, an_adapter_with_no_codec_is_told_so)
{
    static const st_plugin adapter = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "echo", .decode = decode};
    kit = st_kit_new();
    cr_assert(st_kit_add(kit, &adapter) && st_kit_start(kit, 1));
    st_kit_connect(kit, 0);
    st_kit_receive(kit, 0, "{}");
    expect_contains(st_kit_error(kit), "st_decode() is for an adapter with a codec_name");
}
