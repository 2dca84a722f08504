#include "cmd/record/traffic.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

enum { SWITCHING_PROTOCOLS = 101, FIRST_FINAL_STATUS = 200, MESSAGE_LIMIT = 64 << 20 };
/* What on_headers_complete returns to http-parser. */
enum { READ_BODY, NO_BODY, NO_BODY_AND_UPGRADE };

static struct http_message *message_of(struct direction *direction)
{
    return direction->is_from_client ? &direction->entry->request : &direction->entry->response;
}

static int on_begin(http_parser *parser)
{
    struct direction *direction = parser->data;
    struct traffic *traffic = direction->traffic;
    if (direction->is_from_client) {
        direction->entry = archive_add(traffic->archive);
        if (traffic->last)
            traffic->last->next = direction->entry;
        traffic->last = direction->entry;
        if (!traffic->from_server.entry)
            traffic->from_server.entry = direction->entry;
    }
    if (!direction->entry)
        return -1;
    direction->in_header_value = false;
    buffer_truncate(&message_of(direction)->headers, 0);
    return 0;
}

static int on_url(http_parser *parser, const char *text, size_t size)
{
    buffer_add(&((struct direction *)parser->data)->entry->url, text, size);
    return 0;
}

/* A name or a value may come in pieces. Trailers are left out. */
static int add_header_text(http_parser *parser, const char *text, size_t size, bool is_value)
{
    struct direction *direction = parser->data;
    if (parser->flags & F_TRAILING)
        return 0;
    if (direction->in_header_value != is_value)
        buffer_add_char(&message_of(direction)->headers, '\0');
    direction->in_header_value = is_value;
    buffer_add(&message_of(direction)->headers, text, size);
    return 0;
}

static int on_name(http_parser *parser, const char *text, size_t size)
{
    return add_header_text(parser, text, size, false);
}

static int on_value(http_parser *parser, const char *text, size_t size)
{
    return add_header_text(parser, text, size, true);
}

/* The server must see its own name, and must not compress what is to be recorded. */
static void pass_request_head(struct direction *direction, const char *path)
{
    const struct url *server = direction->traffic->server;
    struct archive_entry *entry = direction->entry;
    const char *own_host = or_empty(header_find(&entry->request.headers, "Host"));
    struct arena arena = {0};
    struct buffer passed = {0};
    buffer_printf(&direction->outbox, "%s %s HTTP/1.%u\r\n", entry->method, path,
                  direction->parser.http_minor);
    EACH_HEADER (name, &entry->request.headers) {
        const char *value = header_value(name);
        if (strcasecmp(name, "Accept-Encoding") == 0 ||
            strcasecmp(name, "Sec-WebSocket-Extensions") == 0)
            continue;
        if (strcasecmp(name, "Host") == 0)
            value = server->authority;
        else if (strcasecmp(name, "Origin") == 0 &&
                 strcmp(value, arena_printf(&arena, "http://%s", own_host)) == 0)
            value = arena_printf(&arena, "http%s://%s", server->tls ? "s" : "", server->authority);
        buffer_printf(&direction->outbox, "%s: %s\r\n", name, value);
        buffer_printf(&passed, "%s%c%s%c", name, '\0', value, '\0');
    }
    buffer_add_text(&direction->outbox, "\r\n");
    buffer_free(&entry->request.headers);
    entry->request.headers = passed;
    arena_free(&arena);
}

static int on_head(http_parser *parser)
{
    struct direction *direction = parser->data;
    struct archive_entry *entry = direction->entry;
    const struct url *server = direction->traffic->server;
    if (direction->in_header_value)
        buffer_add_char(&message_of(direction)->headers, '\0');
    if (!direction->is_from_client) {
        entry->status = parser->status_code;
        return entry->status == SWITCHING_PROTOCOLS           ? NO_BODY_AND_UPGRADE
               : strcmp(or_empty(entry->method), "HEAD") == 0 ? NO_BODY
                                                              : READ_BODY;
    }
    struct buffer path = entry->url;
    bool wants_socket =
        strcasecmp(or_empty(header_find(&entry->request.headers, "Upgrade")), "websocket") == 0;
    entry->url = (struct buffer){0};
    entry->method = http_method_str((enum http_method)parser->method);
    buffer_printf(&entry->url, "%s%s://%s%s", wants_socket ? "ws" : "http", server->tls ? "s" : "",
                  server->authority, buffer_text(&path));
    pass_request_head(direction, buffer_text(&path));
    buffer_free(&path);
    return READ_BODY;
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    struct direction *direction = parser->data;
    archive_add_body(direction->traffic->archive, &message_of(direction)->body, data, size);
    if (!direction->is_from_client)
        return 0;
    if (parser->flags & F_CHUNKED)
        buffer_printf(&direction->outbox, "%zx\r\n", size);
    buffer_add(&direction->outbox, data, size);
    buffer_add_text(&direction->outbox, parser->flags & F_CHUNKED ? "\r\n" : "");
    return 0;
}

static int on_complete(http_parser *parser)
{
    struct direction *direction = parser->data;
    struct archive_entry *entry = direction->entry;
    if (direction->is_from_client) {
        buffer_add_text(&direction->outbox, parser->flags & F_CHUNKED ? "0\r\n\r\n" : "");
    } else if (entry->status == SWITCHING_PROTOCOLS || entry->status >= FIRST_FINAL_STATUS) {
        entry->answered = seconds_since_1970();
        entry->is_socket = entry->status == SWITCHING_PROTOCOLS;
        direction->traffic->socket = entry->is_socket ? entry : NULL;
        direction->entry = entry->next;
    }
    return 0;
}

static ssize_t give_unread(uint8_t *into, size_t room, int flags, void *user)
{
    struct direction *direction = user;
    size_t size = direction->unread_size < room ? direction->unread_size : room;
    (void)flags;
    memcpy(into, direction->unread, size);
    direction->unread += size;
    direction->unread_size -= size;
    return size ? (ssize_t)size : -1;
}

static const char *read_frames(struct direction *direction, const char *data, size_t size)
{
    struct wslay_frame_iocb piece;
    ssize_t result = 0;
    direction->unread = data;
    direction->unread_size = size;
    while ((result = wslay_frame_recv(direction->frames, &piece)) >= 0 ||
           (result == WSLAY_ERR_WANT_READ && direction->unread_size)) {
        if (result < 0)
            continue;
        direction->frame_bytes_read += piece.data_length;
        bool ends_frame = direction->frame_bytes_read == piece.payload_length;
        direction->frame_bytes_read = ends_frame ? 0 : direction->frame_bytes_read;
        if (wslay_is_ctrl_frame(piece.opcode))
            continue;
        if (piece.opcode != WSLAY_CONTINUATION_FRAME)
            direction->is_binary = piece.opcode == WSLAY_BINARY_FRAME;
        buffer_add(&direction->message, piece.data, piece.data_length);
        if (direction->message.size > MESSAGE_LIMIT)
            return "a message is larger than the limit of 64 MiB";
        if (ends_frame && piece.fin) {
            archive_add_frame(direction->traffic->archive, direction->traffic->socket,
                              direction->is_from_client, direction->is_binary, &direction->message);
            buffer_truncate(&direction->message, 0);
        }
    }
    return result == WSLAY_ERR_WANT_READ ? NULL : "it is not a WebSocket frame";
}

static const char *read_framed(struct direction *direction, const char *data, size_t size)
{
    const struct traffic *traffic = direction->traffic;
    struct buffer *held = &direction->message;
    struct frame frame = {.used = 1};
    size_t at = 0;
    buffer_add(held, data, size);
    for (; frame.used && at < held->size; at += frame.used) {
        frame = framing_read(traffic->framing, held->data + at, held->size - at, MESSAGE_LIMIT,
                             &direction->searched);
        if (frame.kind == FRAME_TOO_LARGE)
            return "a message is larger than the limit of 64 MiB; is --framing right?";
        if (frame.kind > FRAME_SKIPPED)
            archive_add_bytes(traffic->archive, traffic->socket, direction->is_from_client,
                              frame.data, frame.size);
    }
    if (at)
        buffer_remove(held, 0, at);
    return NULL;
}

const char *traffic_read(struct direction *direction, const char *data, size_t size)
{
    static const http_parser_settings settings = {.on_message_begin = on_begin,
                                                  .on_url = on_url,
                                                  .on_header_field = on_name,
                                                  .on_header_value = on_value,
                                                  .on_headers_complete = on_head,
                                                  .on_body = on_body,
                                                  .on_message_complete = on_complete};
    struct traffic *traffic = direction->traffic;
    if (traffic->socket || !direction->is_from_client)
        buffer_add(&direction->outbox, data, size);
    while (size && !traffic->socket) {
        size_t used = http_parser_execute(&direction->parser, &settings, data, size);
        if (direction->parser.http_errno)
            return http_errno_description((enum http_errno)direction->parser.http_errno);
        data += used;
        size -= used;
    }
    return size ? (traffic->framing ? read_framed : read_frames)(direction, data, size) : NULL;
}

void traffic_start(struct traffic *traffic, struct archive *archive, const struct endpoint *server)
{
    *traffic =
        (struct traffic){archive, &server->url, server->framing,
                         .socket = server->framing ? archive_add_socket(archive, server) : NULL};
    struct direction *both[] = {&traffic->from_client, &traffic->from_server};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        *both[i] = (struct direction){traffic, .is_from_client = !i};
        http_parser_init(&both[i]->parser, i ? HTTP_RESPONSE : HTTP_REQUEST);
        both[i]->parser.data = both[i];
        wslay_frame_context_init(&both[i]->frames,
                                 &(struct wslay_frame_callbacks){.recv_callback = give_unread},
                                 both[i]);
        or_out_of_memory(both[i]->frames);
    }
}

void traffic_free(struct traffic *traffic)
{
    struct direction *both[] = {&traffic->from_client, &traffic->from_server};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        wslay_frame_context_free(both[i]->frames);
        buffer_free(&both[i]->outbox);
        buffer_free(&both[i]->message);
    }
}
