/* Sending: straight to the socket while it takes data, and through a bounded queue otherwise. */
#include "net/private.h"

#include <sys/random.h>

enum { FRAME_KEPT_BYTES = 256 * 1024, PIECE_BYTES = 64 * 1024 };
enum { FINAL = 0x80, MASKED = 0x80, TEXT = 1, BINARY = 2, PING = 9, SIZE_16 = 126, SIZE_64 = 127 };

static uint32_t next_mask(struct net_loop *loop)
{
    if (!loop->masks_left) {
        (void)!getrandom(loop->masks, sizeof loop->masks, 0);
        loop->masks_left = sizeof loop->masks / sizeof *loop->masks;
    }
    return loop->masks[--loop->masks_left];
}

/* The library would spend a system call on each frame's mask, and another on each frame. */
static void add_frame(struct net_loop *loop, struct buffer *out, int opcode, const char *data,
                      size_t size)
{
    size_t size_bytes = size < SIZE_16 ? 0 : size <= UINT16_MAX ? 2 : 8;
    unsigned char *at = (unsigned char *)buffer_extend(out, 2 + size_bytes + 4 + size), mask[4];
    *at++ = (unsigned char)(FINAL | opcode);
    *at++ = (unsigned char)(MASKED | (!size_bytes ? size : size_bytes == 2 ? SIZE_16 : SIZE_64));
    while (size_bytes--)
        *at++ = (unsigned char)((uint64_t)size >> 8 * size_bytes);
    memcpy(mask, &(uint32_t){next_mask(loop)}, sizeof mask);
    at = mempcpy(at, mask, sizeof mask);
    for (size_t i = 0; i < size; i++)
        at[i] = (unsigned char)data[i] ^ mask[i % sizeof mask];
}

/* A write that fails shows up on the reading side, which also knows why. */
static void write_frames(struct connection *connection, char *frames, size_t size)
{
    lws_write(connection->wsi, (unsigned char *)frames, size, LWS_WRITE_HTTP);
}

static void write_gathered(struct connection *connection)
{
    struct buffer *frames = &connection->loop->frames;
    if (frames->size && connection->open)
        write_frames(connection, frames->data, frames->size);
    buffer_truncate(frames, 0);
    if (frames->capacity > FRAME_KEPT_BYTES)
        buffer_free(frames);
}

void websocket_uncork(struct connection *connection)
{
    if (connection->loop->corked != connection)
        return;
    connection->loop->corked = NULL;
    write_gathered(connection);
}

static bool submit(struct connection *connection, int opcode, const void *data, size_t size)
{
    struct net_loop *loop = connection->loop;

    if (loop->corked && (loop->corked != connection || loop->frames.size + size > PIECE_BYTES))
        websocket_uncork(loop->corked);
    /* A write on top of a partly sent one corrupts the stream. */
    if (!connection->outbox.size && !lws_partial_buffered(connection->wsi)) {
        add_frame(loop, &loop->frames, opcode, data, size);
        if (!loop->corked)
            write_gathered(connection);
        return true;
    }
    if (connection->unsent_bytes + size > loop->setup.max_unsent_bytes)
        return false;
    size_t before = connection->outbox.size;
    add_frame(loop, &connection->outbox, opcode, data, size);
    connection->unsent_bytes += connection->outbox.size - before;
    lws_callback_on_writable(connection->wsi);
    return true;
}

bool websocket_send(struct connection *connection, const void *data, size_t size, bool binary)
{
    return submit(connection, binary ? BINARY : TEXT, data, size);
}

bool websocket_ping(struct connection *connection, int64_t id)
{
    return submit(connection, PING, &id, sizeof id);
}

/* Of the frame that add_frame() wrote there. */
static size_t frame_size(const char *frame)
{
    size_t size = frame[1] & ~MASKED & 0xFF, size_bytes = size < SIZE_16    ? 0
                                                          : size == SIZE_16 ? 2
                                                                            : 8;
    for (size_t i = 0; i < size_bytes; i++)
        size = (i ? size << 8 : 0) | (unsigned char)frame[2 + i];
    return 2 + size_bytes + 4 + size;
}

/* Frames go whole, since the library may put a pong between two writes. */
void websocket_flush(struct connection *connection)
{
    struct buffer *outbox = &connection->outbox;
    while (connection->unsent_bytes && !lws_partial_buffered(connection->wsi)) {
        char *next = outbox->data + outbox->size - connection->unsent_bytes;
        size_t size = frame_size(next);
        write_frames(connection, next, size);
        connection->unsent_bytes -= size;
    }
    if (!connection->unsent_bytes)
        buffer_free(outbox);
    else if (outbox->size > 2 * connection->unsent_bytes)
        buffer_remove(outbox, 0, outbox->size - connection->unsent_bytes);

    if (connection->unsent_bytes || lws_partial_buffered(connection->wsi)) {
        lws_callback_on_writable(connection->wsi);
    } else if (connection->close_code) {
        /* On libuv, returning -1 from the callback closes twice, and the frame is never sent. */
        lws_close_reason(connection->wsi, connection->close_code, NULL, 0);
        lws_set_timeout(connection->wsi, PENDING_TIMEOUT_CLOSE_SEND, LWS_TO_KILL_SYNC);
    }
}
