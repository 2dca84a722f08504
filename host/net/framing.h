/* The ways in which a TCP stream marks where each message ends. */
#pragma once

#include "base/buffer.h"
#include "net/frame.h"

enum framing {
    NO_FRAMING,
    FRAMING_LINES,
    FRAMING_U16BE,
    FRAMING_U16LE,
    FRAMING_U32BE,
    FRAMING_U32LE,
    FRAMING_VARINT,
    FRAMINGS
};

#define FRAMING_CHOICES "lines, u16be, u16le, u32be, u32le or varint"

const char *framing_name(enum framing framing);
bool framing_named(const char *name, enum framing *framing, struct error *error);
size_t framing_largest_message(enum framing framing);
/* `*searched` is how far earlier calls have looked for this line's end. Start it at 0. */
struct frame framing_read(enum framing framing, char *data, size_t size, size_t limit,
                          size_t *searched);
void framing_write(enum framing framing, struct buffer *out, const char *data, size_t size);
