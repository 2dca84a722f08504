#include "net/websocket_frames.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { FINAL = 0x80, DEFLATED = 0x40, RESERVED = 0x30, OPCODE = 0x0F, MASKED = 0x80 };
enum { SIZE_16 = 126, SIZE_64 = 127, INFLATED_AT_ONCE = 16384, WINDOW_BYTES = 32768 };

static struct frame invalid(const char *why)
{
    return (struct frame){FRAME_INVALID, .why = why};
}

static const char *flaw_in_head(const struct websocket_reader *reader, const unsigned char *head)
{
    unsigned opcode = head[0] & OPCODE;
    bool is_control = opcode >= OP_CLOSE;
    if (head[1] & MASKED)
        return "the frame is masked, which only a client's may be";
    if (opcode > OP_PONG || (opcode > OP_BINARY && !is_control))
        return "the frame has an unknown opcode";
    if (head[0] & RESERVED ||
        (head[0] & DEFLATED && (!reader->may_deflate || is_control || !opcode)))
        return "the frame has a reserved bit set";
    if (is_control)
        return head[0] & FINAL && head[1] < SIZE_16 ? NULL : "a control frame is split or too long";
    if (!opcode != !!reader->opcode)
        return opcode ? "a message begins inside another" : "a fragment belongs to no message";
    return NULL;
}

/* A sender may end a message with a final block, and the next may still refer back to it. */
static void restart_inflater(z_stream *inflater)
{
    unsigned char window[WINDOW_BYTES];
    unsigned size = 0;
    inflateGetDictionary(inflater, window, &size);
    inflateReset(inflater);
    inflateSetDictionary(inflater, window, size);
}

/* Stops soon after `limit`. Returns false if the data is not deflated. */
static bool add_inflated(struct websocket_reader *reader, char *data, size_t size, size_t limit)
{
    if (!reader->inflater) {
        reader->inflater = must_zalloc(1, sizeof(z_stream));
        if (inflateInit2(reader->inflater, -MAX_WBITS) != Z_OK)
            or_out_of_memory(NULL);
    }
    z_stream *inflater = reader->inflater;
    unsigned char piece[INFLATED_AT_ONCE];
    int status = Z_OK;
    inflater->next_in = (unsigned char *)data;
    inflater->avail_in = (unsigned)size;
    do {
        inflater->next_out = piece;
        inflater->avail_out = sizeof piece;
        status = inflate(inflater, Z_SYNC_FLUSH);
        buffer_add(&reader->message, piece, sizeof piece - inflater->avail_out);
    } while (status == Z_OK && !inflater->avail_out && reader->message.size <= limit);
    return status == Z_OK || status == Z_BUF_ERROR || status == Z_STREAM_END;
}

static bool add_fragment(struct websocket_reader *reader, char *data, size_t size, bool is_final,
                         size_t limit)
{
    char tail[] = {0, 0, '\xFF', '\xFF'};
    if (!reader->is_deflated) {
        buffer_add(&reader->message, data, size);
        return true;
    }
    bool ok = add_inflated(reader, data, size, limit);
    if (!ok || !is_final || reader->message.size > limit)
        return ok;
    ok = add_inflated(reader, tail, sizeof tail, limit);
    /* The tail is left unread once a final block has ended the stream. */
    if (ok && reader->inflater->avail_in)
        restart_inflater(reader->inflater);
    return ok;
}

struct frame websocket_read_frame(struct websocket_reader *reader, char *data, size_t size,
                                  size_t limit, struct buffer *joined)
{
    const unsigned char *head = (const unsigned char *)data;
    if (size < 2)
        return (struct frame){0};
    const char *flaw = flaw_in_head(reader, head);
    if (flaw)
        return invalid(flaw);
    size_t start = head[1] < SIZE_16 ? 2 : head[1] == SIZE_16 ? 4 : 10;
    uint64_t length = start == 2 ? head[1] : 0;
    if (size < start)
        return (struct frame){0};
    for (size_t i = 2; i < start; i++)
        length = length << 8 | head[i];
    unsigned opcode = head[0] & OPCODE;
    /* Deflating adds a little to data that does not shrink. */
    bool is_deflated = opcode ? head[0] & DEFLATED : reader->is_deflated;
    if (opcode < OP_CLOSE &&
        length > (is_deflated ? compressBound(limit) : limit - reader->message.size))
        return (struct frame){FRAME_TOO_LARGE, size, data + start, size - start, NULL};
    if (size - start < length)
        return (struct frame){0};

    struct frame frame = {FRAME_SKIPPED, start + length, data + start, length, NULL};
    if (opcode >= OP_CLOSE) {
        frame.kind = opcode == OP_CLOSE ? FRAME_CLOSE : opcode == OP_PING ? FRAME_PING : FRAME_PONG;
        return frame;
    }
    if (!opcode || is_deflated || !(head[0] & FINAL)) {
        reader->is_deflated = is_deflated;
        opcode = reader->opcode = (uint8_t)(opcode ? opcode : reader->opcode);
        if (!add_fragment(reader, frame.data, length, head[0] & FINAL, limit))
            return invalid("the compressed message cannot be inflated");
        if (!(head[0] & FINAL) && reader->message.size <= limit)
            return frame;
        *joined = reader->message;
        reader->message = (struct buffer){0};
        reader->opcode = 0;
        frame.data = joined->data ? joined->data : frame.data;
        frame.size = joined->size;
    }
    frame.kind = frame.size > limit  ? FRAME_TOO_LARGE
                 : opcode == OP_TEXT ? FRAME_TEXT
                                     : FRAME_BINARY;
    return frame;
}

void websocket_reader_free(struct websocket_reader *reader)
{
    if (reader->inflater)
        inflateEnd(reader->inflater);
    free(reader->inflater);
    buffer_free(&reader->message);
    *reader = (struct websocket_reader){0};
}

void websocket_write_frame(struct buffer *out, enum opcode opcode, uint32_t mask, const char *data,
                           size_t size)
{
    size_t size_bytes = size < SIZE_16 ? 0 : size <= UINT16_MAX ? 2 : 8;
    unsigned char *at = (unsigned char *)buffer_extend(out, 2 + size_bytes + sizeof mask + size),
                  key[sizeof mask];
    *at++ = (unsigned char)(FINAL | opcode);
    *at++ = (unsigned char)(MASKED | (!size_bytes ? size : size_bytes == 2 ? SIZE_16 : SIZE_64));
    while (size_bytes--)
        *at++ = (unsigned char)((uint64_t)size >> 8 * size_bytes);
    at = mempcpy(at, memcpy(key, &mask, sizeof key), sizeof key);
    for (size_t i = 0; i < size; i++)
        at[i] = (unsigned char)data[i] ^ key[i % sizeof key];
}
