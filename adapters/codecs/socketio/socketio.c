/* The Socket.IO codec's descriptor, and the URL and HTTP polling support that drafting needs. */
#include "socketio.h"

#include <stdlib.h>

enum { CERTAIN = 100 };

static bool is_engine_parameter(struct span parameter)
{
    ST_EACH (name, "EIO=\0transport=\0sid=\0t=\0b64=\0")
        if (strncmp(parameter.data, name, strlen(name)) == 0)
            return true;
    return false;
}

static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    const char *query = strchr(traffic->url, '?');
    if (!query || !strstr(query, "EIO="))
        return 0;
    if (strstr(query, "EIO=3"))
        traffic->settings = "version=2\0";
    struct span url = {traffic->url, (uint64_t)(query - traffic->url)}, parameter;
    const char *before = "?";
    for (struct span rest = span_of(query + 1); next_line(&rest, "&", &parameter);) {
        if (is_engine_parameter(parameter))
            continue;
        url = joined(ctx, joined(ctx, url, span_of(before)), parameter);
        before = "&";
    }
    traffic->plain_url = joined(ctx, url, span_of("")).data;
    return CERTAIN;
}

/* Engine.IO 3 counts a packet's length as JavaScript does, in UTF-16 units. */
static uint64_t bytes_of_units(struct span text, uint64_t units)
{
    uint64_t size = 0;
    for (uint64_t counted = 0; size < text.size; size++) {
        unsigned char byte = (unsigned char)text.data[size];
        if ((byte & 0xC0) != 0x80 && (counted += byte >= 0xF0 ? 2 : 1) > units)
            break;
    }
    return size;
}

/* Engine.IO 3 puts "LENGTH:" before a packet, or else a kind, the length's digits and 0xFF. */
static bool next_counted(struct span *rest, struct span *packet)
{
    bool in_bytes = rest->size && (unsigned char)*rest->data <= 1;
    const char *end = memchr(rest->data, in_bytes ? 0xFF : ':', rest->size);
    if (!end)
        return false;
    uint64_t length = 0;
    for (const char *at = rest->data + in_bytes; at < end; at++)
        length = length * 10 + (uint64_t)(*at & 0x0F);
    *packet = (struct span){end + 1, rest->size - (uint64_t)(end + 1 - rest->data)};
    uint64_t left = packet->size;
    packet->size = !in_bytes ? bytes_of_units(*packet, length) : length < left ? length : left;
    *rest = (struct span){packet->data + packet->size, left - packet->size};
    return true;
}

static bool decode_http(st_ctx *ctx, st_wire *wire, const char *url, const char *body,
                        uint64_t size)
{
    (void)ctx;
    if (!strstr(url, "EIO=") || !strstr(url, "transport=polling"))
        return false;
    struct span rest = {body, size}, packet;
    while (strcmp(body, "ok") != 0 &&
           (is_version_2(wire) ? next_counted(&rest, &packet) : next_line(&rest, "\x1e", &packet)))
        st_give_frame(wire, packet.data, packet.size, false);
    return true;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, socketio_decode, socketio_encode,
                                   recognize,    decode_http,     .names_first = true};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "socketio", .version = "1",
                                     .help = "Socket.IO 2, 3 and 4", .codec = &codec};
    return &plugin;
}
