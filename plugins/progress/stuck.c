/* A room in which nobody can go on after a player has left. */
#include "checks.h"

static bool can_do(const st_history *history, const char *action)
{
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->flags & ST_STEP_IS_TRY &&
            strcmp(history->steps[i]->action, action) == 0 && st_succeeded(history->steps[i]))
            return true;
    return false;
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
        if (step->kind == ST_STEP_ACTS && st_succeeded(step))
            st_learn(ctx, "host_only", step->action, step->agent % ctx->run->group_size == 0);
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

/* Other actions than the blocked one may be refused just because that one is. */
static bool tells_of_an_end(st_ctx *ctx, const st_history *history, uint64_t left, uint64_t last,
                            const st_history *control, const char *blocked)
{
    for (uint64_t i = history->steps[left]->first_event; i < history->steps[last]->end_event; i++) {
        const st_step *step = history->steps[history->events[i]->step];
        if ((!(step->flags & ST_STEP_IS_TRY) || strcmp(step->action, blocked) == 0 ||
             (st_succeeded(step) && st_believes(ctx, "gated", step->action))) &&
            may_tell_of_an_end(ctx, history, history->steps[left], history->events[i], control))
            return true;
    }
    return false;
}

/* Returns the index of the step's refusal, or else of its last event. */
static uint64_t answer_to(const st_history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (history->events[i]->agent == step->agent &&
            history->events[i]->flags & ST_MESSAGE_REFUSAL)
            return i;
    return step->end_event - 1;
}

static bool has_the_same_texts(st_ctx *ctx, const st_event *event, const st_event *other)
{
    for (uint64_t i = 0; i < event->field_count; i++)
        if (st_as_text(ctx, event->fields[i]->value) && event->fields[i]->player == ST_NOBODY &&
            !st_field_with(ctx, other, event->fields[i]->value))
            return false;
    return true;
}

/* A refusal that only ever follows a success in the control says that the move is still under way.
 * One that also comes before a success, as "not your turn" does, fits a game that is over too. */
static bool says_move_is_under_way(st_ctx *ctx, const st_history *control, const st_step *step,
                                   const st_event *refusal)
{
    bool has_worked = false, has_followed = false;
    for (uint64_t i = 0; refusal->flags & ST_MESSAGE_REFUSAL && i < control->step_count; i++) {
        const st_step *same = control->steps[i];
        if (strcmp(same->action, step->action) != 0 || !(same->flags & ST_STEP_IS_TRY))
            continue;
        bool is_given = same->flags & ST_STEP_REFUSED &&
                        has_the_same_texts(ctx, refusal, control->events[answer_to(control, same)]);
        const st_step *next = control->steps[i + (i + 1 < control->step_count)];
        if (is_given &&
            (!has_worked || (strcmp(next->action, step->action) == 0 && st_succeeded(next) &&
                             next->time_us - same->time_us < ST_MS(500))))
            return false;
        has_followed |= is_given;
        has_worked |= st_succeeded(same);
    }
    return has_followed;
}

static uint64_t last_try_in(const st_history *history)
{
    uint64_t last = history->step_count - 1;
    while (last && !(history->steps[last]->flags & ST_STEP_IS_TRY))
        last--;
    return last;
}

/* A player who has heard nothing since the departure, while others have, may be out of the room. */
static uint32_t count_remaining(const st_history *history, uint64_t left, uint64_t last)
{
    uint32_t present = 0, hearing = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++) {
        bool has_heard = false;
        for (uint64_t i = history->steps[left]->first_event; i < history->event_count; i++)
            has_heard |= history->events[i]->agent == agent && st_is_news(history->events[i]) &&
                         history->steps[history->events[i]->step]->agent != agent;
        present += st_is_present(history, last, agent);
        hearing += has_heard && st_is_present(history, last, agent);
    }
    return hearing ? hearing : present;
}

/* What the action names, such as a lot on sale, may have gone with the player. */
static bool names_what_left(st_ctx *ctx, const st_history *history, const st_step *left,
                            const st_step *step)
{
    const st_event *sent = history->events[step->first_event];
    for (uint64_t i = left->first_event; i < left->end_event; i++) {
        for (uint64_t k = 0; st_is_effect(history->events[i]) && k < sent->field_count; k++) {
            const st_field *own = sent->fields[k],
                           *told = st_field_with(ctx, history->events[i], own->value);
            if (told && own->player == ST_NOBODY && *st_key_of(own) > '9' &&
                strcmp(st_key_of(own), st_key_of(told)) == 0)
                return true;
        }
    }
    return false;
}

static bool is_a_gated_try(st_ctx *ctx, const st_history *history, const st_step *step)
{
    return step->flags & ST_STEP_IS_TRY && st_believes(ctx, "gated", step->action) &&
           !is_open_to_all(history, step->action);
}

/* The others may first finish a stage, such as a vote, and only then wait for ever. */
static bool play_goes_on(st_ctx *ctx, const st_history *history, uint64_t left, uint64_t last)
{
    for (uint64_t i = last; 2 * (i - left) > last - left; i--)
        if (st_succeeded(history->steps[i]) && is_a_gated_try(ctx, history, history->steps[i]))
            return true;
    return false;
}

/* An action that has not worked yet may only lack what it needs, unless nothing else works. */
static bool should_work(st_ctx *ctx, const st_history *history, uint64_t left, const char *action)
{
    bool has_worked = false, others_work = false;
    for (uint64_t i = 0; i < history->step_count; i++) {
        const st_step *step = history->steps[i];
        has_worked |= i < left && st_succeeded(step) && strcmp(step->action, action) == 0;
        others_work |= st_succeeded(step) && is_a_gated_try(ctx, history, step);
    }
    return has_worked || !others_work || st_believes(ctx, "host_only", action);
}

/* Returns the last try of an action that nobody can do, though they can in the control. */
static const st_step *find_blocked(st_ctx *ctx, const st_experiment *experiment, uint64_t left,
                                   bool needs_a_host)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t last = last_try_in(history);
    const char *judged = "";
    for (uint64_t i = last; i > left; i--) {
        const st_step *step = history->steps[i];
        if (step->end_event == step->first_event || !st_is_present(history, i, step->agent) ||
            strcmp(step->action, judged) == 0)
            continue;
        judged = step->action;
        if ((!needs_a_host || st_believes(ctx, "host_only", step->action)) &&
            is_a_gated_try(ctx, history, step) && !can_do(history, step->action) &&
            should_work(ctx, history, left, step->action) &&
            !names_what_left(ctx, history, history->steps[left], step) &&
            (!control || (can_do(control, step->action) &&
                          (says_move_is_under_way(ctx, control, step,
                                                  history->events[answer_to(history, step)]) ||
                           !tells_of_an_end(ctx, history, left, last, control, step->action)))))
            return step;
    }
    return NULL;
}

void check_stuck(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t left = departure_in(history), last = last_try_in(history),
             other = control ? departure_in(control) : 0;
    uint32_t remaining = count_remaining(history, left, last), gone = history->steps[left]->agent;
    if (!left || last <= left || remaining < 2 ||
        (control && (!other || count_remaining(control, other, last_try_in(control)) > remaining)))
        return;
    bool says_goodbye = control && control->steps[other]->agent == gone,
         goes_on = play_goes_on(ctx, history, left, last);
    /* Play may go on without a host. That is wrong only if a host's goodbye does bring a new one.
     */
    if (is_awaited(ctx, history, left, history->steps[left + 1]->time_us) ||
        (goes_on && (gone || *history->steps[left]->action || (control && !says_goodbye))))
        return;
    const st_step *blocked = find_blocked(ctx, experiment, left, goes_on);
    if (blocked)
        st_report(ctx, ST_FINDING(.rule = "stuck_room",
                                  .description = st_format(
                                      ctx,
                                      "Once agent-%u has gone, none of the %u others can %s, and "
                                      "nothing tells them why. When %s, they can",
                                      gone, remaining, blocked->action,
                                      says_goodbye ? "it says that it leaves"
                                                   : "another player goes instead"),
                                  .metadata = st_point_at(ctx, answer_to(history, blocked), NULL)));
}
