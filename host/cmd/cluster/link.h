/* A reliable stream of messages over NATS, which may lose a packet and limits its size. Chunks are
 * sent until acknowledged, so each message arrives once, whole and in order. Packets also carry
 * times, which give the offset of the peer's clock. The caller has the clock and the socket. */
#pragma once

#include "base/wire.h"

/* A zeroed one is new. */
struct link {
    struct buffer outgoing, incoming;
    uint64_t outgoing_from, acknowledged, sent, received; /* places in the two streams */
    uint64_t bytes;                                       /* of packets, both ways */
    int64_t last_sent_us, progress_us;
    int64_t heard_us, their_time_us; /* of the last packet, by our clock and by theirs */
    int64_t offset_us;               /* their clock less ours */
    int64_t round_trip_us;           /* by which that was measured */
    uint32_t measurements;
    bool owes_answer;
};

void link_send(struct link *link, const void *message, size_t size);
/* Appends a packet, if one is due. `room` is for its share of the stream. */
bool link_next_packet(struct link *link, int64_t now_us, size_t room, struct buffer *packet);
void link_receive(struct link *link, int64_t now_us, const char *packet, size_t size);
/* Replaces `messages` with all that have arrived whole, joined end to end. */
void link_take(struct link *link, struct buffer *messages);
uint64_t link_backlog(const struct link *link);
void link_free(struct link *link);
