/* A packet is a letter for its kind, its sender's id, and a body. The format of calls and offers
 * never changes, so that different versions can recognise each other. */
#include "cmd/cluster/exchange.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cluster/broker.h"
#include "cmd/cluster/link.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#define CALL_SUBJECT "swarmtest.call"
#define OWN_SUBJECT "swarmtest.to."

enum { CALL = 'C', OFFER = 'O', LINK = 'L', GOODBYE = 'B' };
enum {
    CHUNK_BYTES = 256 * 1024,
    HEAD_ROOM = 128,
    MOST_OFFERS = 4096,
    WAKE_US = 50 * US_PER_MS,
    OWN_STALL_US = US_PER_SECOND
};

struct peer {
    struct exchange *exchange;
    char id[ID_DIGITS + 1];
    struct link link;
    int64_t looked_us, expected_from_us;
    bool has_left, is_dismissed;
};

struct packet {
    char subject[sizeof OWN_SUBJECT + ID_DIGITS];
    struct buffer bytes;
};

struct exchange {
    struct broker *broker;
    char id[ID_DIGITS + 1];
    struct buffer offer; /* empty for a coordinator */
    size_t chunk_bytes;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest, and every peer */
    pthread_cond_t has_work;
    struct peer **peers;
    struct packet *outgoing;
    size_t peer_count, outgoing_count;
    struct buffer offers;
    bool is_closing;
};

/* Queues a packet for the sending thread, since publishing can block. The caller holds the lock,
 * and may append a body. */
static struct buffer *queue(struct exchange *exchange, const char *to, char kind)
{
    struct packet *packet = &APPEND(exchange->outgoing, exchange->outgoing_count);
    snprintf(packet->subject, sizeof packet->subject, "%s%s", to ? OWN_SUBJECT : CALL_SUBJECT,
             to ? to : "");
    buffer_printf(&packet->bytes, "%c%s", kind, exchange->id);
    pthread_cond_signal(&exchange->has_work);
    return &packet->bytes;
}

static struct peer *add_peer(struct exchange *exchange, const char *id)
{
    struct peer *peer = must_zalloc(1, sizeof *peer);
    peer->exchange = exchange;
    memcpy(peer->id, id, ID_DIGITS);
    return APPEND(exchange->peers, exchange->peer_count) = peer;
}

static void keep_offer(struct exchange *exchange, const char *id, struct wire wire)
{
    struct offer offer = {0};
    memcpy(offer.id, id, ID_DIGITS);
    snprintf(offer.version, sizeof offer.version, "%s", wire_take_text(&wire));
    snprintf(offer.name, sizeof offer.name, "%s", wire_take_text(&wire));
    offer.cores = (uint32_t)wire_take_number(&wire, UINT16_MAX - 1);
    if (offer.cores && exchange->offers.size < MOST_OFFERS * sizeof offer)
        buffer_add(&exchange->offers, &offer, sizeof offer);
}

static void on_packet(void *user, const char *data, size_t size)
{
    struct exchange *exchange = user;
    int64_t now_us = clock_steady_us();
    char id[ID_DIGITS + 1] = {0};
    if (size <= ID_DIGITS ||
        strspn(memcpy(id, data + 1, ID_DIGITS), "0123456789abcdef") != ID_DIGITS)
        return;
    struct wire rest = wire_of(data + 1 + ID_DIGITS, size - 1 - ID_DIGITS);
    pthread_mutex_lock(&exchange->lock);
    bool is_idle_worker = exchange->offer.size && !exchange->peer_count;
    struct peer *peer = is_idle_worker && *data == LINK ? add_peer(exchange, id) : NULL;
    for (size_t i = 0; i < exchange->peer_count; i++)
        peer = strcmp(exchange->peers[i]->id, id) == 0 && !exchange->peers[i]->is_dismissed
                   ? exchange->peers[i]
                   : peer;
    if (*data == CALL && is_idle_worker)
        buffer_add(queue(exchange, id, OFFER), exchange->offer.data, exchange->offer.size);
    else if (*data == OFFER && !exchange->offer.size)
        keep_offer(exchange, id, rest);
    else if (*data == LINK && peer)
        link_receive(&peer->link, now_us, rest.at, wire_left(&rest));
    else if (*data == LINK)
        queue(exchange, id, GOODBYE);
    else if (*data == GOODBYE && peer)
        peer->has_left = true;
    if (peer && peer->link.owes_answer)
        pthread_cond_signal(&exchange->has_work);
    pthread_mutex_unlock(&exchange->lock);
}

static void queue_links(struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->peer_count; i++) {
        struct peer *peer = exchange->peers[i];
        if (peer->is_dismissed || peer->has_left)
            continue;
        struct buffer *packet = queue(exchange, peer->id, LINK);
        if (!link_next_packet(&peer->link, clock_steady_us(), exchange->chunk_bytes, packet))
            buffer_free(&exchange->outgoing[--exchange->outgoing_count].bytes);
    }
}

static void *keep_sending(void *user)
{
    struct exchange *exchange = user;
    pthread_mutex_lock(&exchange->lock);
    for (queue_links(exchange); exchange->outgoing_count || !exchange->is_closing;
         queue_links(exchange)) {
        struct packet *packets = exchange->outgoing;
        size_t count = exchange->outgoing_count;
        int64_t until_us = clock_steady_us() + WAKE_US;
        if (!count) {
            pthread_cond_clockwait(
                &exchange->has_work, &exchange->lock, CLOCK_MONOTONIC,
                &(struct timespec){until_us / US_PER_SECOND, until_us % US_PER_SECOND * 1000});
            continue;
        }
        exchange->outgoing = NULL;
        exchange->outgoing_count = 0;
        pthread_mutex_unlock(&exchange->lock);
        for (size_t i = 0; i < count; i++) {
            broker_publish(exchange->broker, packets[i].subject, &packets[i].bytes);
            buffer_free(&packets[i].bytes);
        }
        free(packets);
        pthread_mutex_lock(&exchange->lock);
    }
    pthread_mutex_unlock(&exchange->lock);
    return NULL;
}

static void release(struct exchange *exchange)
{
    if (exchange->broker && !broker_close(exchange->broker))
        return;
    for (size_t i = 0; i < exchange->peer_count; i++) {
        link_free(&exchange->peers[i]->link);
        free(exchange->peers[i]);
    }
    free(exchange->peers);
    buffer_free(&exchange->offer);
    buffer_free(&exchange->offers);
    for (size_t i = 0; i < exchange->outgoing_count; i++)
        buffer_free(&exchange->outgoing[i].bytes);
    free(exchange->outgoing);
    free(exchange);
}

struct exchange *exchange_new(struct workspace *workspace, const struct offer *own,
                              struct error *error)
{
    struct exchange *exchange = must_alloc(sizeof *exchange);
    uint64_t id = 0;
    *exchange =
        (struct exchange){.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    (void)!getrandom(&id, sizeof id, 0);
    snprintf(exchange->id, sizeof exchange->id, "%016" PRIx64, id);
    if (own) {
        wire_text(&exchange->offer, own->version);
        wire_text(&exchange->offer, own->name);
        wire_number(&exchange->offer, own->cores);
    }
    const char *subjects = arena_printf(&workspace->settings.arena, OWN_SUBJECT "%s%c%s%c",
                                        exchange->id, '\0', own ? CALL_SUBJECT : "", '\0');
    if ((exchange->broker = broker_open(workspace, subjects, on_packet, exchange, error))) {
        size_t largest = broker_largest_message(exchange->broker);
        exchange->chunk_bytes = largest < CHUNK_BYTES + HEAD_ROOM ? largest / 2 : CHUNK_BYTES;
        if (pthread_create(&exchange->thread, NULL, keep_sending, exchange) == 0)
            return exchange;
        error_set(error, "cannot start a thread here");
    }
    release(exchange);
    return NULL;
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    pthread_mutex_lock(&exchange->lock);
    for (size_t i = 0; i < exchange->peer_count; i++) {
        exchange->peers[i]->is_dismissed = true;
        queue(exchange, exchange->peers[i]->id, GOODBYE);
    }
    exchange->is_closing = true;
    pthread_cond_signal(&exchange->has_work);
    pthread_mutex_unlock(&exchange->lock);
    pthread_join(exchange->thread, NULL);
    release(exchange);
}

bool exchange_is_cut_off(struct exchange *exchange)
{
    return broker_is_gone(exchange->broker);
}

void exchange_call_for_offers(struct exchange *exchange)
{
    pthread_mutex_lock(&exchange->lock);
    queue(exchange, NULL, CALL);
    pthread_mutex_unlock(&exchange->lock);
}

bool exchange_take_offer(struct exchange *exchange, struct offer *offer)
{
    pthread_mutex_lock(&exchange->lock);
    bool has_one = exchange->offers.size;
    if (has_one) {
        memcpy(offer, exchange->offers.data, sizeof *offer);
        buffer_remove(&exchange->offers, 0, sizeof *offer);
    }
    pthread_mutex_unlock(&exchange->lock);
    return has_one;
}

struct peer *exchange_add_peer(struct exchange *exchange, const char *id)
{
    pthread_mutex_lock(&exchange->lock);
    struct peer *peer = add_peer(exchange, id);
    pthread_cond_signal(&exchange->has_work);
    pthread_mutex_unlock(&exchange->lock);
    return peer;
}

struct peer *exchange_first_peer(struct exchange *exchange)
{
    pthread_mutex_lock(&exchange->lock);
    struct peer *peer = exchange->peer_count ? exchange->peers[0] : NULL;
    pthread_mutex_unlock(&exchange->lock);
    return peer;
}

void peer_send(struct peer *peer, struct buffer *message)
{
    pthread_mutex_lock(&peer->exchange->lock);
    link_send(&peer->link, message->data, message->size);
    pthread_cond_signal(&peer->exchange->has_work);
    pthread_mutex_unlock(&peer->exchange->lock);
    buffer_free(message);
}

struct peer_state peer_take(struct peer *peer, struct buffer *messages)
{
    const struct link *link = &peer->link;
    int64_t now_us = clock_steady_us();
    pthread_mutex_lock(&peer->exchange->lock);
    /* If we were stopped, what the peer said meanwhile is yet to be read. */
    if (now_us - peer->looked_us > SILENCE_US / 2)
        peer->expected_from_us = now_us - (link->heard_us ? SILENCE_US - OWN_STALL_US : 0);
    peer->looked_us = now_us;
    link_take(&peer->link, messages);
    struct peer_state state = {link->heard_us != 0,
                               peer->has_left,
                               now_us - link->heard_us > SILENCE_US &&
                                   now_us - peer->expected_from_us > SILENCE_US,
                               link->measurements,
                               link->offset_us,
                               link->round_trip_us,
                               link->bytes,
                               link_backlog(link)};
    pthread_mutex_unlock(&peer->exchange->lock);
    return state;
}

void peer_dismiss(struct peer *peer)
{
    pthread_mutex_lock(&peer->exchange->lock);
    peer->is_dismissed = true;
    queue(peer->exchange, peer->id, GOODBYE);
    pthread_mutex_unlock(&peer->exchange->lock);
}
