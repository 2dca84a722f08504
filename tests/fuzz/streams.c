/* The readers of a connection's bytes, and Protobuf's schemas and messages. */
#include "base/memory.h"
#include "fuzz.h"
#include "net/framing.h"
#include "net/polling_payload.h"
#include "net/private.h"
#include "value/services.h"

#include <stdlib.h>

enum { LIMIT = 4096 };
enum { WEBSOCKET = NO_FRAMING, POLLING_3 = FRAMINGS, POLLING_4, HANDSHAKE, READERS };

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void read_handshake(const char *data, size_t size)
{
    struct endpoint endpoint = {.offers_deflate = true, .subprotocols = "a, b"};
    struct connection connection = {.endpoint = &endpoint};
    struct error why;
    require(websocket_read_handshake(&connection, data, size, &(struct ending){0}, &why) <= size);
}

/* The first byte chooses the reader. The copy has no spare byte, so that ASan sees an overrun. */
void fuzz_stream(const char *data, size_t size)
{
    if (size < 2)
        return;
    unsigned reader = (unsigned char)*data % READERS;
    size--;
    char *copy = memcpy(must_alloc(size), data + 1, size);
    struct websocket_reader websocket = {.may_deflate = true};
    struct arena arena = {0};
    struct buffer kept = {0};
    if (reader == HANDSHAKE)
        read_handshake(copy, size);
    for (size_t at = 0, searched = 0; reader != HANDSHAKE && at < size;) {
        struct buffer joined = {0};
        struct frame frame =
            reader == WEBSOCKET
                ? websocket_read_frame(&websocket, copy + at, size - at, LIMIT, &joined)
            : reader < FRAMINGS
                ? framing_read((enum framing)reader, copy + at, size - at, LIMIT, &searched)
                : payload_read(&arena, reader == POLLING_3, copy + at, size - at);
        bool is_last = frame.kind == FRAME_INCOMPLETE || frame.kind >= FRAME_TOO_LARGE;
        require(is_last || (frame.used && frame.used <= size - at));
        require(is_last || reader >= FRAMINGS || frame.kind == FRAME_SKIPPED ||
                frame.size <= LIMIT);
        if (frame.size)
            buffer_add(&kept, frame.data, frame.size);
        buffer_free(&joined);
        at = is_last ? size : at + frame.used;
    }
    websocket_reader_free(&websocket);
    arena_free(&arena);
    buffer_free(&kept);
    free(copy);
}

struct decoded {
    st_wire wire;
    const st_value *value;
};

static void take_packet(st_wire *wire, const st_packet *packet)
{
    ((struct decoded *)wire)->value = packet->value;
}

static void take_frame(st_wire *wire, const char *data, uint64_t size, bool binary)
{
    (void)wire, (void)data, (void)size, (void)binary;
}

/* The first part is a descriptor set. Each other is a message, in Protobuf or else in JSON. */
void fuzz_protobuf(const char *data, size_t size)
{
    static const st_host host = {.struct_size = sizeof host, VALUE_SERVICES};
    static struct workspace workspace;
    static struct plugin *plugin;
    struct error error;
    if (!plugin) {
        open_workspace(&workspace, "raw");
        plugin = catalog_open(&workspace.catalog,
                              catalog_find(&workspace.catalog, ST_CODEC, "protobuf", &error), NULL,
                              &error);
    }
    struct buffer set = {0}, part = {0}, json = {0};
    struct json_reader reader = {0};
    struct arena arena = {0};
    bool is_open =
        next_part(&data, &size, &set) &&
        plugin_open_schema(
            plugin,
            (st_schema){.path = "set", buffer_text(&set), set.size, "sends=A\0receives=A\0"},
            &error);
    struct value_ctx values = {
        {.struct_size = sizeof(st_ctx), .host = &host, .data = plugin->is.data},
        &arena,
        &reader,
        &json};
    while (is_open && next_part(&data, &size, &part)) {
        const st_message *frame =
            &(st_message){sizeof *frame, ST_MESSAGE_BINARY, part.data, .size = part.size};
        struct decoded got = {
            {sizeof got.wire, .take_packet = take_packet, .take_frame = take_frame}, NULL};
        plugin->as_codec.decode(&values.ctx, &got.wire, &frame, 1);
        const st_value *value =
            got.value ? got.value : json_read(&reader, &arena, part.data, part.size);
        if (!value)
            continue;
        plugin->as_codec.encode(&values.ctx, &got.wire, ST_PACKET(.value = value));
        plugin->as_codec.encode(&values.ctx, &got.wire,
                                ST_PACKET(.value = plugin->as_codec.fit(&values.ctx, value)));
    }
    json_reader_free(&reader);
    arena_free(&arena);
    buffer_free(&set);
    buffer_free(&part);
    buffer_free(&json);
}
