#include "packing.h"

#include <inttypes.h>
#include <math.h>
#include <msgpack.h>
#include <stdlib.h>

enum { TIMESTAMP = -1, DEPTH_LIMIT = 32, VALUES_LIMIT = 500000 };
/* msgpackr's record extension assigns a number to a list of keys. From then on, that number starts
 * an object with those keys. */
enum { RECORD_TYPE = 0x72, FIRST_RECORD = 0x40, RECORD_COUNT = 0x40 };

struct reading {
    st_ctx *ctx;
    const char *data, *why;
    size_t size, offset, values;
    msgpack_zone zone;
    const st_value *records[RECORD_COUNT];
};

static const st_value *from_extension(st_ctx *ctx, const msgpack_object *object)
{
    const msgpack_object_ext *extension = &object->via.ext;
    msgpack_timestamp time;
    /* JavaScript's undefined. */
    if (extension->type == 0 && extension->size == 1)
        return st_null(ctx);
    if (extension->type == TIMESTAMP && msgpack_object_to_timestamp(object, &time))
        return st_number(ctx, (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6);
    return st_text_sized(ctx, extension->ptr, extension->size);
}

static const st_value *from_object(st_ctx *ctx, const msgpack_object *object)
{
    const msgpack_object_union *via = &object->via;
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return st_bool(ctx, via->boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER: {
        const char *digits = via->u64 > INT64_MAX ? st_format(ctx, "%" PRIu64, via->u64) : NULL;
        return digits ? st_from_json(ctx, digits, strlen(digits)) : st_int(ctx, via->i64);
    }
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return st_int(ctx, via->i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return st_number(ctx, via->f64);
    case MSGPACK_OBJECT_STR:
    case MSGPACK_OBJECT_BIN:
        return st_text_sized(ctx, via->str.ptr, via->str.size);
    case MSGPACK_OBJECT_EXT:
        return from_extension(ctx, object);
    default:
        return st_null(ctx);
    }
}

static const st_value *read_value(struct reading *reading, int depth);

/* Reads an array, or an object if `is_map`. A record passes its `keys`; a map's keys are read from
 * between its values. */
static const st_value *read_items(struct reading *reading, int depth, uint64_t count, bool is_map,
                                  const st_value *keys)
{
    st_ctx *ctx = reading->ctx;
    if ((reading->values += count * (1 + is_map)) > VALUES_LIMIT)
        reading->why = "MessagePack with more than the limit of 500000 values";
    else if (depth >= DEPTH_LIMIT)
        reading->why = "MessagePack nested deeper than the limit of 32";
    if (reading->why || count > reading->size - reading->offset)
        return NULL;
    st_member *members = is_map ? st_scratch(ctx, count * sizeof *members) : NULL;
    const st_value **items = is_map ? NULL : st_scratch(ctx, count * sizeof(const st_value *));
    for (uint64_t i = 0; i < count; i++) {
        const st_value *key = keys     ? st_at(ctx, keys, i)
                              : is_map ? read_value(reading, depth + 1)
                                       : NULL;
        const st_value *item = key || !is_map ? read_value(reading, depth + 1) : NULL;
        if (!item)
            return NULL;
        if (is_map)
            members[i] = (st_member){st_as_id(ctx, key), item};
        else
            items[i] = item;
    }
    return is_map ? st_object(ctx, members, count) : st_array(ctx, items, count);
}

static const st_value *read_record(struct reading *reading, int depth, const st_value *keys)
{
    return st_type_of(reading->ctx, keys) == ST_ARRAY
               ? read_items(reading, depth, st_size_of(reading->ctx, keys), true, keys)
               : NULL;
}

/* Containers are read here, and the rest by msgpack-c, which would mistake a record's number for an
 * integer. */
static const st_value *read_value(struct reading *reading, int depth)
{
    if (reading->offset >= reading->size)
        return NULL;
    const unsigned char *at = (const unsigned char *)reading->data + reading->offset;
    size_t left = reading->size - reading->offset;
    bool is_short = *at >= 0x80 && *at < 0xA0, is_long = *at >= 0xDC && *at < 0xE0;
    if (is_short || is_long) {
        size_t count_bytes = is_short ? 0 : *at & 1 ? 4 : 2;
        uint64_t count = is_short ? *at & 0x0F : 0;
        if (left <= count_bytes)
            return NULL;
        for (size_t i = 1; i <= count_bytes; i++)
            count = count << 8 | at[i];
        reading->offset += 1 + count_bytes;
        return read_items(reading, depth, count, is_short ? *at < 0x90 : *at >= 0xDE, NULL);
    }
    if (left > 2 && *at == 0xD4 && at[1] == RECORD_TYPE && depth < DEPTH_LIMIT) {
        reading->offset += 3;
        const st_value *keys = read_value(reading, depth + 1);
        reading->records[at[2] % RECORD_COUNT] = keys;
        return read_record(reading, depth, keys);
    }
    if (*at >= FIRST_RECORD && *at < FIRST_RECORD + RECORD_COUNT &&
        reading->records[*at - FIRST_RECORD]) {
        reading->offset++;
        return read_record(reading, depth, reading->records[*at - FIRST_RECORD]);
    }
    msgpack_object object;
    return msgpack_unpack(reading->data, reading->size, &reading->offset, &reading->zone, &object) >
                   MSGPACK_UNPACK_CONTINUE
               ? from_object(reading->ctx, &object)
               : NULL;
}

const st_value *packing_read(st_ctx *ctx, const char *data, size_t size, size_t *offset,
                             const char **why)
{
    enum { ZONE_BYTES = 64 };
    struct reading reading = {.ctx = ctx, .data = data, .size = size, .offset = *offset};
    *why = "out of memory";
    if (!msgpack_zone_init(&reading.zone, ZONE_BYTES))
        return NULL;
    const st_value *value = read_value(&reading, 0);
    msgpack_zone_destroy(&reading.zone);
    *offset = reading.offset;
    *why = reading.why ? reading.why : "it is not MessagePack";
    return value;
}

static void pack_number(st_ctx *ctx, msgpack_packer *packer, const st_value *value,
                        bool for_javascript)
{
    int64_t whole = 0;
    double number = st_as_number(ctx, value, 0);
    const char *digits = number >= 0x1p63 && number <= 0x1p64 ? st_to_json(ctx, value) : "x";
    /* msgpackr reads a 64-bit integer as a BigInt, which throws in arithmetic with a number. */
    bool would_be_big =
        for_javascript && (number >= 0x1p32 || number < -0x1p31) && fabs(number) < 0x1p53;
    if (!would_be_big && st_try_int(ctx, value, &whole))
        msgpack_pack_int64(packer, whole);
    else if (!digits[strspn(digits, "0123456789")])
        msgpack_pack_uint64(packer, strtoull(digits, NULL, 10));
    else
        msgpack_pack_double(packer, number);
}

static void pack(st_ctx *ctx, msgpack_packer *packer, const st_value *value, bool for_javascript)
{
    uint32_t type = st_type_of(ctx, value);
    uint64_t size = st_size_of(ctx, value);
    const st_value *bytes = st_get(ctx, value, ST_BYTES_KEY);
    if (st_as_text(ctx, bytes)) {
        msgpack_pack_bin_with_body(packer, st_as_text(ctx, bytes), st_size_of(ctx, bytes));
    } else if (type == ST_TEXT) {
        msgpack_pack_str_with_body(packer, st_as_text(ctx, value), size);
    } else if (type == ST_NUMBER) {
        pack_number(ctx, packer, value, for_javascript);
    } else if (type == ST_BOOL) {
        (st_as_bool(ctx, value) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else if (type <= ST_NULL) {
        msgpack_pack_nil(packer);
    } else {
        (type == ST_ARRAY ? msgpack_pack_array : msgpack_pack_map)(packer, size);
        for (uint64_t i = 0; i < size; i++) {
            const char *key = st_key_at(ctx, value, i);
            if (key)
                msgpack_pack_str_with_body(packer, key, strlen(key));
            pack(ctx, packer, st_at(ctx, value, i), for_javascript);
        }
    }
}

const st_value *packing_write(st_ctx *ctx, const st_value *value, bool for_javascript)
{
    msgpack_sbuffer buffer;
    msgpack_packer packer;
    msgpack_sbuffer_init(&buffer);
    msgpack_packer_init(&packer, &buffer, msgpack_sbuffer_write);
    pack(ctx, &packer, value, for_javascript);
    const st_value *bytes = st_text_sized(ctx, buffer.data, buffer.size);
    msgpack_sbuffer_destroy(&buffer);
    return bytes;
}
