/* Reads JSON documents from frames. Shared by several codecs. */
#pragma once

#include <detector.h>

/* Gives the wire one message, or each message of a batch if the `batch` setting locates one. */
void give_document(st_ctx *ctx, st_wire *wire, const st_value *value, const char *data,
                   uint64_t size);
/* Several documents may share a frame, with a line break or a record separator between them. */
void give_json_frame(st_ctx *ctx, st_wire *wire, const st_message *frame);
/* Whether a document looks like a list of messages rather than a single message. */
bool is_batch(st_ctx *ctx, const st_value *value);
