#include "net/escapes.h"

#include "base/memory.h"

#include <curl/curl.h>
#include <libwebsockets.h>
#include <string.h>

enum { SPARE_BYTES = 8 };

const char *base64_encoded(struct arena *arena, const char *bytes, size_t size)
{
    size_t room = size / 3 * 4 + SPARE_BYTES;
    char *text = arena_zalloc(arena, room);
    lws_b64_encode_string(bytes, (int)size, text, (int)room);
    return text;
}

const char *base64_decoded(struct arena *arena, const char *text, size_t *size)
{
    size_t room = strlen(text) + SPARE_BYTES;
    char *bytes = arena_zalloc(arena, room);
    int decoded = lws_b64_decode_string(text, bytes, (int)room);
    *size = decoded > 0 ? (size_t)decoded : 0;
    return bytes;
}

const char *percent_decoded(struct arena *arena, const char *text, size_t size)
{
    char *plain =
        or_out_of_memory(curl_easy_unescape(NULL, arena_copy(arena, text, size), 0, NULL));
    const char *kept = arena_strdup(arena, plain);
    curl_free(plain);
    return kept;
}
