/* A room in which nobody can go on after a player has left. */
#include "checks.h"

static bool can_do_before(const st_history *history, const char *action, uint64_t end)
{
    for (uint64_t i = 0; i < end; i++)
        if (history->steps[i]->flags & ST_STEP_IS_TRY &&
            strcmp(history->steps[i]->action, action) == 0 && st_succeeded(history->steps[i]))
            return true;
    return false;
}

static bool can_do(const st_history *history, const char *action)
{
    return can_do_before(history, action, history->step_count);
}

/* Such as chat that only a drawing player is refused. It shows nothing about whose turn it is. */
static bool is_open_to_all(const st_history *history, const char *action)
{
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->flags & ST_STEP_IS_TRY &&
            st_is_present(history, i, history->steps[i]->agent) &&
            strcmp(history->steps[i]->action, action) == 0 && !st_succeeded(history->steps[i]))
            return false;
    return true;
}

/* An action is gated if it is refused to one player and then, with nothing done between, allowed to
 * another. */
void learn_gates(st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 1; i < history->step_count; i++) {
        const st_step *step = history->steps[i], *before = history->steps[i - 1];
        if (step->flags & before->flags & ST_STEP_IS_TRY &&
            strcmp(step->action, before->action) == 0 && st_succeeded(step) &&
            !st_succeeded(before) && st_is_present(history, i, before->agent) &&
            st_are_roommates(ctx, step, step->agent, before->agent) &&
            st_is_same(ctx, step->params, before->params))
            st_learn(ctx, "gated", step->action, true);
    }
}

/* Returns the last departure before the tries, as an index; or 0. */
static uint64_t departure_in(const st_history *history)
{
    uint64_t found = 0;
    for (uint64_t i = 0; i < history->step_count && !(history->steps[i]->flags & ST_STEP_IS_TRY);
         i++)
        found =
            history->steps[i]->kind == ST_STEP_LEAVES || history->steps[i]->kind == ST_STEP_DROPS
                ? i
                : found;
    return found;
}

static bool has_message_like(st_ctx *ctx, const st_history *history, const st_event *like,
                             const st_field *field)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (st_is_news(event) && strcmp(event->type, like->type) == 0 &&
            (!field || st_field_with(ctx, event, field->value)))
            return true;
    }
    return false;
}

/* A game that is rightly over says so: by a type of message, or a word, that the control never has.
 * Other actions than the blocked one may be refused just because that one is. */
static bool tells_of_an_end(st_ctx *ctx, const st_history *history, uint64_t left, uint64_t last,
                            const st_history *control, const char *blocked)
{
    for (uint64_t i = history->steps[left]->first_event; i < history->steps[last]->end_event; i++) {
        const st_event *event = history->events[i];
        const st_step *step = history->steps[event->step];
        if (step->flags & ST_STEP_IS_TRY && strcmp(step->action, blocked) != 0 &&
            !(st_succeeded(step) && st_believes(ctx, "gated", step->action)))
            continue;
        if (!st_is_news(event) || event->agent == history->steps[left]->agent)
            continue;
        if (!has_message_like(ctx, control, event, NULL))
            return true;
        for (uint64_t k = 0; k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            bool is_old = false;
            for (uint64_t j = 0; j < history->steps[left]->first_event && !is_old; j++)
                is_old = st_field_with(ctx, history->events[j], field->value);
            if (st_as_text(ctx, field->value) && field->player == ST_NOBODY && !is_old &&
                !has_message_like(ctx, control, event, field))
                return true;
        }
    }
    return false;
}

static bool has_the_same_texts(st_ctx *ctx, const st_event *event, const st_event *other)
{
    for (uint64_t i = 0; i < event->field_count; i++)
        if (st_as_text(ctx, event->fields[i]->value) && event->fields[i]->player == ST_NOBODY &&
            !st_field_with(ctx, other, event->fields[i]->value))
            return false;
    return true;
}

/* A refusal that the control gives while play goes on shows that the server has not ended it. */
static bool is_given_in_play(st_ctx *ctx, const st_history *control, const st_step *step,
                             const st_event *refusal)
{
    bool was_given = false;
    for (uint64_t i = 0; refusal->flags & ST_MESSAGE_REFUSAL && i < control->step_count; i++) {
        const st_step *same = control->steps[i];
        if (strcmp(same->action, step->action) != 0)
            continue;
        if (was_given && st_succeeded(same))
            return true;
        was_given |= same->flags & ST_STEP_REFUSED && can_do_before(control, step->action, i) &&
                     has_the_same_texts(ctx, refusal, control->events[same->end_event - 1]);
    }
    return false;
}

/* A game may rightly wait for a player whose seat it still keeps. */
static bool may_be_awaited(const st_history *history, uint64_t left, uint64_t last)
{
    const st_step *step = history->steps[left];
    const char *id = history->steps[left - 1]->views[step->agent]->player_id;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        if (st_is_present(history, last, agent) &&
            st_list_has(history->steps[left - 1]->views[agent]->players, id) &&
            !st_list_has(history->steps[last]->views[agent]->players, id))
            return false;
    return !*step->action;
}

void check_stuck(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t left = departure_in(history), last = history->step_count - 1, refusal = 0;
    const char *blocked = NULL;
    uint32_t remaining = 0;
    while (last && !(history->steps[last]->flags & ST_STEP_IS_TRY))
        last--;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        remaining += st_is_present(history, last, agent);
    for (uint64_t i = left; left && remaining > 1 && i <= last; i++) {
        const st_step *step = history->steps[i];
        if (!(step->flags & ST_STEP_IS_TRY) || !st_believes(ctx, "gated", step->action) ||
            is_open_to_all(history, step->action))
            continue;
        /* The others may first finish a stage, such as a vote, and only then wait for ever. */
        if (st_succeeded(step) && 2 * (i - left) > last - left)
            return;
        if (step->end_event > step->first_event && !can_do(history, step->action) &&
            (!control ||
             (can_do(control, step->action) &&
              (is_given_in_play(ctx, control, step, history->events[step->end_event - 1]) ||
               !tells_of_an_end(ctx, history, left, last, control, step->action))))) {
            blocked = step->action;
            refusal = step->end_event - 1;
        }
    }
    uint64_t other = control ? departure_in(control) : 0;
    bool goes_sooner = other && control->steps[other]->agent == history->steps[left]->agent;
    if (!blocked || (control && !other) || (goes_sooner && may_be_awaited(history, left, last)))
        return;
    st_report(ctx,
              ST_FINDING(.rule = "stuck_room",
                         .description = st_format(
                             ctx,
                             "Once agent-%u has gone, none of the %u others can %s, and nothing "
                             "tells them why. When %s, they can",
                             history->steps[left]->agent, remaining, blocked,
                             goes_sooner ? "it goes one step sooner" : "another player goes instead"),
                         .metadata = st_point_at(ctx, refusal, NULL)));
}
