/* Sending: straight to the socket while it takes data, and through a bounded queue otherwise. */
#include "net/private.h"

enum { OUTGOING_KEPT_BYTES = 256 * 1024, PIECE_BYTES = 64 * 1024 };

/* Returns how much was taken. lws_write() would keep the rest, and read nothing until it was sent.
 * A write that fails shows up on the reading side, which also knows why. */
static size_t write_some(struct connection *connection, const char *data, size_t size)
{
    ssize_t sent =
        size ? send(lws_get_socket_fd(connection->link), data, size, MSG_NOSIGNAL | MSG_DONTWAIT)
             : 0;
    return sent >= 0 ? (size_t)sent : errno == EAGAIN || errno == EINTR ? 0 : size;
}

static void send_outgoing(struct connection *connection)
{
    struct buffer *outgoing = &connection->loop->outgoing;
    if (connection->tls)
        tls_encrypt(connection->tls, outgoing);
    size_t taken =
        connection->unsent_bytes ? 0 : write_some(connection, outgoing->data, outgoing->size);
    if (taken < outgoing->size) {
        buffer_add(&connection->outbox, outgoing->data + taken, outgoing->size - taken);
        connection->unsent_bytes += outgoing->size - taken;
        lws_callback_on_writable(connection->link);
    }
    buffer_truncate(outgoing, 0);
    if (outgoing->capacity > OUTGOING_KEPT_BYTES)
        buffer_free(outgoing);
}

void stream_uncork(struct net_loop *loop)
{
    struct connection *corked = loop->corked;
    loop->corked = NULL;
    if (corked && loop->outgoing.size)
        send_outgoing(corked);
}

struct buffer *stream_begin_send(struct connection *connection, size_t size)
{
    struct net_loop *loop = connection->loop;
    if (loop->corked && (loop->corked != connection || loop->outgoing.size + size > PIECE_BYTES))
        stream_uncork(loop);
    return size && connection->unsent_bytes &&
                   connection->unsent_bytes + size > loop->setup.max_unsent_bytes
               ? NULL
               : &loop->outgoing;
}

void stream_send(struct connection *connection)
{
    if (!connection->loop->corked)
        send_outgoing(connection);
}

void stream_flush(struct connection *connection)
{
    struct buffer *outbox = &connection->outbox;
    bool is_finished = connection->close_code && !connection->has_shut_down &&
                       (!connection->transport->has_close_codes || connection->discards_input);
    stream_uncork(connection->loop);
    if (is_finished && connection->tls)
        SSL_shutdown(connection->tls);
    if (connection->tls)
        send_outgoing(connection);
    if (connection->unsent_bytes)
        connection->unsent_bytes -=
            write_some(connection, outbox->data + outbox->size - connection->unsent_bytes,
                       connection->unsent_bytes);
    if (connection->unsent_bytes) {
        if (outbox->size > 2 * connection->unsent_bytes)
            buffer_remove(outbox, 0, outbox->size - connection->unsent_bytes);
        lws_callback_on_writable(connection->link);
        return;
    }
    buffer_free(outbox);
    connection->has_shut_down |= is_finished;
    if (is_finished)
        shutdown(lws_get_socket_fd(connection->link), SHUT_WR);
}
