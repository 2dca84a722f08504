/* The ENet transport. Each connection is an ENet host with one peer, as a game's client is. */
#include "base/memory.h"
#include "net/private.h"
#include "net/url_parts.h"

#include <enet/enet.h>
#include <stdlib.h>

enum { CHANNELS = 32, SERVICE_MS = 20, TIMED_OUT_MS = 3000 };

struct enet_link {
    uv_poll_t poll; /* first, so that its callbacks find the rest */
    uv_timer_t timer;
    struct connection *connection; /* NULL once it has ended */
    ENetHost *host;
    ENetPeer *peer;
    uint8_t channel;
    uint64_t heard_ms;
    struct buffer pings; /* the ids that wait for their acknowledgement */
};

/* ENet reports a timeout as it does a goodbye, but a goodbye has only just come. */
static void disconnected(struct enet_link *link, uint64_t now_ms)
{
    struct connection *connection = link->connection;
    struct ending ending = {ENDED_CLOSED, NO_CLOSE_CODE, ""};
    if (connection->close_code)
        ending.code = connection->close_code;
    else if (!connection->open)
        ending = (struct ending){ENDED_FAILED, 0, "no ENet server accepted the connection"};
    else if (now_ms - link->heard_ms > TIMED_OUT_MS)
        ending = (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE, "ENet timed out"};
    connection_end(connection, ending);
}

static void take_packet(struct connection *connection, ENetPacket *packet)
{
    struct buffer copy = {0};
    buffer_add(&copy, packet->data, packet->dataLength);
    enet_packet_destroy(packet);
    connection_deliver(connection,
                       (struct frame){connection_kind_of(connection, copy.data, copy.size),
                                      .data = copy.data, .size = copy.size});
    buffer_free(&copy);
}

/* A ping counts as answered once the server has acknowledged all that was sent. */
static void answer_pings(struct enet_link *link)
{
    int64_t id = 0;
    while (link->connection && link->pings.size &&
           enet_list_empty(&link->peer->sentReliableCommands)) {
        memcpy(&id, link->pings.data, sizeof id);
        buffer_remove(&link->pings, 0, sizeof id);
        if (link->connection->handlers->pong)
            link->connection->handlers->pong(link->connection, id);
    }
}

static void service(struct enet_link *link)
{
    ENetEvent event;
    uint64_t now_ms = uv_now(link->poll.loop);
    while (link->connection) {
        uint32_t received = link->host->totalReceivedPackets;
        int events = enet_host_service(link->host, &event, 0);
        link->heard_ms = link->host->totalReceivedPackets != received ? now_ms : link->heard_ms;
        if (events <= 0)
            break;
        if (event.type == ENET_EVENT_TYPE_RECEIVE)
            take_packet(link->connection, event.packet);
        else if (event.type == ENET_EVENT_TYPE_CONNECT)
            connection_opened(link->connection);
        else
            disconnected(link, now_ms);
    }
    answer_pings(link);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    service((struct enet_link *)poll);
}

static void on_timer(uv_timer_t *timer)
{
    service(CONTAINER_OF(timer, struct enet_link, timer));
}

static void pause_reading(struct connection *connection, bool paused)
{
    struct enet_link *link = connection->link;
    uv_poll_start(&link->poll, paused ? 0 : UV_READABLE, on_readable);
    if (paused)
        uv_timer_stop(&link->timer);
    else
        uv_timer_start(&link->timer, on_timer, 0, SERVICE_MS);
}

static uint32_t number_in_query(const struct url *url, const char *name)
{
    const char *value = url_query_value(url, name);
    return value ? (uint32_t)strtoul(value, NULL, 10) : 0;
}

static void open_host(struct connection *connection)
{
    const struct url *url = &connection->endpoint->url;
    const char *address = endpoint_preferring_ipv4(connection->endpoint),
               *source = endpoint_source_for(connection->loop->setup.endpoint, address,
                                             &connection->loop->source_turn);
    ENetAddress from = {0}, to = {.port = (uint16_t)url->port};
    uint32_t channel = number_in_query(url, "channel");
    const char *problem = enet_address_set_host_ip(&to, address) != 0 ? "ENet has no IPv6"
                          : channel >= CHANNELS ? "an ENet channel must be below 32"
                                                : NULL;
    if (problem) {
        connection_end(connection, (struct ending){ENDED_OUR_SHORTAGE, 0, problem});
        return;
    }
    if (source)
        enet_address_set_host_ip(&from, source);
    ENetHost *host = enet_host_create(source ? &from : NULL, 1, CHANNELS, 0, 0);
    if (!host) {
        connection_end(connection, diagnose_errno(errno, url, &(struct error){0}));
        return;
    }
    if (url_query_value(url, "compress"))
        enet_host_compress_with_range_coder(host);
    struct enet_link *link = connection->link = must_alloc(sizeof *link);
    *link = (struct enet_link){.connection = connection,
                               .host = host,
                               .peer = or_out_of_memory(enet_host_connect(
                                   host, &to, CHANNELS, number_in_query(url, "data"))),
                               .channel = (uint8_t)channel};
    uv_poll_init_socket(&connection->loop->uv, &link->poll, host->socket);
    uv_timer_init(&connection->loop->uv, &link->timer);
    pause_reading(connection, false);
}

static bool send_packet(struct connection *connection, const void *data, size_t size, bool binary)
{
    (void)binary;
    struct enet_link *link = connection->link;
    /* What ENet cannot send yet waits in this list, in pieces of up to one datagram. */
    if (enet_list_size(&link->peer->outgoingCommands) * link->peer->mtu >
        connection->loop->setup.max_unsent_bytes)
        return false;
    ENetPacket *packet =
        or_out_of_memory(enet_packet_create(data, size, ENET_PACKET_FLAG_RELIABLE));
    if (enet_peer_send(link->peer, link->channel, packet) != 0)
        enet_packet_destroy(packet);
    enet_host_flush(link->host);
    return true;
}

static bool send_ping(struct connection *connection, int64_t id)
{
    struct enet_link *link = connection->link;
    buffer_add(&link->pings, &id, sizeof id);
    enet_peer_ping(link->peer);
    enet_host_flush(link->host);
    return true;
}

static void begin_close(struct connection *connection)
{
    struct enet_link *link = connection->link;
    enet_peer_disconnect_later(link->peer, 0);
    pause_reading(connection, false);
}

static void move(struct connection *to)
{
    ((struct enet_link *)to->link)->connection = to;
}

static void free_link(uv_handle_t *timer)
{
    struct enet_link *link = CONTAINER_OF(timer, struct enet_link, timer);
    enet_host_destroy(link->host);
    buffer_free(&link->pings);
    free(link);
}

static void close_timer(uv_handle_t *poll)
{
    uv_close((uv_handle_t *)&((struct enet_link *)poll)->timer, free_link);
}

static void abort_link(struct connection *connection)
{
    struct enet_link *link = connection->link;
    link->connection = NULL;
    uv_timer_stop(&link->timer);
    uv_close((uv_handle_t *)&link->poll, close_timer);
}

const struct transport enet_transport = {
    .scheme = "enet://",
    .name = "ENet connection",
    .is_udp = true,
    .connect = open_host,
    .send = send_packet,
    .ping = send_ping,
    .close = begin_close,
    .pause = pause_reading,
    .move = move,
    .abort = abort_link,
};
