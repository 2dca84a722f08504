#include "base/hash.h"
#include "base/memory.h"
#include "cmd/cluster/link.h"

#include <criterion/criterion.h>

enum { MESSAGES = 300, SKEW_US = 123456789, STEP_US = 1000, IN_FLIGHT = 8 };

struct end {
    struct link link;
    struct buffer flying[IN_FLIGHT];
    int64_t skew_us;
    unsigned heard;
};

static void add_message(struct buffer *out, unsigned number)
{
    struct random random = random_stream(7, number);
    buffer_truncate(out, 0);
    for (uint64_t left = 1 + random_below(&random, 900); left; left--)
        buffer_add_char(out, (char)random_next(&random));
}

/* Packets are lost, doubled and delayed at random. */
static void carry(struct end *from, struct end *to, int64_t now_us, struct random *random)
{
    struct buffer *place = &from->flying[random_below(random, IN_FLIGHT)], messages = {0},
                  expected = {0};
    for (uint64_t copies = random_below(random, 10); place->size && copies; copies /= 8)
        link_receive(&to->link, now_us + to->skew_us, place->data, place->size);
    buffer_truncate(place, 0);
    link_next_packet(&from->link, now_us + from->skew_us, 4000, place);
    link_take(&to->link, &messages);
    for (size_t at = 0; at < messages.size; at += expected.size) {
        add_message(&expected, to->heard++);
        cr_assert(expected.size <= messages.size - at &&
                  memcmp(messages.data + at, expected.data, expected.size) == 0);
    }
    buffer_free(&messages);
    buffer_free(&expected);
}

Test(link, every_message_comes_once_and_in_order_over_a_bad_network)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct end ends[2] = {{.skew_us = 1}, {.skew_us = 1 + SKEW_US}};
        struct random random = random_stream(seed, 0);
        struct buffer message = {0};
        for (unsigned step = 0; step < 200000 && (step < MESSAGES || link_backlog(&ends[0].link) ||
                                                  link_backlog(&ends[1].link));
             step++) {
            if (step < MESSAGES)
                add_message(&message, step);
            for (int i = 0; i < 2; i++) {
                if (step < MESSAGES)
                    link_send(&ends[i].link, message.data, message.size);
                carry(&ends[i], &ends[!i], (int64_t)step * STEP_US, &random);
            }
        }
        cr_expect(llabs(ends[0].link.offset_us - SKEW_US) <= ends[0].link.round_trip_us / 2);
        for (int i = 0; i < 2; i++) {
            cr_expect_eq(ends[i].heard, MESSAGES);
            link_free(&ends[i].link);
            for (size_t k = 0; k < COUNT_OF(ends[i].flying); k++)
                buffer_free(&ends[i].flying[k]);
        }
        buffer_free(&message);
    }
}
