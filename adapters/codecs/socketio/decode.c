#include "socketio.h"

#include <stdlib.h>

enum { MOST_ARGUMENTS = 200, LONGEST_ID = 18 };

struct attachments {
    const st_message *const *frames;
    uint64_t count;
    bool have_type_byte;
};

static struct span attachment(const struct attachments *all, uint64_t index)
{
    const st_message *frame = all->frames[index];
    bool skip = all->have_type_byte && frame->size;
    return (struct span){frame->data + skip, frame->size - skip};
}

static const st_value *fill_placeholder(st_ctx *ctx, const st_value *part, void *user)
{
    const struct attachments *all = user;
    int64_t index = st_as_int(ctx, st_get(ctx, part, "num"), -1);
    if (!st_as_bool(ctx, st_get(ctx, part, "_placeholder")) || index < 0 ||
        (uint64_t)index >= all->count)
        return NULL;
    struct span bytes = attachment(all, (uint64_t)index);
    return st_text_sized(ctx, bytes.data, bytes.size);
}

/* Joins a packet's text and attachments, so that packets differing only in attachments differ. */
static struct span all_bytes(st_ctx *ctx, const st_message *const *frames, uint64_t count)
{
    uint64_t size = 0;
    for (uint64_t i = 0; i < count; i++)
        size += frames[i]->size;
    char *bytes = st_scratch(ctx, size + 1), *end = bytes;
    for (uint64_t i = 0; i < count; i++)
        end = mempcpy(end, frames[i]->data, frames[i]->size);
    *end = '\0';
    return (struct span){bytes, size};
}

/* Parses [ATTACHMENTS-][/NAMESPACE,][ID][JSON], after "4" and the kind. False if malformed. */
static bool give_message(st_ctx *ctx, st_wire *wire, const st_message *const *frames,
                         uint64_t count)
{
    static const uint32_t kinds[] = {ST_PACKET_JOIN,   ST_PACKET_LEAVE, ST_PACKET_MESSAGE,
                                     ST_PACKET_ANSWER, ST_PACKET_ERROR, ST_PACKET_MESSAGE,
                                     ST_PACKET_ANSWER};
    const char *at = frames[0]->data + 2, *end = frames[0]->data + frames[0]->size;
    if (frames[0]->size < 2 || at[-2] != '4' || at[-1] < '0' || at[-1] > '0' + BINARY_ACK)
        return false;
    int kind = at[-1] - '0';
    struct attachments attachments = {frames + 1, 0, is_version_2(wire)};
    if (kind >= BINARY_EVENT) {
        size_t digits = strspn(at, "0123456789");
        attachments.count = strtoull(at, NULL, 10);
        if (!digits || at[digits] != '-' || attachments.count > MOST_ATTACHMENTS)
            return false;
        at += digits + 1;
    }
    if (count > 1 && count <= attachments.count) {
        st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_UNFINISHED));
        return true;
    }
    st_packet packet = {sizeof packet, kinds[kind], .channel = "/"};
    if (*at == '/') {
        size_t size = strcspn(at, ",");
        packet.channel = st_as_text(ctx, st_text_sized(ctx, at, size));
        at += size + (at[size] == ',');
    }
    size_t digits = strspn(at, "0123456789");
    if (digits && digits <= LONGEST_ID)
        packet.id = st_int(ctx, strtoll(at, NULL, 10));
    at += digits;
    packet.value = st_from_json(ctx, at, (uint64_t)(end - at));
    uint64_t size = st_size_of(ctx, packet.value);
    bool is_sound = packet.kind > ST_PACKET_ANSWER
                        ? packet.value || at == end
                        : *at == '[' && packet.value && size < MOST_ARGUMENTS &&
                              (size || packet.kind == ST_PACKET_ANSWER);
    if (!is_sound)
        return false;
    if (packet.kind == ST_PACKET_JOIN && !wire->from_client)
        packet.id = st_get(ctx, packet.value, "sid");
    if (count <= attachments.count) {
        packet.kind = ST_PACKET_UNFINISHED;
    } else if (attachments.count) {
        struct span bytes = all_bytes(ctx, frames, count);
        packet.data = bytes.data;
        packet.size = bytes.size;
        packet.value = swap_within(ctx, packet.value, fill_placeholder, &attachments);
    }
    st_give_packet(wire, &packet);
    return true;
}

void socketio_decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    const st_message *frame = frames[0];
    if (count > 1 && !(frames[count - 1]->flags & ST_MESSAGE_BINARY)) {
        /* A ping may come between a packet and its attachments. */
        socketio_decode(ctx, wire, &frames[count - 1], 1);
    } else if (frame->flags & ST_MESSAGE_BINARY) {
        st_give_malformed(wire, "a binary frame that no Socket.IO packet announced");
    } else if (*frame->data == '0') {
        const st_value *greeting = st_from_json(ctx, frame->data + 1, frame->size - 1);
        st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_OPEN, .value = greeting,
                                       .id = st_get(ctx, greeting, "sid")));
    } else if (*frame->data == '1') {
        st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_LEAVE));
    } else if (*frame->data == '2') {
        st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_PING, .data = frame->data + 1,
                                       .size = frame->size - 1));
    } else if (*frame->data == '3' || *frame->data == '6' ||
               (*frame->data == '5' && wire->from_client)) {
        st_give_packet(wire, ST_PACKET(.kind = ST_PACKET_PONG));
    } else if (!give_message(ctx, wire, frames, count)) {
        st_give_malformed(wire, "it is not a Socket.IO packet");
    }
}
