/* Passes ENet packets on, as a server to the clients and as a client to the server. */
#include "base/memory.h"
#include "cmd/record/proxy.h"

#include <enet/enet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

enum { SERVICE_MS = 10, MOST_EARLY_PACKETS = 1024 };

/* Both of its peers point to it. */
struct pair {
    ENetPeer *client, *server;
    struct archive_entry *entry;
    unsigned number;
    ENetEvent *early; /* what the client sent before the server had accepted it */
    size_t early_count;
};

static void pass_on(ENetPeer *to, const ENetEvent *event)
{
    if (!to || enet_peer_send(to, event->channelID, event->packet) != 0)
        enet_packet_destroy(event->packet);
}

static void send_early_packets(struct pair *pair)
{
    for (size_t i = 0; i < pair->early_count; i++)
        pass_on(pair->server, &pair->early[i]);
    free(pair->early);
    pair->early = NULL;
    pair->early_count = 0;
}

static void end_pair(struct proxy *proxy, struct pair *pair, const ENetEvent *event)
{
    ENetPeer *other = event->peer == pair->client ? pair->server : pair->client;
    pair->client->data = pair->server->data = NULL;
    enet_peer_disconnect_later(other, event->data);
    pair->server = NULL;
    send_early_packets(pair);
    proxy_note_closed(proxy, pair->number, pair->entry);
    free(pair);
}

static void begin_pair(struct proxy *proxy, ENetHost *outward, const ENetEvent *event)
{
    ENetAddress to = {.port = (uint16_t)proxy->server.url.port};
    char peer[80];
    enet_address_set_host_ip(&to, endpoint_preferring_ipv4(&proxy->server));
    ENetPeer *server = enet_host_connect(outward, &to, event->peer->channelCount, event->data);
    if (!server) {
        proxy_note_turned_away();
        enet_peer_disconnect_now(event->peer, 0);
        return;
    }
    enet_address_get_host_ip(&event->peer->address, peer, sizeof peer);
    struct pair *pair = event->peer->data = server->data = must_alloc(sizeof *pair);
    *pair = (struct pair){event->peer, server, archive_add_socket(&proxy->archive, &proxy->server),
                          .number = proxy_note_opened(proxy, peer)};
    buffer_printf(&pair->entry->url, "%cdata=%u", strchr(pair->entry->url.data, '?') ? '&' : '?',
                  event->data);
}

static void take_packet(struct proxy *proxy, struct pair *pair, const ENetEvent *event)
{
    bool is_sent = event->peer == pair->client;
    if (is_sent && !strstr(pair->entry->url.data, "channel="))
        buffer_printf(&pair->entry->url, "&channel=%u", event->channelID);
    archive_add_bytes(&proxy->archive, pair->entry, is_sent, (const char *)event->packet->data,
                      event->packet->dataLength);
    if (is_sent && pair->server->state < ENET_PEER_STATE_CONNECTED &&
        pair->early_count < MOST_EARLY_PACKETS)
        APPEND(pair->early, pair->early_count) = *event;
    else
        pass_on(is_sent ? pair->server : pair->client, event);
}

static void service(struct proxy *proxy, ENetHost *host, ENetHost *outward)
{
    for (ENetEvent event; enet_host_service(host, &event, 0) > 0;) {
        struct pair *pair = event.peer->data;
        if (event.type == ENET_EVENT_TYPE_CONNECT && host != outward)
            begin_pair(proxy, outward, &event);
        else if (event.type == ENET_EVENT_TYPE_CONNECT && pair)
            send_early_packets(pair);
        else if (event.type == ENET_EVENT_TYPE_DISCONNECT && pair)
            end_pair(proxy, pair, &event);
        else if (event.type == ENET_EVENT_TYPE_RECEIVE && pair)
            take_packet(proxy, pair, &event);
        else if (event.type == ENET_EVENT_TYPE_RECEIVE)
            enet_packet_destroy(event.packet);
    }
}

bool relay_enet(struct proxy *proxy, int listener, struct error *error)
{
    ENetHost *hosts[] = {enet_host_create(NULL, MOST_CONNECTIONS, 0, 0, 0),
                         enet_host_create(NULL, MOST_CONNECTIONS, 0, 0, 0)};
    bool ok = (hosts[0] && hosts[1] && dup2(listener, hosts[0]->socket) >= 0) ||
              fail(error, "ENet cannot be started: %s", strerror(errno));
    for (size_t i = 0; ok && i < COUNT_OF(hosts); i++)
        if (url_query_value(&proxy->server.url, "compress"))
            enet_host_compress_with_range_coder(hosts[i]);
    while (ok && proxy_goes_on(proxy)) {
        poll((struct pollfd[]){{hosts[0]->socket, POLLIN, 0}, {hosts[1]->socket, POLLIN, 0}}, 2,
             SERVICE_MS);
        service(proxy, hosts[0], hosts[1]);
        service(proxy, hosts[1], hosts[1]);
        enet_host_flush(hosts[0]);
    }
    for (size_t i = 0; ok && i < hosts[0]->peerCount; i++)
        if (hosts[0]->peers[i].data)
            end_pair(proxy, hosts[0]->peers[i].data, &(ENetEvent){.peer = &hosts[0]->peers[i]});
    enet_host_destroy(hosts[0]);
    enet_host_destroy(hosts[1]);
    return ok;
}
