/* The HTTP request that opens a WebSocket, and its response. */
#include "base/base64.h"
#include "base/text.h"
#include "net/private.h"

#include <detector.h>
#include <stdlib.h>
#include <sys/random.h>

enum { SWITCHING_PROTOCOLS = 101, RESPONSE_LIMIT = 32768, SHA1_BYTES = 20 };

uint32_t websocket_random(struct net_loop *loop)
{
    if (!loop->masks_left) {
        (void)!getrandom(loop->masks, sizeof loop->masks, 0);
        loop->masks_left = sizeof loop->masks / sizeof *loop->masks;
    }
    return loop->masks[--loop->masks_left];
}

static const char *key_of(struct arena *arena, const struct connection *connection)
{
    uint64_t nonce[] = {connection->handshake_key, ~connection->handshake_key};
    return base64_encoded(arena, (const char *)nonce, sizeof nonce);
}

static void add_header(struct buffer *out, const char *name, const char *value)
{
    if (value)
        buffer_printf(out, "%s: %s\r\n", name, value);
}

void websocket_send_handshake(struct connection *connection)
{
    const struct endpoint *to = connection->endpoint;
    struct arena arena = {0};
    struct buffer *out = stream_begin_send(connection, 0);
    connection->handshake_key = (uint64_t)websocket_random(connection->loop) << 32;
    connection->handshake_key |= websocket_random(connection->loop);
    buffer_printf(out, "GET %s HTTP/1.1\r\n", to->url.path);
    add_header(out, "Host", to->host_header ? to->host_header : to->url.authority);
    add_header(out, "Origin", to->origin);
    add_header(out, "Upgrade", "websocket");
    add_header(out, "Connection", "Upgrade");
    add_header(out, "Sec-WebSocket-Key", key_of(&arena, connection));
    add_header(out, "Sec-WebSocket-Version", "13");
    add_header(out, "Sec-WebSocket-Protocol", to->subprotocols);
    add_header(out, "Sec-WebSocket-Extensions",
               to->offers_deflate ? "permessage-deflate; client_max_window_bits" : NULL);
    add_header(out, "User-Agent", endpoint_has_header(to, "User-Agent") ? NULL : USER_AGENT);
    buffer_printf(out, "%s\r\n", buffer_text(&to->headers));
    stream_send(connection);
    arena_free(&arena);
}

/* Returns "" if the response has no such header. */
static const char *header_in(struct arena *arena, const char *response, const char *name)
{
    const char *value = strcasestr(response, arena_printf(arena, "\n%s:", name));
    value = value ? strchr(value, ':') + 1 : "";
    return text_trim(arena_copy(arena, value, strcspn(value, "\r\n")));
}

static bool was_offered(struct arena *arena, const char *offers, const char *chosen)
{
    ST_EACH (offer, text_split_commas(arena, offers))
        if (strcmp(offer, chosen) == 0)
            return true;
    return !*chosen;
}

static const char *flaw_in_response(struct arena *arena, struct connection *connection,
                                    const char *response)
{
    const char *proof = arena_printf(arena, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11",
                                     key_of(arena, connection)),
               *extension = header_in(arena, response, "Sec-WebSocket-Extensions");
    unsigned char digest[SHA1_BYTES];
    lws_SHA1((const unsigned char *)proof, strlen(proof), digest);
    connection->websocket.may_deflate = *extension;
    if (strcasecmp(header_in(arena, response, "Upgrade"), "websocket") != 0)
        return "the response does not upgrade to a WebSocket";
    if (strcmp(header_in(arena, response, "Sec-WebSocket-Accept"),
               base64_encoded(arena, (const char *)digest, sizeof digest)) != 0)
        return "the response's Sec-WebSocket-Accept is wrong";
    if (*extension && (!connection->endpoint->offers_deflate || strchr(extension, ',') ||
                       !text_starts_with(extension, "permessage-deflate")))
        return "the server chose an extension that was not offered";
    if (!was_offered(arena, connection->endpoint->subprotocols,
                     header_in(arena, response, "Sec-WebSocket-Protocol")))
        return "the server chose a subprotocol that was not offered";
    return NULL;
}

size_t websocket_read_handshake(struct connection *connection, const char *data, size_t size,
                                struct ending *refusal, struct error *why)
{
    const char *end = memmem(data, size, "\r\n\r\n", 4), *flaw = NULL;
    size_t used = end ? (size_t)(end + 4 - data) : 0, compared = strlen("HTTP/");
    if (memcmp(data, "HTTP/", size < compared ? size : compared) != 0)
        flaw = "the server does not speak HTTP (for plain TCP, use tcp://)";
    else if (!end && size > RESPONSE_LIMIT)
        flaw = "the response's headers are larger than the limit of 32 KiB";
    else if (!end)
        return 0;
    struct arena arena = {0};
    const char *response = arena_copy(&arena, data, used);
    long status = strtol(response + strcspn(response, " "), NULL, 10);
    if (!flaw && status >= 200 && status <= 599) {
        error_set(why, "the server answered the upgrade with HTTP %ld%s", status,
                  status / 100 == 3 ? ", and redirects are not followed" : "");
        *refusal = (struct ending){ENDED_REJECTED, (uint16_t)status, why->text};
    } else if (flaw || status != SWITCHING_PROTOCOLS ||
               (flaw = flaw_in_response(&arena, connection, response))) {
        error_set(why, "the handshake failed: %s", flaw ? flaw : "its status is not 101");
        *refusal = (struct ending){ENDED_FAILED, 0, why->text};
    }
    arena_free(&arena);
    return used;
}
