/* This process's traffic through the broker: it calls for workers or answers calls, and keeps a
 * link to each peer. Its own thread keeps the links alive during a long cross-agent check. */
#pragma once

#include "app/workspace.h"

enum { ID_DIGITS = 16, SILENCE_US = 7000000 };

struct offer {
    char id[ID_DIGITS + 1], name[80], version[80];
    uint32_t cores;
};

struct peer_state {
    bool has_answered, has_left, is_silent;
    uint32_t measurements;
    int64_t offset_us, round_trip_us;
    uint64_t bytes, backlog;
};

/* With `own` this is a worker, which makes that offer until it has a peer. It gets only one. */
struct exchange *exchange_new(struct workspace *workspace, const struct offer *own,
                              struct error *error);
/* Says goodbye to every peer. */
void exchange_free(struct exchange *exchange);

/* Whether the broker has refused us for good, as when credentials have expired. */
bool exchange_is_cut_off(struct exchange *exchange);
void exchange_call_for_offers(struct exchange *exchange);
bool exchange_take_offer(struct exchange *exchange, struct offer *offer);
struct peer *exchange_add_peer(struct exchange *exchange, const char *id);
/* For a worker: whoever claimed it, or NULL. */
struct peer *exchange_first_peer(struct exchange *exchange);

/* Sends `message`, and frees it. */
void peer_send(struct peer *peer, struct buffer *message);
/* As link_take(). */
struct peer_state peer_take(struct peer *peer, struct buffer *messages);
void peer_dismiss(struct peer *peer);
