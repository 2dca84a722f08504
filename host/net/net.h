/* Client connections of any transport, on one thread's event loop. */
#pragma once

#include "net/transport.h"

struct net_setup {
    const struct endpoint *endpoint;
    bool may_need_tls; /* for other servers than the endpoint */
    bool is_binary;    /* where the transport does not say; otherwise UTF-8 is taken for text */
    size_t max_message_bytes, max_unsent_bytes;
    int64_t connect_timeout_us; /* the caller's own, which the library's must not undercut */
};

/* Raises the limit on descriptors as far as it goes, and fails if that is too few. */
bool net_reserve_descriptors(size_t connections, size_t loops, struct error *error);

/* Make every loop before any connects: making one breaks other threads' TLS handshakes. */
struct net_loop *net_loop_new(const struct net_setup *setup, struct error *error);
/* Runs until net_loop_stop(), and calls `beat` every `beat_us`. It may be run again. */
void net_loop_run(struct net_loop *loop, int64_t beat_us, void (*beat)(void *user), void *user);
/* Moves the next beat to this long from now. */
void net_loop_set_next_beat(struct net_loop *loop, int64_t after_us);
/* For a loop that is not run: handles what is due, and returns at once. */
void net_loop_poll(struct net_loop *loop);
/* The time that the loop has spent waiting, with nothing to read. */
uint64_t net_loop_idle_ns(struct net_loop *loop);

void net_loop_stop(struct net_loop *loop);
/* Drops whatever is still open, and calls no handler. */
void net_loop_free(struct net_loop *loop);

/* Gives `endpoint` its addresses. Each host is looked up once, and that blocks. */
bool net_resolve(struct net_loop *loop, struct endpoint *endpoint, struct error *error);
/* `endpoint` must last until the connection opens or ends. May call `ended` before it returns. */
void net_connect(struct net_loop *loop, struct connection *connection,
                 const struct endpoint *endpoint, const struct net_handlers *handlers);
/* These two return false, and drop the frame, when too much is unsent. */
bool net_send(struct connection *connection, const void *data, size_t size, bool binary);
bool net_ping(struct connection *connection, int64_t id);
bool net_can_ping(const struct connection *connection);
size_t net_largest_message(const struct connection *connection);
/* What is sent between these two goes in one packet, which costs little more than one frame. */
void net_cork(struct connection *connection);
void net_uncork(struct connection *connection);
/* Sends what is queued, and then says goodbye. The caller aborts one that takes too long. */
void net_close(struct connection *connection, uint16_t code);
/* Leaves what arrives in the socket, or reads on. */
void net_pause(struct connection *connection, bool paused);
/* Hands an open connection over to `to`, with other handlers. */
void net_move(struct connection *from, struct connection *to, const struct net_handlers *handlers);
/* No handler is called for this connection again. */
void net_abort(struct connection *connection);

/* Whether a process of this machine has bound that UDP port. Asking the port would disturb it. */
bool net_udp_port_is_bound(int port);
