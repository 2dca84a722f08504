#include "cmd/cluster/link.h"

#include "base/clock.h"

enum {
    WINDOW_BYTES = 4 << 20,
    INCOMING_BYTES = 1 << 30,
    HEARTBEAT_US = 250 * US_PER_MS,
    RESEND_US = 750 * US_PER_MS,
    FIRST_MEASUREMENTS = 8,
};

static uint64_t end_of(const struct link *link)
{
    return link->outgoing_from + link->outgoing.size;
}

void link_send(struct link *link, const void *message, size_t size)
{
    wire_bytes(&link->outgoing, message, size);
}

bool link_next_packet(struct link *link, int64_t now_us, size_t room, struct buffer *packet)
{
    if (now_us - link->progress_us > RESEND_US + 2 * link->round_trip_us)
        link->sent = link->acknowledged;
    if (link->sent == link->acknowledged)
        link->progress_us = now_us;
    uint64_t size = link->sent - link->acknowledged < WINDOW_BYTES ? end_of(link) - link->sent : 0;
    size = size < room ? size : room;
    if (!size && !link->owes_answer && link->last_sent_us &&
        now_us - link->last_sent_us < HEARTBEAT_US)
        return false;
    const uint64_t head[] = {link->sent, link->received, (uint64_t)now_us,
                             (uint64_t)link->their_time_us, (uint64_t)(now_us - link->heard_us)};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        wire_number(packet, head[i]);
    buffer_add(packet, buffer_text(&link->outgoing) + (link->sent - link->outgoing_from), size);
    link->sent += size;
    link->bytes += packet->size;
    link->last_sent_us = now_us;
    link->owes_answer = false;
    return true;
}

/* As in NTP, the quickest round trip bounds the error best. */
static void measure_clock(struct link *link, int64_t echoed_us, int64_t held_us)
{
    int64_t trip_us = link->heard_us - echoed_us - held_us;
    if (!echoed_us || trip_us < 0)
        return;
    /* Clocks drift, so the best round trip so far is aged a little on each packet. */
    link->round_trip_us += link->measurements > FIRST_MEASUREMENTS;
    if (link->measurements++ && trip_us >= link->round_trip_us)
        return;
    link->round_trip_us = trip_us;
    link->offset_us = link->their_time_us + trip_us / 2 - link->heard_us;
}

static void acknowledge(struct link *link, uint64_t place)
{
    if (place <= link->acknowledged)
        return;
    link->acknowledged = place;
    link->sent = place > link->sent ? place : link->sent;
    link->progress_us = link->heard_us;
    if (place - link->outgoing_from < link->outgoing.size / 2)
        return;
    buffer_remove(&link->outgoing, 0, place - link->outgoing_from);
    link->outgoing_from = place;
}

void link_receive(struct link *link, int64_t now_us, const char *packet, size_t size)
{
    struct wire wire = wire_of(packet, size);
    uint64_t place = wire_take_number(&wire, UINT64_MAX);
    uint64_t acknowledged = wire_take_number(&wire, end_of(link));
    int64_t their_time_us = (int64_t)wire_take_number(&wire, WIRE_LARGEST);
    int64_t echoed_us = (int64_t)wire_take_number(&wire, WIRE_LARGEST);
    int64_t held_us = (int64_t)wire_take_number(&wire, WIRE_LARGEST);
    if (wire.is_broken)
        return;
    link->bytes += size;
    link->heard_us = now_us;
    link->their_time_us = their_time_us;
    measure_clock(link, echoed_us, held_us);
    acknowledge(link, acknowledged);
    uint64_t length = wire_left(&wire), known = link->received - place;
    link->owes_answer |= length || link->measurements < FIRST_MEASUREMENTS;
    if (place > link->received || known >= length || link->incoming.size > INCOMING_BYTES)
        return;
    buffer_add(&link->incoming, wire.at + known, length - known);
    link->received += length - known;
}

void link_take(struct link *link, struct buffer *messages)
{
    struct wire wire = wire_of(link->incoming.data, link->incoming.size);
    size_t taken = 0, size = 0;
    buffer_truncate(messages, 0);
    for (const char *message = NULL; (message = wire_take_bytes(&wire, &size)) && !wire.is_broken;
         taken = link->incoming.size - wire_left(&wire))
        buffer_add(messages, message, size);
    buffer_remove(&link->incoming, 0, taken);
}

uint64_t link_backlog(const struct link *link)
{
    return end_of(link) - link->acknowledged;
}

void link_free(struct link *link)
{
    buffer_free(&link->outgoing);
    buffer_free(&link->incoming);
}
