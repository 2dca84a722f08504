/* Socket.IO 2, 3 and 4, over Engine.IO 3 and 4. Setting: version. */
#pragma once

#include "../text.h"

enum { CONNECT, DISCONNECT, EVENT, ACK, REFUSAL, BINARY_EVENT, BINARY_ACK };
enum { MOST_ATTACHMENTS = 256 };

/* Socket.IO 2 runs on Engine.IO 3. */
static inline bool is_version_2(const st_wire *wire)
{
    return strcmp(st_setting(wire, "version", "4"), "2") == 0;
}

/* Copies `value`, replacing each part for which `swap` returns a replacement. */
const st_value *swap_within(st_ctx *ctx, const st_value *value,
                            const st_value *(*swap)(st_ctx *ctx, const st_value *part, void *user),
                            void *user);
void socketio_decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count);
void socketio_encode(st_ctx *ctx, st_wire *wire, const st_packet *packet);
