/* The TCP transport: messages on a stream, marked by the run's framing. */
#include "net/private.h"

enum { BYTES_SHOWN = 4 };

static bool send_message(struct connection *connection, const void *data, size_t size, bool binary)
{
    (void)binary;
    struct buffer *out = stream_begin_send(connection, size);
    if (!out)
        return false;
    framing_write(connection->loop->setup.endpoint->framing, out, data, size);
    stream_send(connection);
    return true;
}

/* A first length that is too large is far likelier our mistake than the server's. */
static void blame_the_framing(struct connection *connection, enum framing framing,
                              struct frame frame)
{
    struct buffer text = {0};
    buffer_add_text(&text, "the server's first bytes are");
    for (size_t i = 0; i < frame.size && i < BYTES_SHOWN; i++)
        buffer_printf(&text, " %02x", (unsigned char)frame.data[i]);
    buffer_printf(
        &text, ", which as %s is a length past max_message_bytes, so --framing is probably wrong",
        framing_name(framing));
    connection_end(connection, (struct ending){ENDED_OUR_SHORTAGE, 0, text.data});
    buffer_free(&text);
}

static size_t read_message(struct connection *connection, char *data, size_t size)
{
    const struct net_setup *setup = &connection->loop->setup;
    enum framing framing = setup->endpoint->framing;
    struct frame frame =
        framing_read(framing, data, size, setup->max_message_bytes, &connection->searched);
    if (frame.kind == FRAME_BINARY)
        frame.kind = connection_kind_of(connection, frame.data, frame.size);
    if (frame.kind == FRAME_TOO_LARGE && !connection->has_received && framing != FRAMING_LINES) {
        blame_the_framing(connection, framing, frame);
    } else if (frame.kind > FRAME_SKIPPED) {
        connection->has_received = true;
        connection_deliver(connection, frame);
    }
    return frame.used;
}

const struct transport tcp_transport = {
    .scheme = "tcp://",
    .tls_scheme = "tls://",
    .name = "TCP connection",
    .is_framed = true,
    .connect = stream_connect,
    .send = send_message,
    .close = stream_flush,
    .pause = stream_pause,
    .move = stream_move,
    .abort = stream_abort,
    .connected = connection_opened,
    .read = read_message,
};
