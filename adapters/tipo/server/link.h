/* The server's WebSocket connections. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct player;

struct link {
    struct player *player; /* NULL before login */
    double allowance;      /* for the rate limit */
    int64_t allowance_at_ms;
    int64_t blocked_until_ms; /* nothing is sent before this */
    int64_t delay_ms;         /* added to everything sent */

    /* The rest belongs to link.c. */
    struct lws *wsi;
    struct outgoing *first, *last;
    size_t queued_bytes;
    char *incoming;
    size_t incoming_size;
    bool incoming_too_long;
    int close_code;
    const char *close_reason;
};

/* The game supplies these. `text` is NULL for a message that cannot be read at all. */
bool game_has_free_slot(void);
void game_on_open(struct link *link);
void game_on_message(struct link *link, const char *text);
void game_on_close(struct link *link);

int64_t now_ms(void);
/* Prints the address, and serves until SIGINT or SIGTERM. False if it cannot listen. */
bool links_serve(const char *host, int port);
void link_send(struct link *link, const char *text);
/* Closes after the queued output is sent. Code 1006 disconnects with no close frame. */
void link_close(struct link *link, int code, const char *reason);
/* Returns `block`, or exits if it is NULL because memory ran out. */
void *allocated(void *block);
