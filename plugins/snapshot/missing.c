/* A late joiner who is never told of a thing that the others hold. */
#include "checks.h"

enum { SHORTEST_THING = 4, LEAST_SUPPORT = 2 };

static bool was_seen_before(st_ctx *ctx, const st_history *history, uint64_t end,
                            const st_value *value)
{
    for (uint64_t i = 0; i < end; i++)
        if (st_field_with(ctx, history->events[i], value))
            return true;
    return false;
}

static bool reaches(st_ctx *ctx, const st_history *history, const st_step *step, uint32_t agent,
                    const st_value *value)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (history->events[i]->agent == agent && st_is_news(history->events[i]) &&
            st_field_with(ctx, history->events[i], value))
            return true;
    return false;
}

/* A thing is a new text that an action gave to everybody in the room. */
static bool is_a_thing(st_ctx *ctx, const st_history *history, uint64_t made, const st_event *event,
                       const st_field *field)
{
    const st_step *step = history->steps[made];
    const char *text = st_as_text(ctx, field->value);
    if (!text || strlen(text) < SHORTEST_THING || field->player != ST_NOBODY ||
        strcmp(text, event->type) == 0 ||
        was_seen_before(ctx, history, step->first_event, field->value))
        return false;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        if (st_is_present(history, made, agent) &&
            st_are_roommates(ctx, step, agent, step->agent) &&
            !reaches(ctx, history, step, agent, field->value))
            return false;
    return true;
}

/* The joiner may then have it for another reason, as with a common word. */
static bool came_again(st_ctx *ctx, const st_history *history, const st_step *step,
                       const st_step *join, const st_value *value)
{
    for (uint64_t i = step->end_event; i < join->first_event; i++)
        if (st_is_effect(history->events[i]) && st_field_with(ctx, history->events[i], value))
            return true;
    return false;
}

/* A plain word may name a stage, which passes by itself. */
static bool may_have_passed(st_ctx *ctx, const st_step *step, const st_step *join,
                            const st_field *field)
{
    return join->time_us - step->time_us > AT_ONCE_US &&
           !strpbrk(st_as_text(ctx, field->value), "0123456789 ");
}

/* Only the step just before a join is judged, since any later one might have removed the thing. */
void check_missing(st_ctx *ctx, const st_history *history, uint64_t made, uint64_t joined)
{
    const st_step *step = history->steps[made], *join = history->steps[joined];
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0;
             event->agent == step->agent && st_is_effect(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            if (!is_a_thing(ctx, history, made, event, field))
                continue;
            const char *subject = st_format(ctx, "%s: %s", step->action, field->subject);
            if (reaches(ctx, history, join, join->agent, field->value)) {
                if (!came_again(ctx, history, step, join, field->value))
                    st_learn(ctx, "in_snapshot", subject, true);
            } else if (made + 1 == joined && step->flags & ST_STEP_IS_CHANGE &&
                       !may_have_passed(ctx, step, join, field) &&
                       st_believes(ctx, "in_snapshot", subject) >= LEAST_SUPPORT) {
                st_report(
                    ctx,
                    ST_FINDING(.rule = "late_snapshot", .kind = st_sent_type(history, step),
                               .description = st_format(
                                   ctx,
                                   "agent-%u joins right after %s and is never told of %.60s "
                                   "(\"%s\"), which the others hold and other late joiners do get",
                                   join->agent, step->action, st_to_json(ctx, field->value),
                                   field->subject),
                               .metadata = st_point_at(ctx, i, field)));
                return;
            }
        }
    }
}
