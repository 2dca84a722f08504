/* One connection's life: dialling, the library's callbacks, and putting messages together. */
#include "net/private.h"

enum { INBOX_KEPT_BYTES = 16 * 1024 };

void connection_detach(struct connection *connection)
{
    net_uncork(connection);
    if (connection->wsi)
        lws_set_wsi_user(connection->wsi, NULL);
    connection->wsi = NULL;
    connection->open = false;
    buffer_free(&connection->inbox);
    buffer_free(&connection->outbox);
}

void connection_end(struct connection *connection, struct ending ending)
{
    connection_detach(connection);
    if (!connection->loop->stopping)
        connection->handlers->ended(connection, &ending);
}

static void dial(struct connection *connection);

static bool is_the_runs_server(const struct connection *connection)
{
    const struct url *own = &connection->loop->setup.endpoint->url,
                     *url = &connection->endpoint->url;
    return url->port == own->port && strcmp(url->host, own->host) == 0;
}

static void failed(struct connection *connection, const char *library_text, bool at_once)
{
    const struct net_loop *loop = connection->loop;
    int addresses = connection->endpoint->address_count;
    struct error why;
    struct ending ending = diagnose_failure(connection, library_text, at_once, &why);
    /* "localhost" may be ::1 first, while the server listens on 127.0.0.1 alone. */
    bool may_be_elsewhere = !is_the_runs_server(connection) || !loop->address_proven ||
                            loop->address != connection->address;
    if (ending.kind == ENDED_FAILED && failure_is_unreachable(library_text) && may_be_elsewhere &&
        ++connection->addresses_tried < addresses && !loop->stopping) {
        connection->address = (uint8_t)((connection->address + 1) % addresses);
        if (connection->wsi)
            lws_set_wsi_user(connection->wsi, NULL);
        dial(connection);
    } else {
        connection_end(connection, ending);
    }
}

static void dial(struct connection *connection)
{
    /* Zeroed, it stops the library's own pings and its hang-up after 310 s. */
    static const lws_retry_bo_t no_idle_policy;
    const struct endpoint *endpoint = connection->endpoint;
    int flags = LCCSCF_HTTP_NO_FOLLOW_REDIRECT | (endpoint->url.tls ? LCCSCF_USE_SSL : 0);
    if (endpoint->insecure)
        flags |= LCCSCF_ALLOW_SELFSIGNED | LCCSCF_SKIP_SERVER_CERT_HOSTNAME_CHECK |
                 LCCSCF_ALLOW_EXPIRED | LCCSCF_ALLOW_INSECURE;
    /* Until this returns, callbacks find no `wsi` on the connection and are ignored. */
    connection->wsi = NULL;
    connection->wsi = lws_client_connect_via_info(&(struct lws_client_connect_info){
        .context = connection->loop->context,
        .address = endpoint->addresses[connection->address],
        .iface = endpoint_source_for(connection->loop->setup.endpoint,
                                     endpoint->addresses[connection->address],
                                     &connection->loop->source_turn),
        .port = endpoint->url.port,
        .ssl_connection = flags,
        .path = endpoint->url.path,
        .host = endpoint->host_header ? endpoint->host_header : endpoint->url.authority,
        .origin = endpoint->origin,
        .method = connection->request ? connection->request->method : NULL,
        .protocol = connection->request ? LOCAL_PROTOCOL : endpoint->subprotocols,
        .local_protocol_name = LOCAL_PROTOCOL,
        .ietf_version_or_minus_one = -1,
        .alpn = "http/1.1",
        .userdata = connection,
        .retry_and_idle_policy = &no_idle_policy,
    });
    if (!connection->wsi)
        failed(connection, NULL, true);
}

void net_connect(struct net_loop *loop, struct connection *connection,
                 const struct endpoint *endpoint, const struct http_request *request,
                 const struct net_handlers *handlers)
{
    *connection = (struct connection){.loop = loop,
                                      .handlers = handlers,
                                      .endpoint = endpoint,
                                      .request = request,
                                      .tls = endpoint->url.tls};
    connection->address = is_the_runs_server(connection) ? loop->address : 0;
    struct error why;
    if (allowlist_check(loop->setup.endpoint->allowlist, &endpoint->url, &why))
        dial(connection);
    else
        connection_end(connection, (struct ending){ENDED_OUR_SHORTAGE, 0, why.text});
}

void net_close(struct connection *connection, uint16_t code)
{
    if (!connection->open || connection->close_code)
        return;
    connection->close_code = code;
    lws_callback_on_writable(connection->wsi);
}

void net_ignore_message(struct connection *connection, const char *data, size_t size, bool binary)
{
    (void)connection, (void)data, (void)size, (void)binary;
}

void net_ignore_pong(struct connection *connection, int64_t id)
{
    (void)connection, (void)id;
}

void net_pause(struct connection *connection, bool paused)
{
    if (connection->open)
        lws_rx_flow_control(connection->wsi, paused ? 0 : 1);
}

void net_move(struct connection *from, struct connection *to, const struct net_handlers *handlers)
{
    net_uncork(from);
    *to = *from;
    *from = (struct connection){0};
    to->handlers = handlers;
    if (to->wsi)
        lws_set_wsi_user(to->wsi, to);
}

void net_abort(struct connection *connection)
{
    struct lws *wsi = connection->wsi;
    connection_detach(connection);
    if (wsi && !connection->loop->stopping)
        lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
}

static int add_headers(const struct connection *connection, struct lws *wsi, unsigned char **at,
                       size_t room)
{
    const struct buffer *headers = &connection->endpoint->headers;
    if (headers->size > room)
        return -1;
    memcpy(*at, buffer_text(headers), headers->size);
    *at += headers->size;
    if (connection->request && connection->request->body_size) {
        lws_client_http_body_pending(wsi, 1);
        lws_callback_on_writable(wsi);
    }
    return 0;
}

static void opened(struct connection *connection)
{
    connection->open = true;
    if (is_the_runs_server(connection)) {
        connection->loop->address = connection->address;
        connection->loop->address_proven = true;
    }
    connection->handlers->opened(connection);
}

static void receive(struct connection *connection, const char *data, size_t size)
{
    const struct net_setup *setup = &connection->loop->setup;
    struct buffer *inbox = &connection->inbox;
    struct lws *wsi = connection->wsi;
    bool binary = lws_frame_is_binary(wsi), last = lws_is_final_fragment(wsi);
    size_t announced = lws_remaining_packet_payload(wsi);
    if (connection->deaf)
        return;
    if (announced > setup->max_message_bytes ||
        inbox->size + size + announced > setup->max_message_bytes) {
        connection->deaf = true;
        buffer_add(inbox, data, size);
        connection->handlers->oversized(connection, inbox->data, inbox->size, binary);
        buffer_free(inbox);
    } else if (last && !inbox->size) {
        /* The library ends what it hands over with a NUL. */
        connection->handlers->message(connection, size ? data : "", size, binary);
    } else {
        buffer_add(inbox, data, size);
        if (!last)
            return;
        connection->handlers->message(connection, inbox->data, inbox->size, binary);
        if (inbox->capacity > INBOX_KEPT_BYTES)
            buffer_free(inbox);
        buffer_truncate(inbox, 0);
    }
}

static void receive_pong(struct connection *connection, const void *payload, size_t size)
{
    int64_t id = 0;
    if (size != sizeof id)
        return;
    memcpy(&id, payload, sizeof id);
    connection->handlers->pong(connection, id);
}

static bool carries_traffic(enum lws_callback_reasons reason)
{
    return reason == LWS_CALLBACK_CLIENT_RECEIVE || reason == LWS_CALLBACK_CLIENT_WRITEABLE ||
           reason == LWS_CALLBACK_CLIENT_RECEIVE_PONG ||
           reason == LWS_CALLBACK_CLIENT_ESTABLISHED || reason == LWS_CALLBACK_RECEIVE_CLIENT_HTTP;
}

int connection_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                        size_t size)
{
    struct error why;
    struct connection *connection = user;
    /* For some reasons `user` is not ours at all, such as an SSL_CTX. */
    if (!wsi || !user || user != lws_wsi_user(wsi))
        return carries_traffic(reason) ? -1 : 0;
    if (reason == LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER)
        return add_headers(connection, wsi, in, size);
    if (connection->wsi != wsi || (connection->loop->stopping && carries_traffic(reason)))
        return carries_traffic(reason) ? -1 : 0;

    if (connection->request &&
        (connection->status ||
         (reason != LWS_CALLBACK_CLIENT_CONNECTION_ERROR && reason != LWS_CALLBACK_WSI_DESTROY)))
        return http_callback(connection, reason, in, size);
    switch (reason) {
    case LWS_CALLBACK_CLIENT_RECEIVE:
        receive(connection, in, size);
        break;
    case LWS_CALLBACK_CLIENT_RECEIVE_PONG:
        receive_pong(connection, in, size);
        break;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        outbox_flush(connection);
        break;
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        opened(connection);
        break;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
        connection_end(connection, diagnose_close_frame(in, size, &why));
        break;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        failed(connection, in, false);
        break;
    case LWS_CALLBACK_CLIENT_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        if (connection->open)
            connection_end(connection, diagnose_drop(connection, &why));
        else
            failed(connection, "Peer hung up", false);
        break;
    default:
        break;
    }
    return 0;
}
