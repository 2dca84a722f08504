/* Text files in the encodings that editors save. */
#pragma once

#include "base/buffer.h"

enum encoding { ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG };

/* Detects the encoding from a file's first bytes. `mark_size` gets the byte order mark's size. */
enum encoding encoding_detect(const char *start, size_t size, size_t *mark_size);
/* Converts `text` from Windows-1252 and returns true, if none of its non-ASCII bytes is UTF-8. */
bool encoding_mend(struct buffer *text);
/* Appends UTF-8, and returns the bytes used: all but an unfinished character at the end. */
size_t encoding_convert(enum encoding encoding, const char *data, size_t size, struct buffer *out);
