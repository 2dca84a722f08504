/* Why a connection ended. The library says little, so the socket is asked as well. */
#include "base/text.h"
#include "net/private.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { LOGGED_ERROR_SIZE = 200 };

char *library_last_error(void)
{
    static _Thread_local char text[LOGGED_ERROR_SIZE];
    return text;
}

void library_log(int level, const char *line)
{
    (void)level;
    snprintf(library_last_error(), LOGGED_ERROR_SIZE, "%.*s", (int)strcspn(line, "\n"), line);
}

/* The library hides errno, so the same connect is made again to learn it. */
static int errno_of_connecting(const char *address, int port)
{
    char service[8];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found = NULL;
    if (getaddrinfo(address, service, &hints, &found) != 0)
        return 0;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) != 0 ? errno : 0;
    /* For IPv6 this mostly means that the machine has none, not that ports ran out. */
    if (cause == EADDRNOTAVAIL && found->ai_family == AF_INET6)
        cause = ENETUNREACH;
    if (fd >= 0)
        close(fd);
    freeaddrinfo(found);
    return cause == EINPROGRESS ? 0 : cause;
}

struct ending diagnose_errno(int cause, const struct url *url, struct error *why)
{
    bool ours = !cause || cause == EMFILE || cause == ENFILE || cause == EADDRNOTAVAIL ||
                cause == EADDRINUSE || cause == ENOBUFS || cause == ENOMEM || cause == EAGAIN;
    if (!ours)
        error_set(why, "cannot connect to %s: %s", url->authority, strerror(cause));
    else if (cause == EADDRNOTAVAIL || cause == EADDRINUSE)
        error_set(why, "this machine ran out of local ports (see --bind)");
    else
        error_set(why, "this machine ran out of file descriptors or socket memory");
    return (struct ending){ours ? ENDED_OUR_SHORTAGE : ENDED_FAILED, 0, why->text};
}

struct ending diagnose_failure(const struct connection *connection, bool at_once, struct error *why)
{
    const struct url *url = &connection->endpoint->url;
    if (at_once)
        return diagnose_errno(
            errno_of_connecting(connection->endpoint->addresses[connection->address], url->port),
            url, why);
    if (!connection->is_reached) {
        error_set(why,
                  "cannot connect to %s: the connection was refused, or the host is unreachable",
                  url->authority);
    } else if (!connection->is_connected) {
        tls_explain_failure(connection, why);
    } else {
        error_set(why, "the server hung up during the handshake%s",
                  url->tls ? "" : " (if it expects TLS, use wss://)");
    }
    return (struct ending){ENDED_FAILED, 0, why->text};
}

struct ending diagnose_drop(const struct connection *connection)
{
    if (connection->close_code)
        return (struct ending){ENDED_CLOSED, connection->close_code, ""};
    struct tcp_info info = {0};
    getsockopt(lws_get_socket_fd(connection->link), IPPROTO_TCP, TCP_INFO, &info,
               &(socklen_t){sizeof info});
    if (info.tcpi_state == TCP_CLOSE)
        return (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE, "the connection was reset"};
    if (connection->transport->has_close_codes)
        return (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE,
                               info.tcpi_state == TCP_ESTABLISHED
                                   ? "the server ended TLS"
                                   : "the server closed the TCP connection"};
    return connection->inbox.size
               ? (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE,
                                 "the server closed the connection in the middle of a message"}
               : (struct ending){ENDED_CLOSED, NO_CLOSE_CODE, ""};
}
