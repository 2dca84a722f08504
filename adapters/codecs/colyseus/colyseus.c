/* The Colyseus codec. A message is [type, payload]. The adapter decodes the room's state. */
#include "../msgpack/packing.h"
#include "../text.h"

enum { JOIN = 10, ERROR, LEAVE, DATA, STATE, PATCH, BYTES = 17 };
enum { TIMED = 0x80, UNRELIABLE = 0x40 }; /* bits beside the code, since 0.18 */
enum { CERTAIN = 100, LONGEST_HEAD = 9 };

/* Reads a number or a text. Colyseus uses MessagePack's prefixes, but little-endian. */
static const st_value *read_plain(st_ctx *ctx, struct span *rest)
{
    if (!rest->size)
        return NULL;
    unsigned char prefix = (unsigned char)*rest->data;
    uint64_t width = prefix >= 0xD9 && prefix <= 0xDB   ? 1U << (prefix - 0xD9)
                     : prefix >= 0xCA && prefix <= 0xD3 ? 1U << (prefix & 3)
                                                        : 0;
    if (width >= rest->size)
        return NULL;
    char *turned = memcpy(st_scratch(ctx, rest->size), rest->data, rest->size);
    for (uint64_t i = 1; i <= width; i++)
        turned[i] = rest->data[width + 1 - i];
    size_t size = 0;
    const char *why = NULL;
    const st_value *value = packing_read(ctx, turned, rest->size, &size, &why);
    *rest = (struct span){rest->data + size, rest->size - size};
    return st_as_id(ctx, value) ? value : NULL;
}

static const st_value *read_counted(st_ctx *ctx, struct span *rest)
{
    uint64_t size = rest->size ? (unsigned char)*rest->data : 0;
    if (size >= rest->size)
        return NULL;
    const st_value *text = st_text_sized(ctx, rest->data + 1, size);
    *rest = (struct span){rest->data + size + 1, rest->size - size - 1};
    return text;
}

/* Returns NULL if the message is truncated, and may then set `why`. */
static const st_value *read_message(st_ctx *ctx, int code, struct span rest, const char **why)
{
    const st_value *items[2] = {read_plain(ctx, &rest)};
    if (!items[0] || (code == DATA && !rest.size))
        return items[0] ? st_array(ctx, items, 1) : NULL;
    items[1] = code == ERROR   ? read_plain(ctx, &rest)
               : code == BYTES ? st_text_sized(ctx, rest.data, rest.size)
                               : packing_read(ctx, rest.data, rest.size, &(size_t){0}, why);
    return items[1] ? st_array(ctx, items, 2) : NULL;
}

static const st_value *read_join(st_ctx *ctx, struct span rest, uint64_t frame_size)
{
    const st_value *token = read_counted(ctx, &rest), *serializer = read_counted(ctx, &rest);
    return token && serializer
               ? ST_FIELDS(ctx, {"token", token}, {"serializer", serializer},
                           {"schema_offset", st_int(ctx, (int64_t)(frame_size - rest.size))})
               : NULL;
}

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    const st_message *frame = frames[0];
    (void)count;
    if (!(frame->flags & ST_MESSAGE_BINARY) || !frame->size) {
        st_give_malformed(wire, "it is not a Colyseus message");
        return;
    }
    int code = (unsigned char)*frame->data & ~(TIMED | UNRELIABLE);
    struct span rest = {frame->data + 1, frame->size - 1};
    const char *why = "it is cut short";
    st_packet packet = {sizeof packet, .kind = ST_PACKET_MALFORMED};
    if (code == DATA || code == BYTES || code == ERROR) {
        if ((packet.value = read_message(ctx, code, rest, &why)))
            packet.kind = code == ERROR ? ST_PACKET_ERROR : ST_PACKET_MESSAGE;
    } else if (code == JOIN) {
        if (wire->from_client || (packet.value = read_join(ctx, rest, frame->size)))
            packet.kind = ST_PACKET_JOIN;
    } else if (code == LEAVE || code == STATE || code == PATCH) {
        packet.kind = code == LEAVE ? ST_PACKET_LEAVE : ST_PACKET_STATE;
    } else {
        return;
    }
    if (packet.kind == ST_PACKET_MALFORMED)
        st_give_malformed(wire, st_format(ctx, "it is not a Colyseus message: %s", why));
    else
        st_give_packet(wire, &packet);
}

static struct span write_type(st_ctx *ctx, const st_value *type)
{
    char *head = st_scratch(ctx, LONGEST_HEAD);
    int64_t whole = 0;
    if (st_try_int(ctx, type, &whole) && st_type_of(ctx, type) == ST_NUMBER) {
        bool is_small = whole >= 0 && whole < 0x80;
        *head = (char)(is_small ? whole : 0xCB);
        memcpy(head + 1, &(double){(double)whole}, sizeof(double));
        return (struct span){head, is_small ? 1 : LONGEST_HEAD};
    }
    struct span text = text_of(ctx, type);
    *head = (char)(text.size < 32 ? 0xA0 | text.size : 0xDB);
    memcpy(head + 1, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    return joined(ctx, (struct span){head, text.size < 32 ? 1 : 1 + sizeof(uint32_t)}, text);
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    const st_value *payload = st_at(ctx, packet->value, 1),
                   *bytes = st_get(ctx, payload, ST_BYTES_KEY);
    char code = (char)(packet->kind == ST_PACKET_JOIN    ? JOIN
                       : packet->kind == ST_PACKET_LEAVE ? LEAVE
                       : st_as_text(ctx, bytes)          ? BYTES
                                                         : DATA);
    struct span frame = {&code, 1};
    if (code >= DATA)
        frame = joined(ctx, frame, write_type(ctx, st_at(ctx, packet->value, 0)));
    if (code >= DATA && payload)
        frame = joined(ctx, frame,
                       text_of(ctx, code == BYTES ? bytes : packing_write(ctx, payload, true)));
    st_give_frame(wire, frame.data, frame.size, true);
}

/* A room's URL ends in /PROCESS/ROOM?sessionId=..., and its first frame is a join. */
static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    const char *url = traffic->url, *end = strchr(url, '?');
    if (!end || !strstr(end, "sessionId=") || !traffic->frame_count ||
        !(traffic->frames[0]->flags & ST_MESSAGE_BINARY) || *traffic->frames[0]->data != JOIN)
        return 0;
    for (int parts = 0; parts < 2 && end; parts++)
        end = memrchr(url, '/', (size_t)(end - url));
    traffic->plain_url = end ? st_format(ctx, "%.*s/", (int)(end - url), url) : NULL;
    return CERTAIN;
}

/* Treats the HTTP matchmaking call as the join. The request's packet holds the arguments for
 * connect(), and the response's packet holds the granted id. */
static bool decode_http(st_ctx *ctx, st_wire *wire, const char *url, const char *body,
                        uint64_t size)
{
    const char *found = strstr(url, "/matchmake/");
    struct span rest = span_of(found ? found + strlen("/matchmake/") : ""), method, room;
    if (!next_line(&rest, "/", &method) || !next_line(&rest, "?", &room))
        return false;
    const st_value *value = st_from_json(ctx, body, size);
    value = wire->from_client
                ? ST_FIELDS(ctx, {"method", st_text_sized(ctx, method.data, method.size)},
                            {"room", st_text_sized(ctx, room.data, room.size)}, {"options", value})
                : ST_FIELDS(
                      ctx, {"session_id", st_get(ctx, value, "sessionId")},
                      {"room_id",
                       st_get(ctx, st_get(ctx, value, "room") ? st_get(ctx, value, "room") : value,
                              "roomId")});
    st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_JOIN, .value = value));
    return true;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode,      encode,
                                   recognize,    decode_http, .names_first = true};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "colyseus", .version = "1",
                                     .help = "Colyseus 0.16 to 0.18", .codec = &codec};
    return &plugin;
}
