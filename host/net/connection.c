/* The calls on a connection, each passed to its transport. */
#include "base/text.h"
#include "net/private.h"

void connection_start(struct net_loop *loop, struct connection *connection,
                      const struct endpoint *endpoint, const struct net_handlers *handlers)
{
    *connection = (struct connection){.loop = loop,
                                      .transport = endpoint->url.transport,
                                      .handlers = handlers,
                                      .endpoint = endpoint};
    connection->transport->connect(connection);
}

bool net_send(struct connection *connection, const void *data, size_t size, bool binary)
{
    return !connection->open || connection->close_code ||
           connection->transport->send(connection, data, size, binary);
}

bool net_ping(struct connection *connection, int64_t id)
{
    return !net_can_ping(connection) || connection->close_code ||
           connection->transport->ping(connection, id);
}

bool net_can_ping(const struct connection *connection)
{
    return connection->open && connection->transport->ping;
}

size_t net_largest_message(const struct connection *connection)
{
    const struct transport *transport = connection->open ? connection->transport : NULL;
    return transport && transport->is_framed
               ? framing_largest_message(connection->loop->setup.endpoint->framing)
           : transport && transport->largest_message ? transport->largest_message
                                                     : SIZE_MAX;
}

void net_cork(struct connection *connection)
{
    if (!connection->open)
        return;
    stream_uncork(connection->loop);
    connection->loop->corked = connection;
}

void net_uncork(struct connection *connection)
{
    if (connection->loop && connection->loop->corked == connection)
        stream_uncork(connection->loop);
}

void net_close(struct connection *connection, uint16_t code)
{
    if (!connection->open || connection->close_code)
        return;
    connection->close_code = code;
    connection->transport->close(connection);
}

void net_pause(struct connection *connection, bool paused)
{
    if (connection->open)
        connection->transport->pause(connection, paused);
}

void net_move(struct connection *from, struct connection *to, const struct net_handlers *handlers)
{
    net_uncork(from);
    *to = *from;
    *from = (struct connection){0};
    to->handlers = handlers;
    if (to->link)
        to->transport->move(to);
}

void net_abort(struct connection *connection)
{
    net_uncork(connection);
    if (connection->link)
        connection->transport->abort(connection);
    connection->link = NULL;
    connection->open = false;
}

void connection_end(struct connection *connection, struct ending ending)
{
    net_abort(connection);
    if (!connection->loop->stopping && connection->handlers->ended)
        connection->handlers->ended(connection, &ending);
}

void connection_opened(struct connection *connection)
{
    connection->open = true;
    if (connection->handlers->opened)
        connection->handlers->opened(connection);
}

void connection_deliver(struct connection *connection, struct frame frame)
{
    const struct net_handlers *handlers = connection->handlers;
    if (connection->discards_input)
        return;
    char next = frame.data[frame.size];
    frame.data[frame.size] = '\0';
    connection->discards_input =
        frame.kind == FRAME_TOO_LARGE || frame.size > connection->loop->setup.max_message_bytes;
    if (!connection->discards_input && handlers->message)
        handlers->message(connection, frame.data, frame.size, frame.kind == FRAME_BINARY);
    else if (handlers->oversized)
        handlers->oversized(connection, frame.data, frame.size,
                            utf8_valid_prefix(frame.data, frame.size) + 3 < frame.size);
    frame.data[frame.size] = next;
}

enum frame_kind connection_kind_of(const struct connection *connection, const char *data,
                                   size_t size)
{
    return connection->loop->setup.is_binary || utf8_valid_prefix(data, size) < size ? FRAME_BINARY
                                                                                     : FRAME_TEXT;
}
