/* Protobuf's wire format: a message is a list of numbered records. */
#pragma once

#include "../text.h"

enum wire_type { WIRE_VARINT, WIRE_64, WIRE_BYTES, WIRE_32 = 5 };
enum { VARINT_MORE = 0x80, LONGEST_VARINT = 10 };

struct record {
    uint64_t number;
    unsigned wire_type;
    uint64_t bits;     /* of a number */
    struct span bytes; /* of WIRE_BYTES */
};

static inline void skip_bytes(struct span *rest, uint64_t size)
{
    *rest = (struct span){rest->data + size, rest->size - size};
}

static inline bool read_varint(struct span *rest, uint64_t *bits)
{
    *bits = 0;
    for (unsigned i = 0; i < LONGEST_VARINT && i < rest->size; i++) {
        *bits |= (uint64_t)(rest->data[i] & ~VARINT_MORE & 0xFF) << 7 * i;
        if (!(rest->data[i] & VARINT_MORE)) {
            skip_bytes(rest, i + 1);
            return true;
        }
    }
    return false;
}

/* Reads what follows a record's tag. Returns false if it is cut short, or of no known type. */
static inline bool read_payload(struct span *rest, struct record *record)
{
    uint64_t size = record->wire_type == WIRE_64 ? 8 : 4;
    if (record->wire_type == WIRE_VARINT)
        return read_varint(rest, &record->bits);
    if (record->wire_type == WIRE_BYTES
            ? !read_varint(rest, &size)
            : record->wire_type != WIRE_64 && record->wire_type != WIRE_32)
        return false;
    if (size > rest->size)
        return false;
    record->bytes = (struct span){rest->data, size};
    record->bits = 0;
    for (uint64_t i = size; record->wire_type != WIRE_BYTES && i-- > 0;)
        record->bits = record->bits << 8 | (unsigned char)rest->data[i];
    skip_bytes(rest, size);
    return true;
}

static inline bool read_record(struct span *rest, struct record *record)
{
    uint64_t tag = 0;
    bool has_tag = read_varint(rest, &tag);
    *record = (struct record){.number = tag >> 3, .wire_type = tag & 7, .bytes.data = ""};
    return has_tag && record->number && read_payload(rest, record);
}
