#include "base/wire.h"

#include <string.h>

void wire_number(struct buffer *out, uint64_t number)
{
    char bytes[10];
    buffer_add(out, bytes, (size_t)(wire_store_number(bytes, number) - bytes));
}

/* The size counts the NUL, which leaves 0 to stand for NULL. */
void wire_bytes(struct buffer *out, const void *data, size_t size)
{
    wire_number(out, size + 1);
    buffer_add(out, data, size);
    buffer_add_char(out, '\0');
}

void wire_text(struct buffer *out, const char *text)
{
    if (text)
        wire_bytes(out, text, strlen(text));
    else
        wire_number(out, 0);
}

struct wire wire_of(const char *data, size_t size)
{
    return (struct wire){.at = data, .end = size ? data + size : data};
}

uint64_t wire_take_number(struct wire *wire, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0; wire_has_more(wire) && shift < 64 && number <= most; shift += 7) {
        number |= (uint64_t)(*wire->at & 0x7F) << shift;
        if (!(*wire->at++ & 0x80) && number <= most)
            return number;
    }
    wire->is_broken = true;
    return 0;
}

const char *wire_take_sized(struct wire *wire, size_t size)
{
    wire->is_broken |= size >= wire_left(wire) || wire->at[size];
    if (wire->is_broken)
        return "";
    wire->at += size + 1;
    return wire->at - size - 1;
}

const char *wire_take_bytes(struct wire *wire, size_t *size)
{
    size_t claimed = wire_take_number(wire, SIZE_MAX) - 1;
    const char *data = wire_take_sized(wire, claimed);
    *size = wire->is_broken ? 0 : claimed;
    return data;
}

const char *wire_take_text(struct wire *wire)
{
    return wire_take_bytes(wire, &(size_t){0});
}

const char *wire_take_text_or_null(struct wire *wire)
{
    size_t size_with_nul = wire_take_number(wire, SIZE_MAX);
    const char *text = size_with_nul ? wire_take_sized(wire, size_with_nul - 1) : NULL;
    return wire->is_broken ? NULL : text;
}

uint64_t wire_pass_number(struct wire *wire, uint64_t number, uint64_t most)
{
    if (!wire->out)
        return wire_take_number(wire, most);
    wire_number(wire->out, number);
    return number;
}

void wire_pass_bytes(struct wire *wire, const char **data, size_t *size)
{
    if (wire->out)
        wire_bytes(wire->out, *data, *size);
    else
        *data = wire_take_bytes(wire, size);
}

void wire_pass_text(struct wire *wire, const char **text)
{
    wire_pass_bytes(wire, text, &(size_t){wire->out ? strlen(*text) : 0});
}

void wire_pass_text_or_null(struct wire *wire, const char **text)
{
    if (wire->out)
        wire_text(wire->out, *text);
    else
        *text = wire_take_text_or_null(wire);
}

static uint64_t word_at(const void *words, size_t index)
{
    uint64_t word = 0;
    if (words)
        memcpy(&word, (const char *)words + index * sizeof word, sizeof word);
    return word;
}

/* Each change is how many words to skip, and then the new word. The last skip reaches the end. */
void wire_pass_words(struct wire *wire, void *words, const void *before, size_t size, uint64_t most)
{
    for (size_t count = size / sizeof(uint64_t), next = 0, at = 0;; next = ++at) {
        while (wire->out && at < count && word_at(words, at) == word_at(before, at))
            at++;
        at = next + wire_pass_number(wire, at - next, count - next);
        if (at == count || wire->is_broken)
            return;
        uint64_t word = wire_pass_number(wire, word_at(words, at), most);
        memcpy((char *)words + at * sizeof word, &word, sizeof word);
    }
}
