/* The server to connect to, and what the handshake says. Threads share it once it is resolved. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "net/framing.h"

enum { ADDRESS_LIMIT = 16, ADDRESS_SIZE = 64 };

struct url {
    const struct transport *transport;
    bool tls, needs_framing;
    const char *host;      /* an IPv6 address has no brackets here */
    const char *authority; /* host and port, as in a Host header */
    const char *path;      /* with its query, escaped */
    int port;
};

struct endpoint {
    struct url url;
    int replaced_port; /* under {port}, the one that the URL had; otherwise 0 */
    const char *subprotocols, *origin, *ca_file; /* each may be NULL */
    bool insecure, offers_deflate;
    enum framing framing;
    const char *host_header; /* NULL: the URL's */
    struct buffer headers;   /* lines that end in CRLF */
    char addresses[ADDRESS_LIMIT][ADDRESS_SIZE];
    int address_count;
    /* Only the run's own endpoint has the rest. */
    const char **sources; /* local addresses to connect from */
    size_t source_count;
    const struct allowlist *allowlist; /* NULL allows any server */
};

/* `name` may be followed by a colon and a value. */
bool endpoint_has_header(const struct endpoint *endpoint, const char *name);
/* Takes "Name: value". */
bool endpoint_add_header(struct endpoint *endpoint, struct arena *arena, const char *header,
                         struct error *error);
/* Fails unless this machine has that address, which must outlive the endpoint. */
bool endpoint_add_source(struct endpoint *endpoint, const char *address, struct error *error);
bool endpoint_check_handshake(const struct endpoint *endpoint, struct error *error);
/* The same, and that its certificates can be read. */
bool endpoint_check(const struct endpoint *endpoint, struct error *error);
/* Looks the host up once, since libwebsockets would block on DNS at every connect. */
bool endpoint_resolve(struct endpoint *endpoint, struct error *error);
/* For UDP, which cannot try one address after another. */
const char *endpoint_preferring_ipv4(const struct endpoint *endpoint);
/* The next source, by `turn`, of the same IP version as `address`; or NULL. */
const char *endpoint_source_for(const struct endpoint *endpoint, const char *address, size_t *turn);
void endpoint_free(struct endpoint *endpoint);
