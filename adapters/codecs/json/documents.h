/* JSON in frames, for every codec that reads it. */
#pragma once

#include <detector.h>

/* Gives the wire one message, or each item of a batch if its `batch` setting says where that is. */
void give_document(st_ctx *ctx, st_wire *wire, const st_value *value, const char *data,
                   uint64_t size);
/* Several documents may share a frame, with a line break or a record separator between them. */
void give_json_frame(st_ctx *ctx, st_wire *wire, const st_message *frame);
/* Whether a document looks like a list of messages, and not like one. */
bool is_batch(st_ctx *ctx, const st_value *value);
