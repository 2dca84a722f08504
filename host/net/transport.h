/* A connection, and the table that each kind of connection fills in. */
#pragma once

#include "net/endpoint.h"
#include "net/websocket_frames.h"

#include <stdint.h>

struct connection;

enum ending_kind {
    ENDED_CLOSED,       /* with a close frame, or else with code 1006 */
    ENDED_BAD_FRAME,    /* the server broke the transport's protocol */
    ENDED_REJECTED,     /* it answered the upgrade with another HTTP status, in `code` */
    ENDED_FAILED,       /* it never opened */
    ENDED_OUR_SHORTAGE, /* our own trouble, such as too few descriptors or the wrong framing */
};

struct ending {
    enum ending_kind kind;
    uint16_t code;
    const char *text;
};

/* `ended` comes once for each connect, unless it is aborted first. Any handler may be NULL. */
struct net_handlers {
    void (*opened)(struct connection *connection);
    /* `data` is followed by a NUL. */
    void (*message)(struct connection *connection, const char *data, size_t size, bool binary);
    /* The start of a message that is past the limit. Nothing more is read. */
    void (*oversized)(struct connection *connection, const char *start, size_t size, bool binary);
    void (*pong)(struct connection *connection, int64_t id);
    void (*ended)(struct connection *connection, const struct ending *ending);
};

/* Starts zeroed, and may be reused or freed once it has ended. Its fields are private. */
struct connection {
    struct net_loop *loop;
    const struct transport *transport;
    const struct net_handlers *handlers;
    void *link;          /* the transport's own; NULL once the connection has ended */
    uint16_t close_code; /* nonzero once we are closing */
    bool open, discards_input;
    /* The rest is for the transports on a stream. */
    bool is_reached, is_connected, has_received, has_shut_down;
    uint8_t address, addresses_tried;
    struct ssl_st *tls;
    struct buffer inbox, outbox;
    size_t unsent_bytes; /* at the end of the outbox */
    size_t searched;     /* see framing_read() */
    struct websocket_reader websocket;
    const struct endpoint *endpoint;
    uint64_t handshake_key;
};

/* Each function does the work of the net_ function of the same name in net.h. */
struct transport {
    const char *scheme, *tls_scheme; /* as "ws://"; the second may be NULL */
    const char *name;                /* of one connection, in messages */
    const char *only_codec;          /* if it is part of one format */
    bool is_udp, is_framed, has_close_codes;
    size_t largest_message; /* that it can send, or 0 for any */
    void (*connect)(struct connection *connection);
    bool (*send)(struct connection *connection, const void *data, size_t size, bool binary);
    bool (*ping)(struct connection *connection, int64_t id); /* may be NULL */
    void (*close)(struct connection *connection);
    void (*pause)(struct connection *connection, bool paused);
    void (*move)(struct connection *to);
    void (*abort)(struct connection *connection);
    /* On a stream: it is connected; these bytes have come, of which it returns how many it used. */
    void (*connected)(struct connection *connection);
    size_t (*read)(struct connection *connection, char *data, size_t size);
};

/* Finds the transport by the scheme that `url` starts with. */
const struct transport *transport_for(const char *url, bool *tls, struct error *error);
