/* Socket.IO's HTTP long polling (Engine.IO 3 and 4). It becomes a WebSocket if the server offers.
 */
#include "base/memory.h"
#include "base/text.h"
#include "net/http.h"
#include "net/polling_payload.h"
#include "net/private.h"
#include "net/url_parts.h"
#include "value/json_read.h"

#include <stdlib.h>

enum { HTTP_OK = 200, LONGEST_ID = 200 };

struct polling {
    uv_timer_t timer;              /* first, so that its callbacks find the rest */
    struct connection *connection; /* NULL once it has ended */
    struct arena arena;
    struct endpoint reading, writing, upgrading;
    struct cookie_jar cookies;
    struct http_call *get, *post;
    struct buffer posted, queued;
    struct connection socket;
    bool is_version_3, is_paused, is_probed, is_close_queued;
};

static void on_polled(void *user, const struct http_response *response);
static void on_posted(void *user, const struct http_response *response);

/* The upgrade waits until neither call is under way, so that no packet is overtaken. */
static void go_on(uv_timer_t *timer)
{
    struct polling *polling = (struct polling *)timer;
    struct connection *connection = polling->connection;
    /* The close goes in a call of its own: a server drops what came in the same one. */
    if (connection->close_code && !polling->post && !polling->queued.size &&
        !polling->is_close_queued) {
        polling->is_close_queued = true;
        payload_add(&polling->queued, polling->is_version_3, "1", 1, false);
    }
    if (!polling->post && polling->queued.size) {
        polling->posted = polling->queued;
        polling->queued = (struct buffer){0};
        polling->post = http_start(
            connection->loop, &(struct http_request){&polling->writing, "POST",
                                                     polling->posted.data, polling->posted.size,
                                                     &polling->cookies, on_posted, polling, true});
    }
    if (connection->close_code && !polling->post) {
        connection_end(connection, (struct ending){ENDED_CLOSED, connection->close_code, ""});
    } else if (polling->is_probed && !polling->get && !polling->post && !polling->is_paused) {
        struct connection socket;
        net_send(&polling->socket, "5", 1, false);
        net_move(&polling->socket, &socket, connection->handlers);
        net_abort(connection);
        net_move(&socket, connection, socket.handlers);
    } else if (!polling->get && !polling->is_probed && !polling->is_paused) {
        polling->get = http_start(
            connection->loop, &(struct http_request){&polling->reading, "GET", NULL, 0,
                                                     &polling->cookies, on_polled, polling, true});
    }
}

/* What is sent in one turn of the loop goes in one call. */
static void go_on_soon(struct polling *polling)
{
    if (polling->connection)
        uv_timer_start(&polling->timer, go_on, 0, 0);
}

static void on_socket_opened(struct connection *socket)
{
    net_send(socket, "2probe", strlen("2probe"), false);
}

static void on_socket_message(struct connection *socket, const char *data, size_t size, bool binary)
{
    (void)size, (void)binary;
    struct polling *polling = CONTAINER_OF(socket, struct polling, socket);
    polling->is_probed |= strcmp(data, "3probe") == 0;
    go_on_soon(polling);
}

/* A client whose upgrade fails keeps polling. */
static void on_socket_ended(struct connection *socket, const struct ending *ending)
{
    (void)ending;
    struct polling *polling = CONTAINER_OF(socket, struct polling, socket);
    polling->is_probed = false;
    go_on_soon(polling);
}

static void begin_upgrade(struct polling *polling)
{
    static const struct net_handlers handlers = {
        .opened = on_socket_opened, .message = on_socket_message, .ended = on_socket_ended};
    struct endpoint *to = &polling->upgrading;
    struct buffer cookies = {0};
    to->url.transport = &websocket_transport;
    cookies_write(&polling->cookies, to, &cookies);
    if (cookies.size && !endpoint_has_header(to, "Cookie"))
        buffer_printf(&to->headers, "Cookie: %s\r\n", cookies.data);
    buffer_free(&cookies);
    connection_start(polling->connection->loop, &polling->socket, to, &handlers);
}

static bool take_greeting(struct polling *polling, const char *greeting)
{
    const st_value *settings =
        *greeting == '0' ? json_parse(&polling->arena, greeting + 1, strlen(greeting + 1), NULL)
                         : NULL;
    const char *id = value_text(value_get(settings, "sid"));
    if (!id || strlen(id) > LONGEST_ID)
        return false;
    struct endpoint *all[] = {&polling->reading, &polling->writing, &polling->upgrading};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        url_set_query_value(&polling->arena, &all[i]->url, "sid", id);
    if (strstr(greeting, "\"websocket\""))
        begin_upgrade(polling);
    connection_opened(polling->connection);
    return true;
}

static void take_packet(struct polling *polling, struct arena *arena, struct frame packet)
{
    struct connection *connection = polling->connection;
    bool is_bare = packet.kind == FRAME_TEXT && packet.size == 1;
    if (!connection->open && (packet.kind != FRAME_TEXT ||
                              !take_greeting(polling, arena_copy(arena, packet.data, packet.size))))
        connection_end(connection,
                       (struct ending){ENDED_FAILED, 0, "the answer is not Socket.IO's greeting"});
    else if (packet.kind == FRAME_INVALID)
        connection_end(connection, (struct ending){ENDED_BAD_FRAME, ABNORMAL_CLOSE, packet.why});
    else if (is_bare && *packet.data == '1')
        connection_end(connection, (struct ending){ENDED_CLOSED, NO_CLOSE_CODE, ""});
    else if (polling->connection && packet.size && !(is_bare && *packet.data == '6'))
        connection_deliver(polling->connection, packet);
}

/* A server that has closed a session answers its calls with 400. */
static struct ending ending_of(const struct connection *connection,
                               const struct http_response *response, struct error *why)
{
    error_set(why, "the server answered a poll with HTTP %u", response->status);
    if (connection->close_code)
        return (struct ending){ENDED_CLOSED, connection->close_code, ""};
    if (!response->status)
        return connection->open && response->failure.kind == ENDED_FAILED
                   ? (struct ending){ENDED_CLOSED, ABNORMAL_CLOSE, response->failure.text}
                   : response->failure;
    if (!connection->open)
        return (struct ending){ENDED_REJECTED, (uint16_t)response->status, why->text};
    return (struct ending){ENDED_CLOSED,
                           response->status / 100 == 4 ? NO_CLOSE_CODE : ABNORMAL_CLOSE, why->text};
}

static void on_polled(void *user, const struct http_response *response)
{
    struct polling *polling = user;
    struct arena arena = {0};
    struct error why;
    char *body = arena_copy(&arena, or_empty(response->body), response->size);
    polling->get = NULL;
    if (response->status != HTTP_OK)
        connection_end(polling->connection, ending_of(polling->connection, response, &why));
    for (size_t at = 0;
         polling->connection && (at < response->size || !polling->connection->open);) {
        struct frame packet =
            payload_read(&arena, polling->is_version_3, body + at, response->size - at);
        take_packet(polling, &arena, packet);
        at += packet.used;
    }
    go_on_soon(polling);
    arena_free(&arena);
}

/* If the session is over, the poll that is under way brings the server's last packets. */
static void on_posted(void *user, const struct http_response *response)
{
    struct polling *polling = user;
    struct error why;
    polling->post = NULL;
    buffer_free(&polling->posted);
    if (response->status != HTTP_OK && (response->status != 400 || !polling->get))
        connection_end(polling->connection, ending_of(polling->connection, response, &why));
    go_on_soon(polling);
}

/* The connection's endpoint lasts only until it opens. */
static struct endpoint endpoint_for(struct polling *polling, const char *transport)
{
    struct endpoint copy = *polling->connection->endpoint;
    const char **texts[] = {&copy.url.host, &copy.url.authority, &copy.host_header,
                            &copy.subprotocols, &copy.origin};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_strdup(&polling->arena, *texts[i]) : NULL;
    copy.headers = (struct buffer){0};
    copy.sources = NULL;
    copy.source_count = 0;
    buffer_add_text(&copy.headers, buffer_text(&polling->connection->endpoint->headers));
    url_set_query_value(&polling->arena, &copy.url, "transport", transport);
    if (strcmp(transport, "polling") != 0)
        return copy;
    if (polling->is_version_3)
        url_set_query_value(&polling->arena, &copy.url, "b64", "1");
    if (copy.origin)
        buffer_printf(&copy.headers, "Origin: %s\r\n", copy.origin);
    return copy;
}

static void begin(struct connection *connection)
{
    struct polling *polling = connection->link = must_zalloc(1, sizeof *polling);
    polling->connection = connection;
    polling->is_version_3 = *or_empty(url_query_value(&connection->endpoint->url, "EIO")) == '3';
    polling->reading = endpoint_for(polling, "polling");
    polling->writing = endpoint_for(polling, "polling");
    polling->upgrading = endpoint_for(polling, "websocket");
    buffer_add_text(&polling->writing.headers, "Content-Type: text/plain;charset=UTF-8\r\n");
    uv_timer_init(&connection->loop->uv, &polling->timer);
    go_on_soon(polling);
}

static bool send_packet(struct connection *connection, const void *data, size_t size, bool binary)
{
    struct polling *polling = connection->link;
    if (polling->queued.size &&
        polling->queued.size + size > connection->loop->setup.max_unsent_bytes)
        return false;
    payload_add(&polling->queued, polling->is_version_3, data, size, binary);
    go_on_soon(polling);
    return true;
}

static void begin_close(struct connection *connection)
{
    go_on_soon(connection->link);
}

static void pause_reading(struct connection *connection, bool paused)
{
    ((struct polling *)connection->link)->is_paused = paused;
    go_on_soon(connection->link);
}

static void move(struct connection *to)
{
    ((struct polling *)to->link)->connection = to;
}

static void free_polling(uv_handle_t *timer)
{
    struct polling *polling = (struct polling *)timer;
    endpoint_free(&polling->reading);
    endpoint_free(&polling->writing);
    endpoint_free(&polling->upgrading);
    buffer_free(&polling->posted);
    buffer_free(&polling->queued);
    arena_free(&polling->arena);
    free(polling);
}

static void abort_polling(struct connection *connection)
{
    struct polling *polling = connection->link;
    polling->connection = NULL;
    if (polling->get)
        http_abort(polling->get);
    if (polling->post)
        http_abort(polling->post);
    cookies_free(&polling->cookies);
    net_abort(&polling->socket);
    uv_close((uv_handle_t *)&polling->timer, free_polling);
}

const struct transport polling_transport = {
    .scheme = "http://",
    .tls_scheme = "https://",
    .name = "Socket.IO session",
    .only_codec = "socketio",
    .has_close_codes = true,
    .connect = begin,
    .send = send_packet,
    .close = begin_close,
    .pause = pause_reading,
    .move = move,
    .abort = abort_polling,
};
