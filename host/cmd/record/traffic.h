/* Parses one connection in both directions, and adds its HTTP calls and messages to the
 * archive. Only request heads are changed on the way through. */
#pragma once

#include "cmd/record/archive.h"
#include "net/url.h"

#include <http_parser.h>
#include <wslay/wslay.h>

struct direction {
    struct traffic *traffic;
    bool is_from_client, has_ended;
    struct buffer outbox; /* what is to be passed on */
    http_parser parser;
    struct archive_entry *entry; /* whose request, or response, is being read */
    bool in_header_value;
    /* Once the connection is a WebSocket. */
    wslay_frame_context_ptr frames;
    const char *unread;
    size_t unread_size;
    uint64_t frame_bytes_read;
    struct buffer message;
    bool is_binary;
    size_t searched; /* see framing_read() */
};

struct traffic {
    struct archive *archive;
    const struct url *server;
    enum framing framing; /* if it is plain TCP */
    struct direction from_client, from_server;
    struct archive_entry *last;   /* request */
    struct archive_entry *socket; /* once the server has agreed to one */
};

void traffic_start(struct traffic *traffic, struct archive *archive, const struct endpoint *server);
/* Returns NULL, or else why the bytes cannot be read and the connection must end. */
const char *traffic_read(struct direction *direction, const char *data, size_t size);
void traffic_free(struct traffic *traffic);
