/* Shared by the files of this folder. */
#pragma once

#include "net/net.h"

#include <libwebsockets.h>
#include <uv.h>

#define LOCAL_PROTOCOL "swarmtest"

struct net_loop {
    struct net_setup setup;
    uv_loop_t uv;
    uv_timer_t beat;
    struct lws_context *context;
    struct lws_protocols protocols[2];
    struct buffer frames; /* on their way to one connection */
    struct connection *corked;
    uint32_t masks[64];
    size_t masks_left;
    char *body_start, *body_at; /* of a piece of an HTTP response, while the library reads it */
    struct endpoint *other_hosts;
    size_t other_host_count, source_turn;
    uint8_t address; /* of the endpoint's, the one that last worked */
    bool address_proven, stopping;
};

int connection_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                        size_t size);
/* The callbacks of an HTTP call, once it has connected. */
int http_callback(struct connection *connection, enum lws_callback_reasons reason, const void *in,
                  size_t size);
/* After this the library's callbacks no longer find it. */
void connection_detach(struct connection *connection);
void connection_end(struct connection *connection, struct ending ending);
/* From WRITEABLE. It may end the connection. */
void outbox_flush(struct connection *connection);

/* The library's latest logged error on this thread, which is often its only word on the cause. */
char *library_last_error(void);

/* The texts are written to `why`. */
struct ending diagnose_failure(const struct connection *connection, const char *library_text,
                               bool at_once, struct error *why);
struct ending diagnose_drop(const struct connection *connection, struct error *why);
struct ending diagnose_close_frame(const unsigned char *payload, size_t size, struct error *why);
bool failure_is_unreachable(const char *library_text);
