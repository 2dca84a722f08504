/* The calls on a connection, each passed to its transport. */
#include "net/allowlist.h"
#include "net/private.h"

void net_connect(struct net_loop *loop, struct connection *connection,
                 const struct endpoint *endpoint, const struct net_handlers *handlers)
{
    *connection = (struct connection){.loop = loop,
                                      .transport = endpoint->url.transport,
                                      .handlers = handlers,
                                      .endpoint = endpoint,
                                      .tls = endpoint->url.tls};
    struct error why;
    if (allowlist_check(loop->setup.endpoint->allowlist, &endpoint->url, &why))
        connection->transport->connect(connection);
    else
        handlers->ended(connection, &(struct ending){ENDED_OUR_SHORTAGE, 0, why.text});
}

bool net_send(struct connection *connection, const void *data, size_t size, bool binary)
{
    return !connection->open || connection->close_code ||
           connection->transport->send(connection, data, size, binary);
}

bool net_ping(struct connection *connection, int64_t id)
{
    return !connection->open || connection->close_code ||
           connection->transport->ping(connection, id);
}

void net_cork(struct connection *connection)
{
    if (connection->open)
        connection->loop->corked = connection;
}

void net_uncork(struct connection *connection)
{
    if (connection->transport)
        connection->transport->uncork(connection);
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
    if (to->transport)
        to->transport->move(to);
}

void net_abort(struct connection *connection)
{
    if (connection->transport)
        connection->transport->abort(connection);
}
