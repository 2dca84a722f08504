/* Building a list of paced steps. Each gap is as long as the step before it takes. */
#pragma once

#include "base/clock.h"
#include "cmd/hunt/hunt.h"

enum {
    TIMERS_US = 3 * US_PER_SECOND,     /* the time that a game's timers are given to run out */
    LONGEST_TICK_US = 500 * US_PER_MS, /* a slower stream is not waited for */
};

struct plan plan_new(const struct hunt *hunt);
/* Copies the step with its values. It is good until the next one is added. */
struct repro_step *plan_add(const struct hunt *hunt, struct plan *plan, struct repro_step step);
void plan_add_joins(const struct hunt *hunt, struct plan *plan, uint32_t first, uint32_t count);
void plan_add_free_steps(const struct hunt *hunt, struct plan *plan, unsigned count);
/* A plan with the first `count` of `steps`, at their own times. */
struct plan plan_of(const struct hunt *hunt, const struct repro_step *steps, size_t count);
/* A copy without the steps that `is_dropped` marks; NULL drops none. Waits and instants are kept.
 */
struct plan plan_without(const struct hunt *hunt, const struct plan *plan, const bool *is_dropped);
/* Has it wait after its last step a little longer than `crashed` did for the server to die. */
void plan_await_crash(struct plan *plan, const struct episode *crashed);
/* The same for the plan that `crashed` played, which also loses the steps that were never done. */
void plan_end_at_crash(struct plan *plan, const struct episode *crashed);
/* Has the episode go on until periodic messages have come several times. */
void plan_watch_streams(const struct hunt *hunt, struct plan *plan);
/* About how long it takes to play. */
int64_t plan_duration_us(const struct plan *plan);
struct repro_step step_copy(struct arena *arena, struct repro_step step);

static inline struct repro_step step_that_drops(uint32_t agent)
{
    return (struct repro_step){agent, .misbehaviour = {DROP, DROP_AND_STAY_AWAY, true}};
}
bool plan_has_control(const struct plan *plan);
