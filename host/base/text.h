/* UTF-8, and text that came from outside. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#include <stdint.h>

/* The length of the character at `text`, or 0 if the bytes there are not UTF-8. */
size_t utf8_decode(const char *text, size_t size, uint32_t *code_point);
void utf8_encode(struct buffer *out, uint32_t code_point);
/* How many bytes from the start are UTF-8. */
size_t utf8_valid_prefix(const char *text, size_t size);
/* The longest start of at most `limit` bytes that splits no character. */
size_t utf8_cut(const char *text, size_t size, size_t limit);

/* Whether this is a control character or a direction override. */
bool text_steers_a_terminal(uint32_t point);
/* Appends `text`, with control characters, direction overrides and invalid UTF-8 escaped. */
void text_add_printable(struct buffer *out, const char *text, size_t size);

/* Strips white space from both ends, in place. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);
/* "a, b" as a packed list, for ST_EACH. NULL is an empty list. */
const char *text_split_commas(struct arena *arena, const char *text);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}
