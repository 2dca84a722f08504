/* An input that shows only in the periodic messages, and there for the wrong player. */
#include "checks.h"

/* Returns the last message before event `end` that is like this one, or NULL; and moves `end`. */
static const st_event *previous(const st_history *history, const st_event *like, uint64_t *end)
{
    while (*end) {
        const st_event *event = history->events[--*end];
        if (event->agent == like->agent && st_is_news(event) &&
            strcmp(event->type, like->type) == 0)
            return event;
    }
    return NULL;
}

/* Returns the only player with a value that stood still before the step and differs after it. */
static int32_t only_one_moved(st_ctx *ctx, const st_history *history, const st_step *step,
                              uint64_t *event_index, const st_field **moved)
{
    int32_t found = ST_NOBODY;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        if (!st_is_news(event) || !(event->flags & ST_EVENT_PERIODIC) ||
            event->agent != step->agent)
            continue;
        uint64_t end = step->first_event;
        const st_event *before = previous(history, event, &end),
                       *earlier = previous(history, event, &end);
        for (uint64_t k = 0; k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            const st_value *still = field->owner == ST_NOBODY ? NULL : st_value_like(before, field);
            if (!still || field->value != st_value_like(event, field) ||
                !st_is_same(ctx, still, st_value_like(earlier, field)) ||
                st_is_same(ctx, still, field->value))
                continue;
            if (found != ST_NOBODY && found != field->owner)
                return ST_NOBODY;
            found = field->owner;
            *event_index = i;
            *moved = field;
        }
    }
    return found;
}

void check_ticks(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
{
    const st_history *history = experiment->history, *control = experiment->control;
    const st_step *step = history->steps[index];
    const st_field *moved = NULL, *own = NULL;
    uint64_t event = 0;
    int32_t victim = only_one_moved(ctx, history, step, &event, &moved);
    if (victim == ST_NOBODY || victim == (int32_t)step->agent || step->flags & ST_STEP_REFUSED ||
        (control && (index >= control->step_count ||
                     only_one_moved(ctx, control, control->steps[index], &(uint64_t){0}, &own) !=
                         (int32_t)step->agent)))
        return;
    st_report(ctx,
              ST_FINDING(.rule = "acts_as_another", .kind = st_sent_type(history, step),
                         .description = st_format(
                             ctx,
                             "agent-%u sends %s, and \"%s\" changes for agent-%d instead of for "
                             "the sender",
                             step->agent, step->action, moved->subject, victim),
                         .metadata = st_point_at(ctx, event, moved)));
}
