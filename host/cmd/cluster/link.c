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
    if (!size && !link->owes_answer && link->spoke_us && now_us - link->spoke_us < HEARTBEAT_US)
        return false;
    const uint64_t head[] = {link->sent, link->received, (uint64_t)now_us,
                             (uint64_t)link->their_time_us, (uint64_t)(now_us - link->heard_us)};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        wire_number(packet, head[i]);
    buffer_add(packet, buffer_text(&link->outgoing) + (link->sent - link->outgoing_from), size);
    link->sent += size;
    link->bytes += packet->size;
    link->spoke_us = now_us;
    link->owes_answer = false;
    return true;
}

/* As in NTP, the quickest round trip bounds the error best. */
static void measure_clock(struct link *link, int64_t echoed_us, int64_t held_us)
{
    int64_t trip_us = link->heard_us - echoed_us - held_us;
    if (!echoed_us || trip_us < 0)
        return;
    /* Clocks drift, so the best so far counts for a little less each time. */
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
    struct wire wire = {packet, packet + size, false};
    uint64_t place = wire_take_number(&wire),
             acknowledged = wire_take_below(&wire, end_of(link) + 1);
    int64_t their_time_us = wire_take_time(&wire), echoed_us = wire_take_time(&wire),
            held_us = wire_take_time(&wire);
    if (wire.is_broken)
        return;
    link->bytes += size;
    link->heard_us = now_us;
    link->their_time_us = their_time_us;
    measure_clock(link, echoed_us, held_us);
    acknowledge(link, acknowledged);
    uint64_t length = (uint64_t)(wire.end - wire.at), known = link->received - place;
    link->owes_answer |= length || link->measurements < FIRST_MEASUREMENTS;
    if (place > link->received || known >= length || link->incoming.size > INCOMING_BYTES)
        return;
    buffer_add(&link->incoming, wire.at + known, length - known);
    link->received += length - known;
}

void link_take(struct link *link, struct buffer *messages)
{
    const char *start = buffer_text(&link->incoming);
    struct wire wire = {start, start + link->incoming.size, false};
    size_t whole = 0;
    for (wire_take_text(&wire); !wire.is_broken; wire_take_text(&wire))
        whole = (size_t)(wire.at - start);
    buffer_truncate(messages, 0);
    if (!whole)
        return;
    struct buffer emptied = *messages;
    *messages = link->incoming;
    link->incoming = emptied;
    buffer_add(&link->incoming, start + whole, messages->size - whole);
    buffer_truncate(messages, whole);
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
