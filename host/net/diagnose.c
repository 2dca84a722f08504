/* Why a connection ended. The library says little, so the socket is asked as well. */
#include "base/text.h"
#include "net/private.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { NO_CODE = 1005, ABNORMAL = 1006, CLOSE_OPCODE = 0x88, LONGEST_CLOSE_FRAME = 2 + 125 };

enum { LOGGED_ERROR_SIZE = 200 };

char *library_last_error(void)
{
    static _Thread_local char text[LOGGED_ERROR_SIZE];
    return text;
}

void library_log(int level, const char *line)
{
    (void)level;
    if (!strstr(library_last_error(), "SSL error"))
        snprintf(library_last_error(), LOGGED_ERROR_SIZE, "%.*s", (int)strcspn(line, "\n"), line);
}

bool failure_is_unreachable(const char *library_text)
{
    return !library_text || strstr(library_text, "Unable to connect") ||
           strstr(library_text, "closed before established");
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

static void describe_failure(const struct endpoint *endpoint, const char *text, struct error *why)
{
    const char *certificate = strstr(library_last_error(), "SSL error: ");
    if (certificate) {
        certificate += strlen("SSL error: ");
        error_set(why, "the TLS certificate was refused: %.*s(see --ca-file and --insecure)",
                  (int)strcspn(certificate, "("), certificate);
    } else if (failure_is_unreachable(text)) {
        error_set(why,
                  "cannot connect to %s: the connection was refused, or the host is "
                  "unreachable",
                  endpoint->url.authority);
    } else if (strstr(text, "Peer hung up") || strstr(text, "read failed") ||
               strstr(text, "Closed before conn")) {
        error_set(why, "the server hung up during the handshake%s",
                  endpoint->url.tls ? "" : " (if it expects TLS, use wss://)");
    } else if (endpoint->url.tls && !text_starts_with(text, "HS: ")) {
        error_set(why, "the TLS handshake failed: %.200s", text);
    } else {
        error_set(why, "the handshake failed: %.200s",
                  text_starts_with(text, "HS: ") ? text + strlen("HS: ") : text);
    }
    *library_last_error() = '\0';
}

struct ending diagnose_failure(const struct connection *connection, const char *library_text,
                               bool at_once, struct error *why)
{
    const struct endpoint *endpoint = connection->endpoint;
    if (at_once)
        return diagnose_errno(
            errno_of_connecting(endpoint->addresses[connection->address], endpoint->url.port),
            &endpoint->url, why);
    unsigned status = lws_http_client_http_response(connection->wsi);
    if (status >= 200 && status <= 599) {
        error_set(why, "the server answered the upgrade with HTTP %u%s", status,
                  status / 100 == 3 ? ", and redirects are not followed" : "");
        return (struct ending){ENDED_REJECTED, (uint16_t)status, why->text};
    }
    describe_failure(endpoint, library_text, why);
    return (struct ending){ENDED_FAILED, 0, why->text};
}

struct ending diagnose_close_frame(const unsigned char *payload, size_t size, struct error *why)
{
    if (size < 2)
        return (struct ending){ENDED_CLOSED, NO_CODE, ""};
    error_set(why, "%.*s", (int)size - 2, payload + 2);
    return (struct ending){ENDED_CLOSED, (uint16_t)(payload[0] << 8 | payload[1]), why->text};
}

/*
 * When a reset follows a close frame, the library gives up without reading it. The frame is then
 * the last thing in the socket. Under TLS it is out of our reach.
 */
static bool salvage_close_frame(int fd, struct ending *ending, struct error *why)
{
    struct buffer tail = {0};
    char chunk[16384];
    for (ssize_t got = 0; (got = recv(fd, chunk, sizeof chunk, MSG_DONTWAIT)) > 0;) {
        buffer_add(&tail, chunk, (size_t)got);
        if (tail.size > LONGEST_CLOSE_FRAME)
            buffer_remove(&tail, 0, tail.size - LONGEST_CLOSE_FRAME);
    }
    const unsigned char *bytes = (const unsigned char *)tail.data;
    bool found = false;
    for (size_t at = 0; !found && at + 2 <= tail.size; at++) {
        if (bytes[at] != CLOSE_OPCODE || bytes[at + 1] != tail.size - at - 2)
            continue;
        *ending = diagnose_close_frame(bytes + at + 2, bytes[at + 1], why);
        found = ending->code >= 1000 && ending->code < 5000;
    }
    buffer_free(&tail);
    return found;
}

struct ending diagnose_drop(const struct connection *connection, struct error *why)
{
    if (connection->close_code)
        return (struct ending){ENDED_CLOSED, connection->close_code, ""};
    int fd = lws_get_socket_fd(connection->wsi);
    bool tls = connection->tls;
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    /* The socket is healthy, so it was the library that hung up, on what it read. */
    if (info.tcpi_state == TCP_ESTABLISHED && !tls)
        return (struct ending){ENDED_BAD_FRAME, ABNORMAL, "it is not a valid WebSocket frame"};
    if (info.tcpi_state == TCP_ESTABLISHED)
        return (struct ending){ENDED_CLOSED, ABNORMAL,
                               "the server ended TLS, or sent an invalid WebSocket frame"};
    if (info.tcpi_state != TCP_CLOSE)
        return (struct ending){ENDED_CLOSED, ABNORMAL, "the server closed the TCP connection"};
    struct ending salvaged;
    if (!tls && salvage_close_frame(fd, &salvaged, why))
        return salvaged;
    return (struct ending){ENDED_CLOSED, ABNORMAL,
                           tls ? "the connection was reset, which under TLS can hide a close frame"
                               : "the connection was reset"};
}
