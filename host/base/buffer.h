/* Bytes that grow, always followed by a NUL. A zeroed buffer is empty. */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

/* Adds `size` bytes for the caller to fill. */
char *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char letter);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_remove(struct buffer *buffer, size_t offset, size_t size);
/* Returns the buffer's text, or "" if it is empty. */
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);
