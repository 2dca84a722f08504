/* A TCP or TLS connection through libwebsockets: dialling it, and reading it in bulk. */
#include "net/private.h"

enum { MOST_READS_AT_END = 1024 };

void stream_abort(struct connection *connection)
{
    struct lws *wsi = connection->link;
    lws_set_wsi_user(wsi, NULL);
    if (!connection->loop->stopping) {
        lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
        /* The library heeds a new timeout only when it next wakes, which may be long after. */
        lws_cancel_service(connection->loop->context);
    }
    buffer_free(&connection->inbox);
    buffer_free(&connection->outbox);
    SSL_free(connection->tls);
    connection->tls = NULL;
    websocket_reader_free(&connection->websocket);
}

static void dial(struct connection *connection);

static bool is_the_runs_server(const struct connection *connection)
{
    const struct url *own = &connection->loop->setup.endpoint->url,
                     *url = &connection->endpoint->url;
    return url->port == own->port && strcmp(url->host, own->host) == 0;
}

static void failed(struct connection *connection, bool at_once)
{
    const struct net_loop *loop = connection->loop;
    int addresses = connection->endpoint->address_count;
    struct error why;
    struct ending ending = diagnose_failure(connection, at_once, &why);
    /* "localhost" may be ::1 first, while the server listens on 127.0.0.1 alone. */
    bool may_be_elsewhere = !is_the_runs_server(connection) || !loop->address_proven ||
                            loop->address != connection->address;
    if (ending.kind == ENDED_FAILED && !connection->is_reached && may_be_elsewhere &&
        ++connection->addresses_tried < addresses) {
        connection->address = (uint8_t)((connection->address + 1) % addresses);
        if (connection->link)
            lws_set_wsi_user(connection->link, NULL);
        dial(connection);
    } else {
        connection_end(connection, ending);
    }
}

static void dial(struct connection *connection)
{
    const struct endpoint *endpoint = connection->endpoint;
    /* Until this returns, callbacks find no link on the connection and are ignored. */
    connection->link = NULL;
    connection->link = lws_client_connect_via_info(&(struct lws_client_connect_info){
        .context = connection->loop->context,
        .method = "RAW",
        .address = endpoint->addresses[connection->address],
        .iface = endpoint_source_for(connection->loop->setup.endpoint,
                                     endpoint->addresses[connection->address],
                                     &connection->loop->source_turn),
        .port = endpoint->url.port,
        .local_protocol_name = LOCAL_PROTOCOL,
        .userdata = connection,
    });
    if (!connection->link)
        failed(connection, true);
}

void stream_connect(struct connection *connection)
{
    connection->address = is_the_runs_server(connection) ? connection->loop->address : 0;
    dial(connection);
}

void stream_pause(struct connection *connection, bool paused)
{
    lws_rx_flow_control(connection->link, paused ? 0 : 1);
}

void stream_move(struct connection *to)
{
    lws_set_wsi_user(to->link, to);
}

static void connected(struct connection *connection)
{
    connection->is_connected = true;
    if (is_the_runs_server(connection)) {
        connection->loop->address = connection->address;
        connection->loop->address_proven = true;
    }
    connection->transport->connected(connection);
}

/* A handler may end or move the connection, so it is looked up again after each frame.
 * `data[size]` must be writable. */
static void read_frames(struct lws *wsi, char *data, size_t size)
{
    struct connection *connection = lws_wsi_user(wsi);
    if (!connection || connection->discards_input)
        return;
    struct buffer held = connection->inbox;
    connection->inbox = (struct buffer){0};
    if (held.size) {
        buffer_add(&held, data, size);
        data = held.data;
        size = held.size;
    }
    size_t at = 0;
    for (size_t used = 1; used && at < size;) {
        at += used = connection->transport->read(connection, data + at, size - at);
        connection = lws_wsi_user(wsi);
        at = connection && !connection->discards_input ? at : size;
    }
    if (at < size && held.size && !at) {
        connection->inbox = held;
        return;
    }
    if (at < size)
        buffer_add(&connection->inbox, data + at, size - at);
    buffer_free(&held);
}

static void lost(struct connection *connection)
{
    if (connection->open || connection->loop->stopping)
        connection_end(connection, diagnose_drop(connection));
    else
        failed(connection, false);
}

static void receive(struct lws *wsi, char *data, size_t size)
{
    struct connection *connection = lws_wsi_user(wsi);
    if (!connection || !connection->tls) {
        read_frames(wsi, data, size);
        return;
    }
    char plain[READ_BYTES];
    BIO_write(SSL_get_rbio(connection->tls), data, (int)size);
    for (ssize_t got = 1; got > 0 && connection; connection = lws_wsi_user(wsi)) {
        got = tls_decrypt(connection->tls, plain, sizeof plain - 1);
        if (got < 0) {
            lost(connection);
        } else if (!connection->is_connected) {
            stream_flush(connection);
            if (SSL_is_init_finished(connection->tls))
                connected(connection);
        }
        if (got > 0)
            read_frames(wsi, plain, (size_t)got);
    }
}

/* The library gives up on a reset without reading what came before it, such as a close frame. */
static void closed(struct lws *wsi, const struct connection *connection)
{
    char chunk[READ_BYTES];
    int reads = connection->is_connected && !connection->loop->stopping ? MOST_READS_AT_END : 0;
    for (ssize_t got = 0;
         reads-- && lws_wsi_user(wsi) &&
         (got = recv(lws_get_socket_fd(wsi), chunk, sizeof chunk - 1, MSG_DONTWAIT)) > 0;)
        receive(wsi, chunk, (size_t)got);
    if (lws_wsi_user(wsi))
        lost(lws_wsi_user(wsi));
}

static void begin(struct connection *connection)
{
    if (connection->endpoint->url.tls) {
        tls_begin(connection);
        stream_flush(connection);
    } else {
        connected(connection);
    }
}

int stream_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size)
{
    struct connection *connection = user;
    bool carries_traffic = reason == LWS_CALLBACK_RAW_RX || reason == LWS_CALLBACK_RAW_WRITEABLE;
    if (reason == LWS_CALLBACK_OPENSSL_LOAD_EXTRA_CLIENT_VERIFY_CERTS) {
        ((struct net_loop *)lws_context_user(lws_get_context(wsi)))->tls_context = user;
        return 0;
    }
    if (!wsi || !user || user != lws_wsi_user(wsi))
        return carries_traffic ? -1 : 0;
    /* This one may come while dial() is still under way, so the rest waits for the next. */
    if (reason == LWS_CALLBACK_RAW_CONNECTED) {
        connection->is_reached = true;
        lws_callback_on_writable(wsi);
    }
    if (connection->link != wsi || (connection->loop->stopping && carries_traffic))
        return 0;
    if (carries_traffic && connection->is_reached && !connection->is_connected && !connection->tls)
        begin(connection);

    if (reason == LWS_CALLBACK_RAW_RX && size < READ_BYTES) {
        receive(wsi, in, size);
    } else if (reason == LWS_CALLBACK_RAW_RX) {
        /* The library's buffer is full, so there is no byte to spare after it. */
        char last[] = {((char *)in)[size - 1], 0};
        receive(wsi, in, size - 1);
        receive(wsi, last, 1);
    } else if (reason == LWS_CALLBACK_RAW_WRITEABLE && lws_wsi_user(wsi)) {
        stream_flush(lws_wsi_user(wsi));
    } else if (reason == LWS_CALLBACK_CLIENT_CONNECTION_ERROR || reason == LWS_CALLBACK_RAW_CLOSE ||
               reason == LWS_CALLBACK_WSI_DESTROY) {
        closed(wsi, connection);
    }
    return 0;
}
