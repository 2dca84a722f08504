/* A server that grows for a player who does not read. */
#include "checks.h"

enum { BYTES_PER_MIB = 1 << 20, LEAST_GROWTH_MIB = 10, TIMES_THE_CONTROL = 3 };

/* In MiB, from the second reading after the last step. */
static double steady_growth(st_ctx *ctx, const st_history *history, uint64_t *last_reading)
{
    double first = 0, last = 0;
    uint32_t readings = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        if (history->events[i]->kind != ST_EVENT_MEMORY ||
            history->events[i]->step + 1 < history->step_count)
            continue;
        double now = st_as_number(ctx, history->events[i]->value, 0) / BYTES_PER_MIB;
        /* The first seconds also fill the socket's buffers. */
        first = ++readings <= 2 ? now : first;
        last = now;
        *last_reading = i;
    }
    return last - first;
}

void check_memory(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    const st_step *last = history->steps[history->step_count - 1];
    if (last->kind == ST_STEP_ACTS && history->step_count > 1)
        last = history->steps[history->step_count - 2];
    uint64_t reading = 0;
    double growth = last->kind == ST_STEP_STOPS_READING ? steady_growth(ctx, history, &reading) : 0,
           usual =
               experiment->control ? steady_growth(ctx, experiment->control, &(uint64_t){0}) : 0;
    if (growth >= LEAST_GROWTH_MIB && growth >= TIMES_THE_CONTROL * usual)
        st_report(ctx, ST_FINDING(.rule = "unbounded_memory",
                                  .description =
                                      st_format(ctx,
                                                "While agent-%u does not read, the server grows by "
                                                "%.0f MiB in %.0f s. While it reads, by %.0f MiB",
                                                last->agent, growth,
                                                (double)(history->end_us - last->time_us) / 1e6,
                                                usual > 0 ? usual : 0),
                                  .metadata = st_point_at(ctx, reading, NULL)));
}
