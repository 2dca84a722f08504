#include "base/clock.h"
#include "report/timeline.h"

#include <criterion/criterion.h>
#include <math.h>

Test(timeline, a_long_run_keeps_its_rate_and_its_one_spike_in_bounded_room)
{
    const int64_t hour_us = 3600LL * US_PER_SECOND, spike_at_us = 1234LL * US_PER_SECOND;
    struct timeline *timeline = timeline_new(hour_us);
    static struct tally tally;
    for (int64_t now_us = PUBLISH_US; now_us <= hour_us; now_us += PUBLISH_US) {
        tally.count.sent += 2000;
        histogram_add(&tally.latency, now_us == spike_at_us ? 900 * US_PER_MS : US_PER_MS);
        timeline_note(timeline, &tally, now_us + PUBLISH_US / 4);
    }
    cr_assert(timeline->count >= MOST_INTERVALS / 2 && timeline->count < MOST_INTERVALS);
    for (const struct interval *interval = timeline->intervals;
         interval < timeline->intervals + timeline->count; interval++) {
        bool has_spike =
            interval->time_us >= spike_at_us && interval->time_us - timeline->step_us < spike_at_us;
        cr_expect_eq(interval->figures[FIGURE_SENT], 10000);
        cr_expect(fabs(interval->figures[FIGURE_MAX] / (has_spike ? 900 : 1) - 1) < 0.01);
    }
    free(timeline);
}
