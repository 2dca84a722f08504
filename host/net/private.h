/* Shared by the files of this folder. */
#pragma once

#include "base/version.h"

#include "net/net.h"

#include <libwebsockets.h>
#include <uv.h>

#define LOCAL_PROTOCOL "swarmtest"
#define USER_AGENT "swarmtest/" SWARMTEST_VERSION

struct net_loop {
    struct net_setup setup;
    uv_loop_t uv;
    uv_timer_t beat_timer, http_timer;
    void (*beat)(void *user);
    void *user;
    void *curl_multi; /* NULL until the first HTTP call */
    struct lws_context *context;
    struct lws_protocols protocols[2];
    struct buffer frames; /* on their way to one connection */
    struct connection *corked;
    uint32_t masks[64];
    size_t masks_left;
    struct endpoint *other_hosts;
    size_t other_host_count, source_turn;
    uint8_t address; /* of the endpoint's, the one that last worked */
    bool address_proven, stopping;
};

extern const struct transport websocket_transport;
int websocket_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                       size_t size);
bool websocket_send(struct connection *connection, const void *data, size_t size, bool binary);
bool websocket_ping(struct connection *connection, int64_t id);
void websocket_uncork(struct connection *connection);
/* Writes what is queued, once the socket takes data. It may end the connection. */
void websocket_flush(struct connection *connection);

void http_client_close(struct net_loop *loop);

/* Keeps this thread's last error from the library's log, which is often the only word on a cause.
 */
void library_log(int level, const char *line);
char *library_last_error(void);

/* An ending's text is written to `why`. */
struct ending diagnose_errno(int cause, const struct url *url, struct error *why);
struct ending diagnose_failure(const struct connection *connection, const char *library_text,
                               bool at_once, struct error *why);
struct ending diagnose_drop(const struct connection *connection, struct error *why);
struct ending diagnose_close_frame(const unsigned char *payload, size_t size, struct error *why);
bool failure_is_unreachable(const char *library_text);
