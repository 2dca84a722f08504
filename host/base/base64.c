#include "base/base64.h"

#include <openssl/evp.h>
#include <string.h>

const char *base64_encoded(struct arena *arena, const char *bytes, size_t size)
{
    unsigned char *text = arena_alloc(arena, (size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, (const unsigned char *)bytes, (int)size);
    return (const char *)text;
}

const char *base64_decoded(struct arena *arena, const char *text, size_t *size)
{
    size_t length = strlen(text);
    unsigned char *bytes = arena_zalloc(arena, length + 1);
    int decoded = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);
    /* The library counts the padding as bytes. */
    *size =
        decoded > 0 ? (size_t)decoded - (text[length - 1] == '=') - (text[length - 2] == '=') : 0;
    return decoded < 0 ? NULL : (const char *)bytes;
}
