/* A client's side of WebSocket frames (RFC 6455), with permessage-deflate (RFC 7692). */
#pragma once

#include "base/buffer.h"
#include "net/frame.h"

#include <stdint.h>

enum opcode { OP_CONTINUATION, OP_TEXT, OP_BINARY, OP_CLOSE = 8, OP_PING, OP_PONG };

/* Starts zeroed. */
struct websocket_reader {
    struct buffer message; /* the fragments so far, inflated */
    struct z_stream_s *inflater;
    uint8_t opcode; /* of the unfinished message, or 0 */
    bool may_deflate, is_deflated;
};

/* A message that was joined or inflated is moved to `joined`, which the caller frees. */
struct frame websocket_read_frame(struct websocket_reader *reader, char *data, size_t size,
                                  size_t limit, struct buffer *joined);
void websocket_reader_free(struct websocket_reader *reader);
void websocket_write_frame(struct buffer *out, enum opcode opcode, uint32_t mask, const char *data,
                           size_t size);
