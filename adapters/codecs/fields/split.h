/* Splits a line of text into fields, and joins them. Shared by several codecs. */
#pragma once

#include "../text.h"

const st_value *split_fields(st_ctx *ctx, struct span line, const char *separator);
/* Gives the wire a packet's fields as one line, joined by its `separator`. */
void give_fields(st_ctx *ctx, st_wire *wire, const st_packet *packet);
