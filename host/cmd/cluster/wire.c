#include "cmd/cluster/wire.h"

#include <string.h>

void wire_number(struct buffer *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        buffer_add_char(out, (char)(number | 0x80));
    buffer_add_char(out, (char)number);
}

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

uint64_t wire_take_number(struct wire *wire)
{
    uint64_t number = 0;
    for (unsigned shift = 0; wire_has_more(wire) && shift < 64; shift += 7) {
        number |= (uint64_t)(*wire->at & 0x7F) << shift;
        if (!(*wire->at++ & 0x80))
            return number;
    }
    wire->is_broken = true;
    return 0;
}

uint64_t wire_take_below(struct wire *wire, uint64_t limit)
{
    uint64_t number = wire_take_number(wire);
    wire->is_broken |= number >= limit;
    return wire->is_broken ? 0 : number;
}

int64_t wire_take_time(struct wire *wire)
{
    return (int64_t)wire_take_below(wire, 1ULL << 52);
}

const char *wire_take_bytes(struct wire *wire, size_t *size)
{
    uint64_t whole = wire_take_number(wire);
    wire->is_broken |= !whole || whole > (uint64_t)(wire->end - wire->at) || wire->at[whole - 1];
    *size = wire->is_broken ? 0 : whole - 1;
    if (wire->is_broken)
        return "";
    wire->at += whole;
    return wire->at - whole;
}

const char *wire_take_text(struct wire *wire)
{
    return wire_take_bytes(wire, &(size_t){0});
}

const char *wire_take_text_or_null(struct wire *wire)
{
    if (!wire_has_more(wire) || *wire->at)
        return wire_take_text(wire);
    wire->at++;
    return NULL;
}
