/* Base64, and the escapes of URLs. Each result is followed by a NUL. */
#pragma once

#include "base/arena.h"

const char *base64_encoded(struct arena *arena, const char *bytes, size_t size);
const char *base64_decoded(struct arena *arena, const char *text, size_t *size);
const char *percent_decoded(struct arena *arena, const char *text, size_t size);
