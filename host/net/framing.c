#include "net/framing.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_VARINT = 10, MORE = 0x80 };

static const struct {
    const char *name;
    uint8_t width;
    bool is_big_endian;
} framings[FRAMINGS] = {
    [FRAMING_LINES] = {"lines", 0, false}, [FRAMING_U16BE] = {"u16be", 2, true},
    [FRAMING_U16LE] = {"u16le", 2, false}, [FRAMING_U32BE] = {"u32be", 4, true},
    [FRAMING_U32LE] = {"u32le", 4, false}, [FRAMING_VARINT] = {"varint", 0, false},
};

const char *framing_name(enum framing framing)
{
    return framings[framing].name;
}

bool framing_named(const char *name, enum framing *framing, struct error *error)
{
    for (*framing = FRAMING_LINES; *framing < FRAMINGS; ++*framing)
        if (strcasecmp(name, framings[*framing].name) == 0)
            return true;
    return fail(error, "expected " FRAMING_CHOICES ", not \"%.60s\"", name);
}

size_t framing_largest_message(enum framing framing)
{
    return framings[framing].width == 2 ? UINT16_MAX : UINT32_MAX;
}

static struct frame read_line(char *data, size_t size, size_t limit, size_t *searched)
{
    const char *end = memchr(data + *searched, '\n', size - *searched);
    size_t length = end ? (size_t)(end - data) : size, used = length + 1;
    *searched = end ? 0 : size;
    length -= length && data[length - 1] == '\r';
    enum frame_kind kind = length > limit ? FRAME_TOO_LARGE
                           : !end         ? FRAME_INCOMPLETE
                           : length       ? FRAME_TEXT
                                          : FRAME_SKIPPED;
    return (struct frame){kind, kind == FRAME_INCOMPLETE ? 0 : used, data, length, NULL};
}

/* Returns the size of the prefix, or 0 if it is incomplete. One that overflows gives UINT64_MAX. */
static size_t read_length(enum framing framing, const unsigned char *bytes, size_t size,
                          uint64_t *length)
{
    size_t width = framings[framing].width;
    for (size_t i = 0; i < width && width <= size; i++)
        *length = *length << 8 | bytes[framings[framing].is_big_endian ? i : width - 1 - i];
    for (size_t i = 0; !width && i < size; i++) {
        *length |= i + 1 < LONGEST_VARINT ? (uint64_t)(bytes[i] & ~MORE) << 7 * i : UINT64_MAX;
        if (!(bytes[i] & MORE) || *length == UINT64_MAX)
            return i + 1;
    }
    return width <= size ? width : 0;
}

struct frame framing_read(enum framing framing, char *data, size_t size, size_t limit,
                          size_t *searched)
{
    if (framing == FRAMING_LINES)
        return read_line(data, size, limit, searched);
    uint64_t length = 0;
    size_t prefix = read_length(framing, (const unsigned char *)data, size, &length);
    if (length > limit)
        return (struct frame){FRAME_TOO_LARGE, size, data, size, NULL};
    if (!prefix || size - prefix < length)
        return (struct frame){0};
    return (struct frame){FRAME_BINARY, prefix + length, data + prefix, length, NULL};
}

void framing_write(enum framing framing, struct buffer *out, const char *data, size_t size)
{
    size_t width = framings[framing].width;
    for (size_t i = 0; i < width; i++)
        buffer_add_char(out,
                        (char)(size >> 8 * (framings[framing].is_big_endian ? width - 1 - i : i)));
    for (size_t rest = size, more = framing == FRAMING_VARINT; more; rest >>= 7) {
        more = rest >= MORE ? MORE : 0;
        buffer_add_char(out, (char)((rest % MORE) | more));
    }
    buffer_add(out, data, size);
    if (framing == FRAMING_LINES && (!size || data[size - 1] != '\n'))
        buffer_add_char(out, '\n');
}
