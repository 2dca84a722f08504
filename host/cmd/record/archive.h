/* The HAR file that `record` builds. Any thread may add to it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "net/endpoint.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum { ARCHIVE_LIMIT = 200 << 20, BODY_LIMIT = 1 << 20 };

struct http_message {
    struct buffer headers; /* names and values in turn, each with a NUL */
    struct buffer body;
};

/* One request with its response, or one WebSocket. It belongs to its connection's thread. */
struct archive_entry {
    struct archive_entry *next; /* on the same connection */
    double started, answered;   /* seconds since 1970 */
    const char *method;
    unsigned status;
    bool is_socket;
    const char *framing; /* of a TCP connection, or NULL */
    struct buffer url;
    struct http_message request, response;
    struct buffer frames; /* JSON objects with commas between */
    size_t frame_count;
};

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER}. */
struct archive {
    pthread_mutex_t lock;
    struct archive_entry **entries;
    size_t count;
    atomic_size_t bytes;
};

double seconds_since_1970(void);
/* The archive owns the entry, and reads it only once every connection has ended. */
struct archive_entry *archive_add(struct archive *archive);
/* A body past BODY_LIMIT is left out. */
void archive_add_body(struct archive *archive, struct buffer *body, const char *data, size_t size);
void archive_add_frame(struct archive *archive, struct archive_entry *entry, bool sent, bool binary,
                       const struct buffer *data);
/* A connection that is no WebSocket is saved as if it were one. UTF-8 is taken for text. */
struct archive_entry *archive_add_socket(struct archive *archive, const struct endpoint *server);
void archive_add_bytes(struct archive *archive, struct archive_entry *entry, bool sent,
                       const char *data, size_t size);
static inline bool archive_is_full(const struct archive *archive)
{
    return archive->bytes > ARCHIVE_LIMIT;
}
/* Whether a call was one of Socket.IO's polls. */
bool archive_has_polling(const struct archive *archive);
bool archive_write(struct archive *archive, const char *path, struct error *error);
void archive_free(struct archive *archive);

/* Walks a list of headers. */
#define EACH_HEADER(name, headers)                                                                 \
    for (const char *(name) = buffer_text(headers);                                                \
         (name) < buffer_text(headers) + (headers)->size;                                          \
         (name) = strchr(header_value(name), '\0') + 1)
const char *header_value(const char *name);
/* Returns the value of the first header with this name, or NULL. */
const char *header_find(const struct buffer *headers, const char *wanted);
