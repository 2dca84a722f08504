#include "cmd/init/har.h"

#include "base/base64.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/init/polled_sessions.h"
#include "signal/timestamp.h"

#include <stdlib.h>

enum { FILE_LIMIT = 256 << 20, BINARY_OPCODE = 2, MOST_FILES = 200 };

/* A Unix time above this is in milliseconds, as Playwright writes it. */
static const double MOST_SECONDS = 1e11;

#define HOW_TO_RECORD                                                                              \
    "To record again, open the Network tab of Chrome or Edge before the game's page loads, play, " \
    "and choose Export HAR; or use swarmtest record"

const char *har_text(const st_value *json, const char *path)
{
    return or_empty(value_text(value_at_path(json, path)));
}

const char *har_header(const struct har_entry *entry, const char *part, const char *name)
{
    const st_value *headers = value_get(value_get(entry->json, part), "headers");
    for (uint64_t i = 0; i < value_size(headers); i++)
        if (strcasecmp(har_text(value_at(headers, i), "name"), name) == 0)
            return har_text(value_at(headers, i), "value");
    return NULL;
}

const char *url_authority(struct arena *arena, const char *url, const char **rest)
{
    const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    *rest = start + strcspn(start, "/?#");
    const char *user = memrchr(start, '@', (size_t)(*rest - start));
    start = user ? user + 1 : start;
    return arena_copy(arena, start, (size_t)(*rest - start));
}

static st_message frame_of(struct arena *arena, const st_value *text, bool is_base64)
{
    size_t size = value_text(text) ? text->size : 0;
    const char *data = or_empty(value_text(text));
    if (is_base64)
        data = or_empty(base64_decoded(arena, data, &size));
    return (st_message){sizeof(st_message), is_base64 ? ST_MESSAGE_BINARY : 0, data, .size = size};
}

static void read_frames(struct har *har, struct har_entry *entry, const st_value *messages)
{
    entry->frames = arena_alloc(&har->arena, value_size(messages) * sizeof *entry->frames);
    for (uint64_t i = 0; i < value_size(messages); i++) {
        const st_value *message = value_at(messages, i);
        int64_t opcode = 1;
        double seconds = entry->end;
        value_int(value_get(message, "opcode"), &opcode);
        value_number(value_get(message, "time"), &seconds);
        if (opcode > BINARY_OPCODE || opcode < 0 || !value_text(value_get(message, "data")))
            continue;
        seconds /= seconds > MOST_SECONDS ? 1000 : 1;
        if (!entry->frame_count &&
            (!entry->seconds || entry->seconds > seconds || entry->seconds < seconds - 3600))
            entry->seconds = entry->end = seconds;
        entry->end = seconds > entry->end ? seconds : entry->end;
        bool sent = strcmp(har_text(message, "type"), "send") == 0;
        entry->sent_count += sent;
        struct har_frame *added = &entry->frames[entry->frame_count++];
        *added = (struct har_frame){
            sent, entry->end,
            frame_of(&har->arena, value_get(message, "data"), opcode == BINARY_OPCODE)};
        added->frame.flags |= sent ? ST_MESSAGE_FROM_CLIENT : 0U;
    }
}

/* Preflights and data: URLs are the browser's own, and no part of a game's protocol. */
static bool is_call(const struct har_entry *entry)
{
    return text_starts_with(entry->url, "http") &&
           strcmp(har_text(entry->json, "request.method"), "OPTIONS") != 0;
}

static void read_entry(struct har *har, const st_value *json)
{
    struct har_entry entry = {json, har_text(json, "request.url"), .file = har->file_count,
                              .status = 200, .player = -1};
    const st_value *messages = value_get(json, "_webSocketMessages");
    int64_t ms = 0;
    timestamp_read(value_get(json, "startedDateTime"), &ms);
    entry.seconds = entry.end = (double)ms / 1000;
    if (value_type(messages) == ST_ARRAY) {
        read_frames(har, &entry, messages);
    } else if (is_call(&entry)) {
        double waited_ms = 0;
        value_int(value_at_path(json, "response.status"), &entry.status);
        value_number(value_get(json, "time"), &waited_ms);
        entry.end += waited_ms > 0 ? waited_ms / 1000 : 0;
        entry.request_body =
            frame_of(&har->arena, value_at_path(json, "request.postData.text"), false);
        entry.response_body =
            frame_of(&har->arena, value_at_path(json, "response.content.text"),
                     strcmp(har_text(json, "response.content.encoding"), "base64") == 0);
    }
    bool is_secure = text_starts_with(entry.url, "wss") || text_starts_with(entry.url, "https");
    const char *rest = NULL, *authority = url_authority(&har->arena, entry.url, &rest);
    entry.origin = st_list_has("tcp://\0tls://\0udp://\0enet:/\0",
                               arena_printf(&har->arena, "%.6s", entry.url))
                       ? arena_copy(&har->arena, entry.url, (size_t)(rest - entry.url))
                       : arena_printf(&har->arena, "%s%s://%s", entry.frames ? "ws" : "http",
                                      is_secure ? "s" : "", authority);
    if (entry.frame_count || entry.response_body.data)
        APPEND(har->entries, har->count) = entry;
}

static const char *why_no_frames(const st_value *entries)
{
    for (uint64_t i = 0; i < value_size(entries); i++) {
        const char *url = har_text(value_at(entries, i), "request.url");
        if (text_starts_with(url, "ws"))
            return "its WebSocket was saved without them";
    }
    return "no WebSocket was opened while it was recorded";
}

static bool read_file(struct har *har, const char *path, struct error *error)
{
    if (har->file_count == MOST_FILES)
        return fail(error, "%s: more than the limit of %d recordings were given", path, MOST_FILES);
    const st_value *json = json_read_file(&har->arena, path, FILE_LIMIT, error);
    const st_value *entries = value_at_path(json, "log.entries");
    if (!json) {
        struct error cause = *error;
        return file_exists(path) &&
               fail(error, "%.600s. It is no HAR file, or was cut short. " HOW_TO_RECORD,
                    cause.text);
    }
    if (value_type(entries) != ST_ARRAY)
        return fail(error, "%s: it is no HAR file: it has no log.entries. " HOW_TO_RECORD, path);
    uint32_t first = har->count, frames = 0;
    for (uint64_t i = 0; i < entries->size; i++)
        read_entry(har, value_at(entries, i));
    har_add_polled_sessions(har, first);
    for (uint32_t i = first; i < har->count; i++)
        frames += har->entries[i].frame_count;
    har->file_count++;
    return frames || fail(error, "%s: it has no WebSocket messages: %s. " HOW_TO_RECORD, path,
                          why_no_frames(entries));
}

bool har_read(struct har *har, const char *path, struct error *error)
{
    if (!folder_exists(path))
        return read_file(har, path, error);
    uint32_t before = har->file_count;
    ST_EACH (name, folder_list(&har->arena, path, ".har"))
        if (!read_file(har, path_join(&har->arena, path, name), error))
            return false;
    return har->file_count > before || fail(error, "%s: this folder has no .har file", path);
}

void har_free(struct har *har)
{
    for (uint32_t i = 0; i < har->count; i++)
        map_free(&har->entries[i].tokens);
    free(har->entries);
    arena_free(&har->arena);
}
