/* Checks that a player who joins late is told what the others hold. */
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
static void compare(st_ctx *ctx, const st_history *history, uint64_t made, uint64_t joined)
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

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    for (uint64_t joined = 1; joined < history->step_count; joined++) {
        const st_step *join = history->steps[joined];
        if (join->kind != ST_STEP_JOINS || join->flags & (ST_STEP_MISBEHAVES | ST_STEP_REFUSED) ||
            !st_is_present(history, joined, join->agent))
            continue;
        st_checked(ctx, 1);
        for (uint64_t made = 0; made < joined; made++) {
            const st_step *step = history->steps[made];
            if (step->kind != ST_STEP_ACTS || step->flags & ST_STEP_MISBEHAVES ||
                !st_succeeded(step) || !st_is_present(history, joined, step->agent) ||
                !st_are_roommates(ctx, join, step->agent, join->agent))
                continue;
            compare(ctx, history, made, joined);
            if (made + 1 == joined && step->flags & ST_STEP_IS_CHANGE &&
                join->time_us - step->time_us <= AT_ONCE_US)
                check_stale_entry(ctx, experiment, joined);
        }
    }
}

static const st_rule rules[] = {
    {"late_snapshot", "A late joiner lacks what the others hold", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "snapshot",
        .version = "1",
        .help = "In a hunt: a late joiner who lacks what the others were told",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
