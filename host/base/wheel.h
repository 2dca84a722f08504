/* A timer wheel: setting, cancelling and firing a timer each take constant time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WHEEL_SLOTS = 1024 };

/* A timer is idle when all its fields but `fire` are zero. */
struct timer {
    struct timer *next, *previous;
    int64_t due_us;
    void (*fire)(struct timer *timer);
};

struct wheel {
    int64_t slot_us;
    int64_t done; /* every slot up to this one has fired */
    struct timer slots[WHEEL_SLOTS];
    struct timer marker;
};

void wheel_init(struct wheel *wheel, int64_t slot_us);
/* A timer never fires early. One that is already due fires with the next slot. */
void wheel_set(struct wheel *wheel, struct timer *timer, int64_t due_us);
void wheel_cancel(struct timer *timer);
bool wheel_is_set(const struct timer *timer);
void wheel_advance(struct wheel *wheel, int64_t now_us);
