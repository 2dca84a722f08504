/* The WebSocket transport: messages, pings and closes on a stream. */
#include "net/private.h"

enum { PROTOCOL_ERROR = 1002, TLS_FAILURE = 1015, MOST_UNSENT_BEFORE_PONG = 64 * 1024 };

static bool send_frame(struct connection *connection, enum opcode opcode, const void *data,
                       size_t size)
{
    struct buffer *out = stream_begin_send(connection, opcode == OP_CLOSE ? 0 : size);
    if (!out)
        return false;
    websocket_write_frame(out, opcode, websocket_random(connection->loop), data, size);
    stream_send(connection);
    return true;
}

static bool send_message(struct connection *connection, const void *data, size_t size, bool binary)
{
    return send_frame(connection, binary ? OP_BINARY : OP_TEXT, data, size);
}

static bool send_ping(struct connection *connection, int64_t id)
{
    return send_frame(connection, OP_PING, &id, sizeof id);
}

static void send_close(struct connection *connection, uint16_t code)
{
    send_frame(connection, OP_CLOSE, &(uint16_t){htons(code)}, code == NO_CLOSE_CODE ? 0 : 2);
    stream_flush(connection);
}

static void begin_close(struct connection *connection)
{
    send_close(connection, connection->close_code);
}

/* If we are closing already, that is how it ended, whatever the server says to it. */
static void answer_and_end(struct connection *connection, uint16_t code, struct ending ending)
{
    if (connection->close_code)
        ending = (struct ending){ENDED_CLOSED, connection->close_code, ""};
    else
        send_close(connection, code);
    connection_end(connection, ending);
}

static void refuse(struct connection *connection, const char *why)
{
    answer_and_end(connection, PROTOCOL_ERROR,
                   (struct ending){ENDED_BAD_FRAME, ABNORMAL_CLOSE, why});
}

static void take_close(struct connection *connection, struct frame frame)
{
    const unsigned char *bytes = (const unsigned char *)frame.data;
    uint16_t code = frame.size < 2 ? NO_CLOSE_CODE : (uint16_t)(bytes[0] << 8 | bytes[1]);
    struct error reason;
    error_set(&reason, "%.*s", frame.size < 2 ? 0 : (int)frame.size - 2, frame.data + 2);
    if (frame.size && (code < 1000 || code >= 5000 || code == NO_CLOSE_CODE ||
                       code == ABNORMAL_CLOSE || code == TLS_FAILURE))
        refuse(connection, "the close frame has a code that may not be sent");
    else
        answer_and_end(connection, code, (struct ending){ENDED_CLOSED, code, reason.text});
}

static size_t read_handshake(struct connection *connection, const char *data, size_t size)
{
    struct ending refusal = {0};
    struct error why;
    size_t used = websocket_read_handshake(connection, data, size, &refusal, &why);
    if (refusal.text)
        connection_end(connection, refusal);
    else if (used)
        connection_opened(connection);
    return used;
}

static size_t read_frame(struct connection *connection, char *data, size_t size)
{
    if (!connection->open)
        return read_handshake(connection, data, size);
    struct buffer joined = {0};
    struct frame frame = websocket_read_frame(&connection->websocket, data, size,
                                              connection->loop->setup.max_message_bytes, &joined);
    int64_t id = 0;
    if (frame.kind == FRAME_TEXT || frame.kind == FRAME_BINARY || frame.kind == FRAME_TOO_LARGE)
        connection_deliver(connection, frame);
    else if (frame.kind == FRAME_PONG && frame.size == sizeof id && connection->handlers->pong)
        connection->handlers->pong(connection, *(int64_t *)memcpy(&id, frame.data, sizeof id));
    else if (frame.kind == FRAME_PING && !connection->close_code &&
             connection->unsent_bytes < MOST_UNSENT_BEFORE_PONG)
        send_frame(connection, OP_PONG, frame.data, frame.size);
    else if (frame.kind == FRAME_CLOSE)
        take_close(connection, frame);
    else if (frame.kind == FRAME_INVALID)
        refuse(connection, frame.why);
    if (joined.data)
        buffer_free(&joined);
    return frame.used;
}

const struct transport websocket_transport = {
    .scheme = "ws://",
    .tls_scheme = "wss://",
    .name = "WebSocket",
    .has_close_codes = true,
    .connect = stream_connect,
    .send = send_message,
    .ping = send_ping,
    .close = begin_close,
    .pause = stream_pause,
    .move = stream_move,
    .abort = stream_abort,
    .connected = websocket_send_handshake,
    .read = read_frame,
};
