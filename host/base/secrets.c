#include "base/secrets.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_SIZE = 8,
    DEEPEST_NESTING = 3,
    NESTED_SPELLINGS = 2, /* the first in the table */
    FILTER_BITS = 18,
    SHORTEST_PREFIX_MATCH = 16,
    LONGEST_SECRET = 64 * 1024,
    MOST_BYTES = 256 * 1024 * 1024
};

struct secret {
    const char *text;
    size_t size;
    int64_t next_with_head; /* an index, or -1 */
};

struct secrets {
    pthread_mutex_t lock;
    struct arena arena;
    struct secret *all;
    size_t count, bytes;
    struct map by_text, by_head;
    unsigned short_sizes; /* bit N: some secret is N bytes long */
    /* Bit filters that reject most positions quickly: by 8-byte head, and by first two bytes. */
    uint8_t heads[1 << FILTER_BITS >> 3], starts[1 << 16 >> 3];
};

struct secrets *secrets_new(void)
{
    struct secrets *secrets = must_zalloc(1, sizeof *secrets);
    pthread_mutex_init(&secrets->lock, NULL);
    return secrets;
}

void secrets_free(struct secrets *secrets)
{
    if (!secrets)
        return;
    pthread_mutex_destroy(&secrets->lock);
    arena_free(&secrets->arena);
    map_free(&secrets->by_text);
    map_free(&secrets->by_head);
    free(secrets->all);
    free(secrets);
}

static size_t head_place(const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    return word * 0x9e3779b97f4a7c15U >> (64 - FILTER_BITS);
}

static size_t start_place(const char *text, size_t size)
{
    return (size_t)(unsigned char)text[0] << 8 | (size > 1 ? (unsigned char)text[1] : 0);
}

static void filter_add(uint8_t *filter, size_t place)
{
    filter[place >> 3] |= (uint8_t)(1 << (place & 7));
}

static bool filter_has(const uint8_t *filter, size_t place)
{
    return filter[place >> 3] >> (place & 7) & 1;
}

static void add_spelling(struct secrets *secrets, const char *text, size_t size)
{
    uint64_t hash = hash_bytes(0, text, size);
    if (!size || secrets->bytes > MOST_BYTES || map_find(&secrets->by_text, hash))
        return;
    int64_t index = (int64_t)secrets->count, next = -1;
    map_put(&secrets->by_text, hash, index);
    if (size < HEAD_SIZE) {
        secrets->short_sizes |= 1U << size;
        filter_add(secrets->starts, start_place(text, size));
    } else {
        filter_add(secrets->heads, head_place(text));
        uint64_t head = hash_bytes(0, text, HEAD_SIZE);
        const int64_t *first = map_find(&secrets->by_head, head);
        next = first ? *first : -1;
        map_put(&secrets->by_head, head, index);
    }
    secrets->bytes += size + sizeof(struct secret);
    APPEND(secrets->all, secrets->count) =
        (struct secret){arena_copy(&secrets->arena, text, size), size, next};
}

/* A server may send a secret back with JSON or URL escapes in it, and libraries differ in which. */
static const struct spelling {
    const char *backslashed, *coded;
    enum { AS_IS, UNICODE, PERCENT } ascii, others;
} spellings[] = {
    {"\"\\", "", AS_IS, AS_IS},
    {"\"\\/", "", AS_IS, AS_IS},
    {"\"\\", "", AS_IS, UNICODE},
    {"\"\\/", "", AS_IS, UNICODE},
    {"\"\\", "<>&", UNICODE, AS_IS},
    {"'\\", "", AS_IS, AS_IS},
    {"", " \"#$%&+,/:;<=>?@[\\]^`{|}", PERCENT, PERCENT},
    {"", " !\"#$%&'()*+,/:;<=>?@[\\]^`{|}", PERCENT, PERCENT},
};

static void escape(struct buffer *escaped, const char *text, size_t size,
                   const struct spelling *spelling)
{
    for (size_t at = 0, length = 0; at < size; at += length) {
        uint32_t point = 0;
        length = utf8_decode(text + at, size - at, &point);
        length += !length;
        int code = point >= 0x80                                ? (int)spelling->others
                   : point && strchr(spelling->coded, text[at]) ? (int)spelling->ascii
                                                                : AS_IS;
        if (point && strchr(spelling->backslashed, text[at]))
            buffer_add_char(escaped, '\\');
        if (code == AS_IS)
            buffer_add(escaped, text + at, length);
        else if (code == UNICODE && point > 0xFFFF)
            buffer_printf(escaped, "\\u%04x\\u%04x", 0xD7C0 + (point >> 10),
                          0xDC00 + (point & 0x3FF));
        else if (code == UNICODE)
            buffer_printf(escaped, "\\u%04x", point);
        for (size_t i = 0; code == PERCENT && i < length; i++)
            buffer_printf(escaped, "%%%02X", (unsigned char)text[at + i]);
    }
}

/* JSON may be put in a JSON string, and that in another, each time with more escapes. */
static void add_nested(struct secrets *secrets, const char *text, size_t size, int depth)
{
    add_spelling(secrets, text, size);
    for (size_t i = 0;
         depth < DEEPEST_NESTING && i < (depth ? NESTED_SPELLINGS : COUNT_OF(spellings)); i++) {
        struct buffer escaped = {0};
        escape(&escaped, text, size, &spellings[i]);
        if (escaped.size != size)
            add_nested(secrets, escaped.data, escaped.size, depth + 1);
        buffer_free(&escaped);
    }
}

void secrets_add(struct secrets *secrets, const char *text, size_t size)
{
    pthread_mutex_lock(&secrets->lock);
    add_nested(secrets, text, size < LONGEST_SECRET ? size : LONGEST_SECRET, 0);
    pthread_mutex_unlock(&secrets->lock);
}

void secrets_add_spelling(struct secrets *secrets, const char *text, size_t size)
{
    pthread_mutex_lock(&secrets->lock);
    add_spelling(secrets, text, size);
    pthread_mutex_unlock(&secrets->lock);
}

void secrets_since(struct secrets *secrets, size_t *next,
                   void (*each)(void *user, const char *text, size_t size), void *user)
{
    pthread_mutex_lock(&secrets->lock);
    for (; *next < secrets->count; ++*next)
        each(user, secrets->all[*next].text, secrets->all[*next].size);
    pthread_mutex_unlock(&secrets->lock);
}

bool secrets_name_suggests_one(const char *name)
{
    static const char *const parts[] = {"pass",       "pwd",  "token",  "secret",   "apikey",
                                        "_key",       "-key", "auth",   "cookie",   "session",
                                        "credential", "jwt",  "ticket", "signature"};
    const size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (length >= strlen(parts[i]) && strcasestr(name, parts[i]) &&
            !strcasestr(name, "author_") && strcasecmp(name, "author") != 0)
            return true;
    return strcasecmp(name, "key") == 0 || strcasecmp(name, "pin") == 0 ||
           strcasecmp(name, "pw") == 0;
}

static size_t long_match(const struct secrets *secrets, const char *data, size_t size)
{
    const int64_t *first = size >= HEAD_SIZE && filter_has(secrets->heads, head_place(data))
                               ? map_find(&secrets->by_head, hash_bytes(0, data, HEAD_SIZE))
                               : NULL;
    size_t longest = 0;
    for (int64_t i = first ? *first : -1; i >= 0; i = secrets->all[i].next_with_head) {
        size_t most = secrets->all[i].size < size ? secrets->all[i].size : size, length = 0;
        while (length < most && secrets->all[i].text[length] == data[length])
            length++;
        if (length > longest && (length == most || length >= SHORTEST_PREFIX_MATCH))
            longest = length;
    }
    return longest;
}

static size_t word_match(const struct secrets *secrets, const char *data, size_t size)
{
    for (size_t length = HEAD_SIZE - 1; length > 0; length--)
        if (secrets->short_sizes >> length & 1 && length <= size &&
            (length == size || !isalnum((unsigned char)data[length])) &&
            map_find(&secrets->by_text, hash_bytes(0, data, length)))
            return length;
    return 0;
}

/* Writes stars and a few hash letters, which tell two secrets apart but reveal neither. A number
 * gets nines and digits instead, so that the JSON around it stays valid. */
static void write_mask(char *data, size_t size)
{
    uint64_t hash = hash_bytes(0, data, size);
    size_t digits = 0;
    while (digits < size && isdigit((unsigned char)data[digits]))
        digits++;
    unsigned letters = digits == size ? 10 : 26;
    memset(data, digits == size ? '9' : '*', size);
    for (size_t i = 1; i <= 4 && i <= size / 3; i++, hash /= letters)
        data[size - i] = (char)((digits == size ? '0' : 'a') + hash % letters);
}

static void mask(struct secrets *secrets, char *data, size_t size, bool short_ones_too)
{
    pthread_mutex_lock(&secrets->lock);
    for (size_t at = 0; secrets->count && at < size;) {
        size_t length = long_match(secrets, data + at, size - at);
        if (!length && short_ones_too && secrets->short_sizes &&
            (secrets->short_sizes & 2 ||
             filter_has(secrets->starts, start_place(data + at, size - at))) &&
            (at == 0 || !isalnum((unsigned char)data[at - 1]) || (at > 1 && data[at - 2] == '\\')))
            length = word_match(secrets, data + at, size - at);
        if (length)
            write_mask(data + at, length);
        at += length ? length : 1;
    }
    pthread_mutex_unlock(&secrets->lock);
}

void secrets_mask(struct secrets *secrets, char *data, size_t size)
{
    mask(secrets, data, size, true);
}

bool secrets_include_a_short_one(struct secrets *secrets)
{
    pthread_mutex_lock(&secrets->lock);
    bool any = secrets->short_sizes != 0;
    pthread_mutex_unlock(&secrets->lock);
    return any;
}

/* Returns the end of the run of bytes from `at` that are in `set`. */
static size_t end_of_run(const char *data, size_t size, size_t at, const char *set)
{
    while (at < size && data[at] && strchr(set, data[at]))
        at++;
    return at;
}

void secrets_mask_json(struct secrets *secrets, char *data, size_t size)
{
    bool has_strings = memchr(data, '"', size) != NULL;
    mask(secrets, data, size, !has_strings);
    if (!has_strings || !secrets_include_a_short_one(secrets))
        return;
    for (size_t at = 0; at < size; at++) {
        if (data[at] != '"')
            continue;
        size_t start = ++at;
        while (at < size && data[at] != '"')
            at += data[at] == '\\' && at + 1 < size ? 2 : 1;
        size_t colon = end_of_run(data, size, at + 1, " ");
        if (colon >= size || data[colon] != ':') {
            mask(secrets, data + start, at - start, true);
            continue;
        }
        size_t digits = end_of_run(data, size, colon, ": ");
        if (digits >= size || !isdigit((unsigned char)data[digits]))
            continue;
        char key[64] = {0};
        memcpy(key, data + start, at - start < sizeof key ? at - start : sizeof key - 1);
        if (secrets_name_suggests_one(key))
            mask(secrets, data + colon, end_of_run(data, size, colon, ": 0123456789") - colon,
                 true);
    }
}

void secrets_add_if_long(struct secrets *secrets, const char *text, size_t size)
{
    if (size >= SHORTEST_SECRET)
        secrets_add(secrets, text, size);
}

static void add_one(void *into, const char *text, size_t size)
{
    secrets_add_spelling(into, text, size);
}

void secrets_add_all(struct secrets *into, struct secrets *from)
{
    secrets_since(from, &(size_t){0}, add_one, into);
}
