/* The WebSocket transport: dialling, the library's callbacks, and joining fragments. */
#include "net/private.h"

enum { INBOX_KEPT_BYTES = 16 * 1024 };

/* After this, the library's callbacks no longer find the connection. */
static void detach(struct connection *connection)
{
    websocket_uncork(connection);
    if (connection->wsi)
        lws_set_wsi_user(connection->wsi, NULL);
    connection->wsi = NULL;
    connection->open = false;
    buffer_free(&connection->inbox);
    buffer_free(&connection->outbox);
}

static void end(struct connection *connection, struct ending ending)
{
    detach(connection);
    if (!connection->loop->stopping && connection->handlers->ended)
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
        end(connection, ending);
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
        .protocol = endpoint->subprotocols,
        .local_protocol_name = LOCAL_PROTOCOL,
        .ietf_version_or_minus_one = -1,
        .alpn = "http/1.1",
        .userdata = connection,
        .retry_and_idle_policy = &no_idle_policy,
    });
    if (!connection->wsi)
        failed(connection, NULL, true);
}

static void start(struct connection *connection)
{
    connection->address = is_the_runs_server(connection) ? connection->loop->address : 0;
    dial(connection);
}

static void begin_close(struct connection *connection)
{
    lws_callback_on_writable(connection->wsi);
}

static void pause_reading(struct connection *connection, bool paused)
{
    lws_rx_flow_control(connection->wsi, paused ? 0 : 1);
}

static void move(struct connection *to)
{
    if (to->wsi)
        lws_set_wsi_user(to->wsi, to);
}

static void abort_connection(struct connection *connection)
{
    struct lws *wsi = connection->wsi;
    detach(connection);
    if (wsi && !connection->loop->stopping)
        lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
}

static int add_headers(const struct endpoint *endpoint, char **at, size_t room)
{
    size_t size = (size_t)snprintf(
        *at, room, "%s%s", buffer_text(&endpoint->headers),
        endpoint_has_header(endpoint, "User-Agent") ? "" : "User-Agent: " USER_AGENT "\r\n");
    if (size >= room)
        return -1;
    *at += size;
    return 0;
}

static void opened(struct connection *connection)
{
    connection->open = true;
    if (is_the_runs_server(connection)) {
        connection->loop->address = connection->address;
        connection->loop->address_proven = true;
    }
    if (connection->handlers->opened)
        connection->handlers->opened(connection);
}

static void receive(struct connection *connection, const char *data, size_t size)
{
    const struct net_setup *setup = &connection->loop->setup;
    struct buffer *inbox = &connection->inbox;
    struct lws *wsi = connection->wsi;
    bool binary = lws_frame_is_binary(wsi), last = lws_is_final_fragment(wsi);
    size_t announced = lws_remaining_packet_payload(wsi);
    if (connection->discards_input || !connection->handlers->message)
        return;
    if (announced > setup->max_message_bytes ||
        inbox->size + size + announced > setup->max_message_bytes) {
        connection->discards_input = true;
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
    if (size != sizeof id || !connection->handlers->pong)
        return;
    memcpy(&id, payload, sizeof id);
    connection->handlers->pong(connection, id);
}

static bool carries_traffic(enum lws_callback_reasons reason)
{
    return reason == LWS_CALLBACK_CLIENT_RECEIVE || reason == LWS_CALLBACK_CLIENT_WRITEABLE ||
           reason == LWS_CALLBACK_CLIENT_RECEIVE_PONG || reason == LWS_CALLBACK_CLIENT_ESTABLISHED;
}

int websocket_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                       size_t size)
{
    struct error why;
    struct connection *connection = user;
    /* For some reasons `user` is not ours at all, such as an SSL_CTX. */
    if (!wsi || !user || user != lws_wsi_user(wsi))
        return carries_traffic(reason) ? -1 : 0;
    if (reason == LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER)
        return add_headers(connection->endpoint, in, size);
    if (connection->wsi != wsi || (connection->loop->stopping && carries_traffic(reason)))
        return carries_traffic(reason) ? -1 : 0;

    switch (reason) {
    case LWS_CALLBACK_CLIENT_RECEIVE:
        receive(connection, in, size);
        break;
    case LWS_CALLBACK_CLIENT_RECEIVE_PONG:
        receive_pong(connection, in, size);
        break;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        websocket_flush(connection);
        break;
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        opened(connection);
        break;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
        end(connection, diagnose_close_frame(in, size, &why));
        break;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        failed(connection, in, false);
        break;
    case LWS_CALLBACK_CLIENT_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        if (connection->open)
            end(connection, diagnose_drop(connection, &why));
        else
            failed(connection, "Peer hung up", false);
        break;
    default:
        break;
    }
    return 0;
}

const struct transport websocket_transport = {
    "ws://",          "wss://",    start,         websocket_send, websocket_ping,
    websocket_uncork, begin_close, pause_reading, move,           abort_connection};
