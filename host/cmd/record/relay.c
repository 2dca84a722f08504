#include "cmd/record/relay.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK_BYTES = 16384, MOST_UNSENT = 1 << 20, CONNECT_SECONDS = 10 };

static int is_stopping(void *proxy, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct proxy *)proxy)->is_stopping;
}

/* libcurl only connects here, with TLS if need be, so that the bytes stay the client's own. */
static bool connect_server(struct relay *relay, curl_socket_t *fd)
{
    struct proxy *proxy = relay->proxy;
    struct buffer url = {0};
    buffer_printf(&url, "http%s://%s", proxy->server.url.tls ? "s" : "",
                  proxy->server.url.authority);
    CURL *curl = relay->server = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url.data);
    buffer_free(&url);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, proxy);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, proxy->insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, proxy->insecure ? 0L : 2L);
    if (proxy->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, proxy->ca_file);
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK && curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, fd) == CURLE_OK)
        return true;
    notice("%s could not be passed on to %s: %s", relay->peer, proxy->server.url.authority,
           curl_easy_strerror(code));
    return false;
}

static void take(struct relay *relay, struct direction *direction, const char *data, size_t size)
{
    const char *problem = traffic_read(direction, data, size);
    if (!problem)
        return;
    notice("%s was closed, since what %s sent could not be read: %s", relay->peer,
           direction->is_from_client ? "it" : "the server", problem);
    relay->traffic.from_client.has_ended = relay->traffic.from_server.has_ended = true;
}

static bool can_read(const struct direction *direction)
{
    return !direction->has_ended && direction->outbox.size < MOST_UNSENT;
}

static void read_both(struct relay *relay)
{
    struct direction *client = &relay->traffic.from_client, *server = &relay->traffic.from_server;
    char chunk[CHUNK_BYTES];
    if (can_read(client)) {
        ssize_t got = read(relay->client, chunk, sizeof chunk);
        if (got > 0)
            take(relay, client, chunk, (size_t)got);
        client->has_ended |= !got || (got < 0 && errno != EAGAIN && errno != EINTR);
    }
    /* TLS may hold bytes that no poll would announce, so this reads until there are none. */
    for (CURLcode code = CURLE_OK; code == CURLE_OK && can_read(server);) {
        size_t got = 0;
        code = curl_easy_recv(relay->server, chunk, sizeof chunk, &got);
        if (got)
            take(relay, server, chunk, got);
        server->has_ended |= code != CURLE_AGAIN && !got;
    }
}

/* Writes what is pending to both sides. Returns false if either has closed. */
static bool write_both(struct relay *relay)
{
    struct buffer *to_server = &relay->traffic.from_client.outbox,
                  *to_client = &relay->traffic.from_server.outbox;
    size_t sent = 0;
    CURLcode code = to_server->size
                        ? curl_easy_send(relay->server, to_server->data, to_server->size, &sent)
                        : CURLE_OK;
    if (sent)
        buffer_remove(to_server, 0, sent);
    ssize_t written =
        to_client->size ? send(relay->client, to_client->data, to_client->size, MSG_NOSIGNAL) : 0;
    if (written > 0)
        buffer_remove(to_client, 0, (size_t)written);
    return (code == CURLE_OK || code == CURLE_AGAIN) &&
           (written >= 0 || errno == EAGAIN || errno == EINTR);
}

static void forward_traffic(struct relay *relay, curl_socket_t server)
{
    const struct direction *up = &relay->traffic.from_client, *down = &relay->traffic.from_server;
    while (!relay->proxy->is_stopping && !(down->has_ended && !down->outbox.size) &&
           !(up->has_ended && !up->outbox.size)) {
        struct pollfd fds[] = {
            {relay->client,
             (short)((can_read(up) ? POLLIN : 0) | (down->outbox.size ? POLLOUT : 0)), 0},
            {server, (short)((can_read(down) ? POLLIN : 0) | (up->outbox.size ? POLLOUT : 0)), 0}};
        poll(fds, 2, POLL_MS);
        read_both(relay);
        if (relay->traffic.socket && !relay->number)
            relay->number = proxy_note_opened(relay->proxy, relay->peer);
        if (!write_both(relay))
            return;
    }
}

void *relay_run(void *user)
{
    static const char no_server[] =
        "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    struct relay *relay = user;
    curl_socket_t server = CURL_SOCKET_BAD;
    bool is_connected = connect_server(relay, &server);
    traffic_start(&relay->traffic, &relay->proxy->archive, &relay->proxy->server);
    if (is_connected)
        forward_traffic(relay, server);
    else if (!relay->proxy->server.framing)
        send(relay->client, no_server, strlen(no_server), MSG_NOSIGNAL);
    if (relay->number)
        proxy_note_closed(relay->proxy, relay->number, relay->traffic.socket);
    curl_easy_cleanup(relay->server);
    traffic_free(&relay->traffic);
    close(relay->client);
    relay->has_ended = true;
    return NULL;
}
