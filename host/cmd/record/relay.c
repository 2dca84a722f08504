#include "cmd/record/relay.h"

#include "base/text.h"
#include "report/console.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK_BYTES = 16384, MOST_UNSENT = 1 << 20, POLL_MS = 100, CONNECT_SECONDS = 10 };

struct link {
    struct relay *relay;
    struct traffic traffic;
    CURL *server;
    unsigned number; /* of the socket, once it is one */
};

static int is_stopping(void *proxy, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct proxy *)proxy)->is_stopping;
}

/* libcurl only connects here, with TLS if need be, so that the bytes stay the client's own. */
static bool connect_server(struct link *link, curl_socket_t *fd)
{
    struct proxy *proxy = link->relay->proxy;
    struct buffer url = {0};
    buffer_printf(&url, "http%s://%s", proxy->server.tls ? "s" : "", proxy->server.authority);
    CURL *curl = link->server = curl_easy_init();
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
    notice("%s could not be passed on to %s: %s", link->relay->peer, proxy->server.authority,
           curl_easy_strerror(code));
    return false;
}

static void take(struct link *link, struct direction *direction, const char *data, size_t size)
{
    const char *problem = traffic_read(direction, data, size);
    if (!problem)
        return;
    notice("%s was closed, since what %s sent could not be read: %s", link->relay->peer,
           direction->is_from_client ? "it" : "the server", problem);
    link->traffic.from_client.has_ended = link->traffic.from_server.has_ended = true;
}

static bool can_read(const struct direction *direction)
{
    return !direction->has_ended && direction->outbox.size < MOST_UNSENT;
}

static void read_both(struct link *link)
{
    struct direction *client = &link->traffic.from_client, *server = &link->traffic.from_server;
    char chunk[CHUNK_BYTES];
    if (can_read(client)) {
        ssize_t got = read(link->relay->client, chunk, sizeof chunk);
        if (got > 0)
            take(link, client, chunk, (size_t)got);
        client->has_ended |= !got || (got < 0 && errno != EAGAIN && errno != EINTR);
    }
    /* TLS may hold bytes that no poll would announce, so this reads until there are none. */
    for (CURLcode code = CURLE_OK; code == CURLE_OK && can_read(server);) {
        size_t got = 0;
        code = curl_easy_recv(link->server, chunk, sizeof chunk, &got);
        if (got)
            take(link, server, chunk, got);
        server->has_ended |= code != CURLE_AGAIN && !got;
    }
}

/* Writes what is pending to both sides. Returns false if either has closed. */
static bool write_both(struct link *link)
{
    struct buffer *to_server = &link->traffic.from_client.outbox,
                  *to_client = &link->traffic.from_server.outbox;
    size_t sent = 0;
    CURLcode code = to_server->size
                        ? curl_easy_send(link->server, to_server->data, to_server->size, &sent)
                        : CURLE_OK;
    if (sent)
        buffer_remove(to_server, 0, sent);
    ssize_t written =
        to_client->size ? send(link->relay->client, to_client->data, to_client->size, MSG_NOSIGNAL)
                        : 0;
    if (written > 0)
        buffer_remove(to_client, 0, (size_t)written);
    return (code == CURLE_OK || code == CURLE_AGAIN) &&
           (written >= 0 || errno == EAGAIN || errno == EINTR);
}

static void announce(struct link *link, bool is_open)
{
    struct proxy *proxy = link->relay->proxy;
    struct console console = console_for(stdout);
    if (is_open) {
        link->number = ++proxy->sockets_seen;
        console_line(&console, STYLE_GREEN, "Socket %u opened, from %s. Connected now: %u.",
                     link->number, link->relay->peer, ++proxy->sockets_open);
    } else {
        size_t count = link->traffic.socket->frame_count;
        console_line(&console, STYLE_PLAIN,
                     "Socket %u closed, after %s message%s. Connected now: %u.", link->number,
                     count_text(count).text, plural(count), --proxy->sockets_open);
    }
    fflush(stdout);
}

static void forward_traffic(struct link *link, curl_socket_t server)
{
    const struct direction *up = &link->traffic.from_client, *down = &link->traffic.from_server;
    while (!link->relay->proxy->is_stopping && !(down->has_ended && !down->outbox.size) &&
           !(up->has_ended && !up->outbox.size)) {
        struct pollfd fds[] = {
            {link->relay->client,
             (short)((can_read(up) ? POLLIN : 0) | (down->outbox.size ? POLLOUT : 0)), 0},
            {server, (short)((can_read(down) ? POLLIN : 0) | (up->outbox.size ? POLLOUT : 0)), 0}};
        poll(fds, 2, POLL_MS);
        read_both(link);
        if (link->traffic.socket && !link->number)
            announce(link, true);
        if (!write_both(link))
            return;
    }
}

void *relay_run(void *relay)
{
    static const char no_server[] =
        "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    struct link link = {.relay = relay};
    curl_socket_t server = CURL_SOCKET_BAD;
    link.traffic =
        (struct traffic){&link.relay->proxy->archive, .server = &link.relay->proxy->server};
    traffic_start(&link.traffic);
    if (connect_server(&link, &server))
        forward_traffic(&link, server);
    else
        send(link.relay->client, no_server, strlen(no_server), MSG_NOSIGNAL);
    if (link.number)
        announce(&link, false);
    curl_easy_cleanup(link.server);
    traffic_free(&link.traffic);
    close(link.relay->client);
    link.relay->has_ended = true;
    return NULL;
}
