/* Raw bytes. A message to send is a text, or a list of bytes and texts, which mutation can spoil.
 */
#include "../text.h"

enum { HIGH_BIT = 0x80 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    st_give_packet(wire, ST_PACKET(.value = st_text_sized(ctx, frames[0]->data, frames[0]->size)));
}

static bool is_a_byte(st_ctx *ctx, const st_value *value)
{
    int64_t number = st_as_int(ctx, value, -1);
    return number >= 0 && number <= UINT8_MAX;
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    const st_value *marked = st_get(ctx, packet->value, ST_BYTES_KEY),
                   *items = marked ? marked : packet->value;
    items = st_type_of(ctx, items) == ST_ARRAY ? items : st_array(ctx, &items, 1);
    uint64_t count = st_size_of(ctx, items), size = 0;
    for (uint64_t i = 0; i < count; i++)
        size += 1 + st_size_of(ctx, st_at(ctx, items, i));
    char *bytes = st_scratch(ctx, size), *end = bytes;
    for (uint64_t i = 0; i < count; i++) {
        const st_value *item = st_at(ctx, items, i);
        if (is_a_byte(ctx, item)) {
            *end++ = (char)st_as_int(ctx, item, 0);
        } else if (st_as_text(ctx, item)) {
            end = mempcpy(end, st_as_text(ctx, item), st_size_of(ctx, item));
        } else {
            st_give_malformed(wire, "the binary codec sends a string of bytes");
            return;
        }
    }
    st_give_frame(wire, bytes, (uint64_t)(end - bytes), true);
}

/* A null cuts the message there, a list repeats its byte, and a huge number becomes the greatest
 * length that either a varint or four bytes can give. */
static const st_value *fit(st_ctx *ctx, const st_value *message)
{
    static const uint8_t huge[] = {0xFF, 0xFF, 0xFF, 0xFF, 0x0F};
    uint64_t size = st_type_of(ctx, message) == ST_ARRAY ? st_size_of(ctx, message) : 0, count = 0;
    uint64_t most = size * sizeof huge;
    const st_value **items = st_scratch(ctx, most * sizeof(const st_value *));
    if (st_as_text(ctx, message) || st_as_text(ctx, st_get(ctx, message, ST_BYTES_KEY)))
        return message;
    for (uint64_t i = 0; i < size && st_type_of(ctx, st_at(ctx, message, i)) != ST_NULL; i++) {
        const st_value *item = st_at(ctx, message, i), *inner = st_at(ctx, item, 0);
        double number = st_as_number(ctx, item, -1);
        if (is_a_byte(ctx, item) || st_as_text(ctx, item)) {
            items[count++] = item;
        } else if (is_a_byte(ctx, inner) || st_as_text(ctx, inner)) {
            items[count++] = inner;
            items[count++] = inner;
        } else if (number > UINT8_MAX) {
            for (size_t k = 0; k < sizeof huge; k++)
                items[count++] = st_int(ctx, huge[k]);
        } else {
            items[count++] = st_int(ctx, number >= 0 ? (int)number ^ HIGH_BIT : UINT8_MAX);
        }
    }
    return st_array(ctx, items, count);
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, encode, .is_binary = true, .fit = fit};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "binary", .version = "1",
                                     .help = "Raw bytes, which the adapter reads and writes itself",
                                     .codec = &codec};
    return &plugin;
}
