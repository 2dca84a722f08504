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
    SSL_CTX *tls_context; /* the library's; NULL unless the loop may need TLS */
    struct lws_protocols protocols[2];
    struct buffer outgoing; /* on its way to one connection */
    struct connection *corked;
    uint32_t masks[64];
    size_t masks_left;
    struct endpoint *other_hosts;
    size_t other_host_count, source_turn;
    uint8_t address; /* of the endpoint's, the one that last worked */
    bool address_proven, stopping;
};

enum { NO_CLOSE_CODE = 1005, ABNORMAL_CLOSE = 1006, READ_BYTES = 32768 };

extern const struct transport websocket_transport, tcp_transport, polling_transport, udp_transport,
    enet_transport;

void connection_start(struct net_loop *loop, struct connection *connection,
                      const struct endpoint *endpoint, const struct net_handlers *handlers);
/* Frees what the transport holds, and then tells the handler. */
void connection_end(struct connection *connection, struct ending ending);
void connection_opened(struct connection *connection);
/* Hands on a message, or the start of one that is too large. `data[size]` must be writable. */
void connection_deliver(struct connection *connection, struct frame frame);
/* For a transport that does not tell text from binary. */
enum frame_kind connection_kind_of(const struct connection *connection, const char *data,
                                   size_t size);

/* TCP, with or without TLS. These four serve as a transport's functions. */
void stream_connect(struct connection *connection);
void stream_pause(struct connection *connection, bool paused);
void stream_move(struct connection *to);
void stream_abort(struct connection *connection);
int stream_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size);
/* Returns where to add about `size` bytes, or NULL if too much is unsent. Then call stream_send().
 */
struct buffer *stream_begin_send(struct connection *connection, size_t size);
void stream_send(struct connection *connection);
void stream_uncork(struct net_loop *loop);
/* Writes what is queued. Once all is sent, it ends our half of a stream that awaits no goodbye. */
void stream_flush(struct connection *connection);

void tls_begin(struct connection *connection);
/* Replaces the bytes, which may be none, by all that TLS then has to send. */
void tls_encrypt(SSL *tls, struct buffer *bytes);
/* Returns 0 if it needs more bytes in its read BIO, and -1 if TLS has ended or failed. */
ssize_t tls_decrypt(SSL *tls, char *plain, size_t room);
void tls_explain_failure(const struct connection *connection, struct error *why);

void websocket_send_handshake(struct connection *connection);
/* Returns the bytes used, or 0 until the response is whole. Sets `refusal` if it is no acceptance.
 */
size_t websocket_read_handshake(struct connection *connection, const char *data, size_t size,
                                struct ending *refusal, struct error *why);
uint32_t websocket_random(struct net_loop *loop);

static inline void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void http_client_close(struct net_loop *loop);

/* Keeps this thread's last error from the library's log, which is often the only word on a cause.
 */
void library_log(int level, const char *line);
char *library_last_error(void);

/* An ending's text is written to `why`. */
struct ending diagnose_errno(int cause, const struct url *url, struct error *why);
/* Why a stream never opened. `at_once` says that it could not even be dialled. */
struct ending diagnose_failure(const struct connection *connection, bool at_once,
                               struct error *why);
struct ending diagnose_drop(const struct connection *connection);
