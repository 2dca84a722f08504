/* The UDP transport: a message for each datagram. */
#include "base/memory.h"
#include "net/private.h"

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

enum { DATAGRAM_BYTES = 65536, READS_AT_ONCE = 64 };

struct udp_link {
    uv_poll_t poll; /* first, so that its callbacks find the rest */
    int fd;
    struct connection *connection; /* NULL once it has ended */
    bool is_unreachable;
};

static void on_ready(uv_poll_t *poll, int status, int events);

/* The socket is always writable, which gives the handlers a turn of the loop to be called in. */
static void call_back_soon(struct udp_link *link)
{
    uv_poll_start(&link->poll, UV_READABLE | UV_WRITABLE, on_ready);
}

static void pause_reading(struct connection *connection, bool paused)
{
    uv_poll_start(connection->link, paused ? 0 : UV_READABLE, on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct udp_link *link = (struct udp_link *)poll;
    char data[DATAGRAM_BYTES];
    if (status < 0 || events & UV_WRITABLE)
        pause_reading(link->connection, false);
    if (!link->connection->open)
        connection_opened(link->connection);
    for (int reads = 0; reads < READS_AT_ONCE && link->connection; reads++) {
        ssize_t got = recv(link->fd, data, sizeof data - 1, 0);
        link->is_unreachable |= got < 0 && errno != EAGAIN && errno != EINTR;
        if (got < 0)
            break;
        link->connection->has_received = true;
        connection_deliver(link->connection,
                           (struct frame){connection_kind_of(link->connection, data, (size_t)got),
                                          .data = data, .size = (size_t)got});
    }
    struct connection *connection = link->connection;
    if (connection && connection->close_code)
        connection_end(connection, (struct ending){ENDED_CLOSED, connection->close_code, ""});
    else if (connection && link->is_unreachable)
        connection_end(
            connection,
            connection->has_received
                ? (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE, "the server's UDP port has closed"}
                : (struct ending){ENDED_OUR_SHORTAGE, 0, "nothing listens at that UDP port"});
}

/* Connects, or binds if `port` is 0. Returns errno, or 0. */
static int attach(int fd, const char *host, int port)
{
    char service[8];
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM}, *found = NULL;
    snprintf(service, sizeof service, "%d", port);
    if (getaddrinfo(host, service, &hints, &found) != 0)
        return EINVAL;
    int status = port ? connect(fd, found->ai_addr, found->ai_addrlen)
                      : bind(fd, found->ai_addr, found->ai_addrlen);
    int cause = status == 0 ? 0 : errno;
    freeaddrinfo(found);
    return cause;
}

static void open_socket(struct connection *connection)
{
    const struct endpoint *to = connection->endpoint;
    const char *address = endpoint_preferring_ipv4(to),
               *source = endpoint_source_for(connection->loop->setup.endpoint, address,
                                             &connection->loop->source_turn);
    int fd = socket(strchr(address, ':') ? AF_INET6 : AF_INET,
                    SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd < 0 ? errno : source ? attach(fd, source, 0) : 0;
    cause = cause ? cause : attach(fd, address, to->url.port);
    if (cause) {
        if (fd >= 0)
            close(fd);
        connection_end(connection, diagnose_errno(cause, &to->url, &(struct error){0}));
        return;
    }
    struct udp_link *link = connection->link = must_alloc(sizeof *link);
    *link = (struct udp_link){.fd = fd, .connection = connection};
    uv_poll_init_socket(&connection->loop->uv, &link->poll, fd);
    call_back_soon(link);
}

/* A datagram that the socket has no room for is lost, as it may be anywhere on its way. */
static bool send_datagram(struct connection *connection, const void *data, size_t size, bool binary)
{
    (void)binary;
    struct udp_link *link = connection->link;
    if (send(link->fd, data, size, 0) < 0 && errno == ECONNREFUSED) {
        link->is_unreachable = true;
        call_back_soon(link);
    }
    return true;
}

static void begin_close(struct connection *connection)
{
    call_back_soon(connection->link);
}

static void move(struct connection *to)
{
    ((struct udp_link *)to->link)->connection = to;
}

static void abort_link(struct connection *connection)
{
    struct udp_link *link = connection->link;
    link->connection = NULL;
    uv_close((uv_handle_t *)&link->poll, free_handle);
    close(link->fd);
}

bool net_udp_port_is_bound(int port)
{
    static const char *const tables[] = {"/proc/net/udp", "/proc/net/udp6"};
    bool is_bound = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        FILE *table = fopen(tables[i], "re");
        char line[256];
        /* A line is "N: ADDRESS:PORT ADDRESS:PORT ...", in hex. A server's second port is 0. */
        while (table && fgets(line, sizeof line, table)) {
            char *own = strchr(line, ':') ? strchr(strchr(line, ':') + 1, ':') : NULL;
            is_bound |= own && strtol(own + 1, &own, 16) == port && strstr(own, ":0000 ");
        }
        if (table)
            fclose(table);
    }
    return is_bound;
}

const struct transport udp_transport = {
    .scheme = "udp://",
    .name = "UDP socket",
    .is_udp = true,
    .largest_message = 65507,
    .connect = open_socket,
    .send = send_datagram,
    .close = begin_close,
    .pause = pause_reading,
    .move = move,
    .abort = abort_link,
};
