#include "base/wheel.h"

#include <stddef.h>

static void link_last(struct timer *ring, struct timer *timer)
{
    timer->next = ring;
    timer->previous = ring->previous;
    ring->previous->next = timer;
    ring->previous = timer;
}

void wheel_init(struct wheel *wheel, int64_t slot_us)
{
    wheel->slot_us = slot_us;
    wheel->done = -1;
    for (int i = 0; i < WHEEL_SLOTS; i++)
        wheel->slots[i].next = wheel->slots[i].previous = &wheel->slots[i];
}

bool wheel_is_set(const struct timer *timer)
{
    return timer->next != NULL;
}

void wheel_cancel(struct timer *timer)
{
    if (!wheel_is_set(timer))
        return;
    timer->previous->next = timer->next;
    timer->next->previous = timer->previous;
    timer->next = timer->previous = NULL;
}

void wheel_set(struct wheel *wheel, struct timer *timer, int64_t due_us)
{
    int64_t slot = (due_us + wheel->slot_us - 1) / wheel->slot_us;
    if (slot <= wheel->done)
        slot = wheel->done + 1;
    wheel_cancel(timer);
    timer->due_us = due_us;
    link_last(&wheel->slots[slot % WHEEL_SLOTS], timer);
}

void wheel_advance(struct wheel *wheel, int64_t now_us)
{
    while (wheel->done < now_us / wheel->slot_us) {
        struct timer *ring = &wheel->slots[++wheel->done % WHEEL_SLOTS];
        /* A timer due on a later turn of the wheel is put back behind the marker. */
        link_last(ring, &wheel->marker);
        for (struct timer *timer = ring->next; timer != &wheel->marker; timer = ring->next) {
            wheel_cancel(timer);
            if (timer->due_us > wheel->done * wheel->slot_us)
                link_last(ring, timer);
            else
                timer->fire(timer);
        }
        wheel_cancel(&wheel->marker);
    }
}
