/* The body of one of Engine.IO's HTTP calls, which holds several packets. */
#pragma once

#include "base/arena.h"
#include "net/frame.h"

/* Reads the first packet, as a WebSocket would carry it. Binary data is put in the arena. */
struct frame payload_read(struct arena *arena, bool is_version_3, char *data, size_t size);
void payload_add(struct buffer *body, bool is_version_3, const char *data, size_t size,
                 bool binary);
