#include "net/polling_payload.h"

#include "base/base64.h"

#include <stdlib.h>
#include <string.h>

enum { SEPARATOR = 0x1E, MESSAGE = 4 };

/* Version 3 counts a packet's length as JavaScript does, in UTF-16 units. */
static size_t units_in(char byte)
{
    return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF0) == 0xF0 ? 2 : 1;
}

static struct frame split_counted(char *data, size_t size)
{
    char *colon = NULL;
    unsigned long units = strtoul(data, &colon, 10);
    if (colon == data || *colon != ':')
        return (struct frame){FRAME_INVALID,
                              .why = "a polled packet does not start with its length"};
    size_t start = (size_t)(colon + 1 - data), end = start;
    for (size_t counted = 0; end < size && (counted += units_in(data[end])) <= units;)
        end++;
    return (struct frame){FRAME_TEXT, end, data + start, end - start, NULL};
}

struct frame payload_read(struct arena *arena, bool is_version_3, char *data, size_t size)
{
    const char *end = is_version_3 ? NULL : memchr(data, SEPARATOR, size);
    size_t length = end ? (size_t)(end - data) : size, skipped = is_version_3 ? 2 : 1;
    struct frame frame = is_version_3
                             ? split_counted(data, size)
                             : (struct frame){FRAME_TEXT, length + !!end, data, length, NULL};
    if (frame.kind != FRAME_TEXT || frame.size < skipped || *frame.data != 'b')
        return frame;
    const char *bytes = base64_decoded(
        arena, arena_copy(arena, frame.data + skipped, frame.size - skipped), &length);
    if (!bytes)
        return (struct frame){FRAME_INVALID, .why = "a polled binary packet is not base64"};
    /* On a WebSocket, version 3 puts the packet's type in front. */
    char *whole = arena_alloc(arena, length + 2);
    *whole = MESSAGE;
    memcpy(whole + 1, bytes, length + 1);
    return (struct frame){FRAME_BINARY, frame.used, whole + !is_version_3, length + is_version_3,
                          NULL};
}

void payload_add(struct buffer *body, bool is_version_3, const char *data, size_t size, bool binary)
{
    struct arena arena = {0};
    size_t skipped = is_version_3 && size, units = 0;
    if (binary) {
        data = arena_printf(&arena, is_version_3 ? "b4%s" : "b%s",
                            base64_encoded(&arena, data + skipped, size - skipped));
        size = strlen(data);
    }
    for (size_t i = 0; is_version_3 && i < size; i++)
        units += units_in(data[i]);
    if (is_version_3)
        buffer_printf(body, "%zu:", units);
    else if (body->size)
        buffer_add_char(body, SEPARATOR);
    buffer_add(body, data, size);
    arena_free(&arena);
}
