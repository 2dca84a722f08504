/* Base64. Each result is followed by a NUL. */
#pragma once

#include "base/arena.h"

const char *base64_encoded(struct arena *arena, const char *bytes, size_t size);
/* NULL if `text` is not base64. */
const char *base64_decoded(struct arena *arena, const char *text, size_t *size);
