#include "cmd/record/archive.h"

#include "base/base64.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "net/url.h"
#include "value/json_write.h"

#include <stdlib.h>
#include <time.h>

enum { ENTRY_BYTES = 2048, TEXT_OPCODE = 1, BINARY_OPCODE = 2 };

double seconds_since_1970(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec +
           (double)(now.tv_nsec / 1000) / 1e6; /* NOLINT(bugprone-integer-division) */
}

const char *header_value(const char *name)
{
    return strchr(name, '\0') + 1;
}

const char *header_find(const struct buffer *headers, const char *wanted)
{
    EACH_HEADER (name, headers)
        if (strcasecmp(name, wanted) == 0)
            return header_value(name);
    return NULL;
}

struct archive_entry *archive_add(struct archive *archive)
{
    struct archive_entry *entry = must_zalloc(1, sizeof *entry);
    pthread_mutex_lock(&archive->lock);
    entry->started = seconds_since_1970();
    APPEND(archive->entries, archive->count) = entry;
    pthread_mutex_unlock(&archive->lock);
    archive->bytes += ENTRY_BYTES;
    return entry;
}

void archive_add_body(struct archive *archive, struct buffer *body, const char *data, size_t size)
{
    if (body->size > BODY_LIMIT)
        return;
    buffer_add(body, data, size);
    archive->bytes += size + size / 2;
}

static void write_bytes(struct json_writer *writer, const char *key, const struct buffer *data,
                        bool as_base64)
{
    struct arena arena = {0};
    if (as_base64)
        json_text(writer, key, base64_encoded(&arena, buffer_text(data), data->size));
    else
        json_text_sized(writer, key, buffer_text(data), data->size);
    arena_free(&arena);
}

void archive_add_frame(struct archive *archive, struct archive_entry *entry, bool sent, bool binary,
                       const struct buffer *data)
{
    struct json_writer writer = {.out = &entry->frames};
    size_t before = entry->frames.size;
    buffer_add_text(&entry->frames, entry->frame_count++ ? ",\n" : "\n");
    json_begin_object(&writer, NULL);
    json_text(&writer, "type", sent ? "send" : "receive");
    json_number(&writer, "time", seconds_since_1970());
    json_int(&writer, "opcode", binary ? BINARY_OPCODE : TEXT_OPCODE);
    write_bytes(&writer, "data", data, binary);
    json_end_object(&writer);
    archive->bytes += entry->frames.size - before;
}

struct archive_entry *archive_add_socket(struct archive *archive, const struct endpoint *server)
{
    struct archive_entry *entry = archive_add(archive);
    entry->method = "GET";
    entry->is_socket = true;
    entry->framing = framing_name(server->framing);
    buffer_printf(&entry->url, "%s%s%s", url_scheme(&server->url), server->url.authority,
                  server->url.path);
    return entry;
}

void archive_add_bytes(struct archive *archive, struct archive_entry *entry, bool sent,
                       const char *data, size_t size)
{
    archive_add_frame(archive, entry, sent, utf8_valid_prefix(data, size) < size,
                      &(struct buffer){(char *)data, size, 0});
}

/* The members that a request and a response both have. With no `body_key`, there is no body. */
static void write_message(struct json_writer *writer, const struct http_message *message,
                          const char *body_key)
{
    const struct buffer *body = &message->body;
    json_text(writer, "httpVersion", "HTTP/1.1");
    json_begin_array(writer, "headers");
    EACH_HEADER (name, &message->headers) {
        json_begin_object(writer, NULL);
        json_text(writer, "name", name);
        json_text(writer, "value", header_value(name));
        json_end_object(writer);
    }
    json_end_array(writer);
    json_verbatim(writer, "cookies", "[]");
    json_int(writer, "headersSize", -1);
    json_int(writer, "bodySize", body->size > BODY_LIMIT ? -1 : (int64_t)body->size);
    if (!body_key)
        return;
    json_begin_object(writer, body_key);
    json_count(writer, "size", body->size);
    json_text(writer, "mimeType", or_empty(header_find(&message->headers, "Content-Type")));
    bool is_text = utf8_valid_prefix(buffer_text(body), body->size) == body->size;
    if (body->size <= BODY_LIMIT)
        write_bytes(writer, "text", body, !is_text);
    if (body->size <= BODY_LIMIT && !is_text)
        json_text(writer, "encoding", "base64");
    json_end_object(writer);
}

static void write_times(struct json_writer *writer, const struct archive_entry *entry)
{
    char second[32], stamp[48];
    time_t whole = (time_t)entry->started;
    strftime(second, sizeof second, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole, &(struct tm){0}));
    snprintf(stamp, sizeof stamp, "%s.%03dZ", second,
             (int)((entry->started - (double)whole) * 1000));
    double waited_ms = entry->answered ? (entry->answered - entry->started) * 1000 : 0;
    json_text(writer, "startedDateTime", stamp);
    json_number(writer, "time", waited_ms);
    json_begin_object(writer, "timings");
    json_int(writer, "send", 0);
    json_number(writer, "wait", waited_ms);
    json_int(writer, "receive", 0);
    json_end_object(writer);
}

static void write_entry(struct json_writer *writer, struct archive_entry *entry)
{
    json_begin_object(writer, NULL);
    write_times(writer, entry);
    json_verbatim(writer, "cache", "{}");
    json_begin_object(writer, "request");
    json_text(writer, "method", entry->method);
    json_text(writer, "url", buffer_text(&entry->url));
    json_verbatim(writer, "queryString", "[]");
    write_message(writer, &entry->request, entry->request.body.size ? "postData" : NULL);
    json_end_object(writer);
    json_begin_object(writer, "response");
    json_int(writer, "status", entry->status);
    json_text(writer, "statusText", "");
    json_text(writer, "redirectURL", or_empty(header_find(&entry->response.headers, "Location")));
    write_message(writer, &entry->response, "content");
    json_end_object(writer);
    if (entry->framing)
        json_text(writer, "_framing", entry->framing);
    if (entry->is_socket) {
        json_text(writer, "_resourceType", "websocket");
        json_begin_array(writer, "_webSocketMessages");
        buffer_add(writer->out, buffer_text(&entry->frames), entry->frames.size);
        json_end_array(writer);
    }
    json_end_object(writer);
}

bool archive_has_polling(const struct archive *archive)
{
    for (size_t i = 0; i < archive->count; i++)
        if (strstr(buffer_text(&archive->entries[i]->url), "transport=polling"))
            return true;
    return false;
}

bool archive_write(struct archive *archive, const char *path, struct error *error)
{
    struct buffer out = {0};
    struct json_writer writer = {.out = &out, .indented_depth = 3};
    json_begin_object(&writer, NULL);
    json_begin_object(&writer, "log");
    json_text(&writer, "version", "1.2");
    json_verbatim(&writer, "creator",
                  "{\"name\":\"swarmtest\",\"version\":\"" SWARMTEST_VERSION "\"}");
    json_begin_array(&writer, "entries");
    for (size_t i = 0; i < archive->count; i++)
        if (archive->entries[i]->method)
            write_entry(&writer, archive->entries[i]);
    json_end_array(&writer);
    json_end_object(&writer);
    json_end_object(&writer);
    buffer_add_char(&out, '\n');
    bool ok = file_replace(path, out.data, out.size, error);
    buffer_free(&out);
    return ok;
}

void archive_free(struct archive *archive)
{
    for (size_t i = 0; i < archive->count; i++) {
        struct archive_entry *entry = archive->entries[i];
        struct buffer *all[] = {
            &entry->url,          &entry->request.headers, &entry->response.headers,
            &entry->request.body, &entry->response.body,   &entry->frames};
        for (size_t j = 0; j < COUNT_OF(all); j++)
            buffer_free(all[j]);
        free(entry);
    }
    free((void *)archive->entries);
}
