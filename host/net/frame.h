/* What a reader finds at the start of a stream's bytes. */
#pragma once

#include <stddef.h>

enum frame_kind {
    FRAME_INCOMPLETE, /* more bytes are needed */
    FRAME_SKIPPED,    /* there is nothing to hand on yet, as with a fragment */
    FRAME_TEXT,
    FRAME_BINARY,
    FRAME_PING,
    FRAME_PONG,
    FRAME_CLOSE,
    FRAME_TOO_LARGE, /* `data` is its start */
    FRAME_INVALID,   /* `why` says how */
};

struct frame {
    enum frame_kind kind;
    size_t used; /* of the stream's bytes */
    char *data;
    size_t size;
    const char *why;
};
