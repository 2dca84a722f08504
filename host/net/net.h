/* WebSocket clients on one thread's event loop. */
#pragma once

#include "net/endpoint.h"

#include <stdint.h>

struct connection;

enum ending_kind {
    ENDED_CLOSED,       /* with a close frame, or else with code 1006 */
    ENDED_BAD_FRAME,    /* the server broke the WebSocket protocol */
    ENDED_REJECTED,     /* it answered the upgrade with another HTTP status, in `code` */
    ENDED_FAILED,       /* it never opened */
    ENDED_OUR_SHORTAGE, /* this machine ran out of descriptors or ports, or may not go there */
};

struct ending {
    enum ending_kind kind;
    uint16_t code;
    const char *text;
};

/* `ended` comes exactly once for each connect, unless the connection is aborted first. */
struct net_handlers {
    void (*opened)(struct connection *connection);
    /* `data` is followed by a NUL. */
    void (*message)(struct connection *connection, const char *data, size_t size, bool binary);
    /* The start of a message that is past the limit. Nothing more is read. */
    void (*oversized)(struct connection *connection, const char *start, size_t size, bool binary);
    void (*pong)(struct connection *connection, int64_t id);
    void (*ended)(struct connection *connection, const struct ending *ending);
    /* An HTTP call gets this or `ended`. `headers` is a packed list of names and values in turn. */
    void (*answered)(struct connection *connection, unsigned status, const char *headers,
                     const char *body, size_t size);
};

/* Handlers that do nothing. */
void net_ignore_message(struct connection *connection, const char *data, size_t size, bool binary);
void net_ignore_pong(struct connection *connection, int64_t id);

struct http_request {
    const char *method;
    const char *body; /* or NULL */
    size_t body_size;
    const char *wanted_headers; /* a packed list, in lower case */
};

struct net_setup {
    const struct endpoint *endpoint;
    bool may_need_tls; /* for other servers than the endpoint */
    void (*beat)(void *user);
    void *user;
    size_t connections; /* about how many there will be */
    size_t max_message_bytes, max_unsent_bytes;
    int64_t connect_timeout_us; /* the caller's own, which the library's must not undercut */
    int64_t beat_us;
};

/* Starts zeroed, and may be reused or freed once it has ended. Its fields are private. */
struct connection {
    struct net_loop *loop;
    const struct net_handlers *handlers;
    const struct endpoint *endpoint;
    const struct http_request *request; /* NULL for a WebSocket */
    struct lws *wsi;
    struct buffer inbox, outbox;
    size_t unsent_bytes; /* at the end of the outbox */
    uint16_t close_code; /* nonzero once we are closing */
    uint8_t address, addresses_tried;
    uint16_t status;
    bool open, deaf, tls, chunked;
};

/* Raises the limit on descriptors as far as it goes, and fails if that is too few. */
bool net_reserve_descriptors(size_t connections, size_t loops, struct error *error);

/* Make every loop before any connects: making one breaks other threads' TLS handshakes. */
struct net_loop *net_loop_new(const struct net_setup *setup, struct error *error);
void net_loop_run(struct net_loop *loop);
/* Instead of that, for a loop with no beat: does what is due, and returns at once. */
void net_loop_poll(struct net_loop *loop);
/* Grows only while the loop waits, having found nothing to read. */
uint64_t net_loop_idle_ns(struct net_loop *loop);
/* From a handler: net_loop_run() then returns. */
void net_loop_stop(struct net_loop *loop);
/* Drops whatever is still open, and calls no handler. */
void net_loop_free(struct net_loop *loop);

/* Gives `endpoint` its addresses. Each host is looked up once, and that blocks. */
bool net_resolve(struct net_loop *loop, struct endpoint *endpoint, struct error *error);
/*
 * Opens a WebSocket, or makes `request`. That and `endpoint` must last until it has opened or
 * ended. May call `ended` before it returns.
 */
void net_connect(struct net_loop *loop, struct connection *connection,
                 const struct endpoint *endpoint, const struct http_request *request,
                 const struct net_handlers *handlers);
/* These two return false, and drop the frame, when too much is unsent. */
bool net_send(struct connection *connection, const void *data, size_t size, bool binary);
bool net_ping(struct connection *connection, int64_t id);
/* What is sent between these two goes in one packet, which costs little more than one frame. */
void net_cork(struct connection *connection);
void net_uncork(struct connection *connection);
/* Sends what is queued, and then a close frame. The caller aborts one that takes too long. */
void net_close(struct connection *connection, uint16_t code);
/* Leaves what arrives in the socket, or reads on. */
void net_pause(struct connection *connection, bool paused);
/* Hands an open connection over to `to`, with other handlers. */
void net_move(struct connection *from, struct connection *to, const struct net_handlers *handlers);
/* No handler is called for this connection again. */
void net_abort(struct connection *connection);
