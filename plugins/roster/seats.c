/* Checks how many players a room lets in. */
#include "checks.h"

/* The most players that any roster, or any agent's view, had at once. */
static uint32_t fullest(st_ctx *ctx, const st_history *history, uint64_t *event_index)
{
    uint32_t most = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++) {
            const char *list = event->fields[k]->list_subject;
            if (!is_first_of_its_list(event, k) || !st_believes(ctx, "roster", list) ||
                players_named(history, event, list) <= most)
                continue;
            most = players_named(history, event, list);
            *event_index = i;
        }
    }
    const st_step *last = history->steps[history->step_count - 1];
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        if (*last->views[agent]->room && last->views[agent]->player_count >= most)
            most = last->views[agent]->player_count + 1;
    return most;
}

static uint32_t present_count(const st_history *history, uint64_t step)
{
    uint32_t count = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        count += st_is_present(history, step, agent);
    return count;
}

static uint32_t let_in(const st_history *history)
{
    uint32_t count = 0;
    for (uint64_t i = 0; i < history->step_count; i++)
        count += history->steps[i]->kind == ST_STEP_JOINS &&
                 !(history->steps[i]->flags & ST_STEP_REFUSED);
    return count;
}

void check_overfill(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    uint32_t joiners = 0, at_once = 0;
    for (uint64_t i = 0; i < history->step_count; i++) {
        joiners += history->steps[i]->kind == ST_STEP_JOINS;
        at_once +=
            history->steps[i]->kind == ST_STEP_JOINS && history->steps[i]->flags & ST_STEP_TOGETHER;
    }
    uint64_t event = 0;
    uint32_t admitted = at_once ? fullest(ctx, history, &event) : 0,
             in_turn = at_once && experiment->control
                           ? fullest(ctx, experiment->control, &(uint64_t){0})
                           : 0;
    /* With no list of players, the refusals tell. */
    if (at_once && admitted < 2 && in_turn < 2) {
        admitted = let_in(history);
        in_turn = experiment->control ? let_in(experiment->control) : 0;
    }
    if (admitted > in_turn && (!experiment->control || (in_turn > 1 && in_turn < joiners)))
        st_report(ctx, ST_FINDING(.rule = "overfill",
                                  .description =
                                      st_format(ctx,
                                                "A room holds %u players when they join in the "
                                                "same instant, but only %u when they join in turn",
                                                admitted, in_turn),
                                  .metadata = st_point_at(ctx, event, NULL)));
}

static bool is_gone(const st_history *history, uint64_t step, uint32_t agent)
{
    const st_step *move = st_last_move(history, step, agent);
    return move && (move->kind == ST_STEP_LEAVES || move->kind == ST_STEP_DROPS);
}

/* Whether one entry has a word or a flag of its own where all others agree, as a spectator's has.
 */
static bool has_an_odd_entry(st_ctx *ctx, const st_event *event, uint32_t agent)
{
    for (uint64_t i = 0; i < event->field_count; i++) {
        const st_field *own = event->fields[i], *usual = NULL;
        bool is_odd = own->owner == (int32_t)agent && st_type_of(ctx, own->value) != ST_NUMBER;
        for (uint64_t k = 0; is_odd && k < event->field_count; k++) {
            const st_field *other = event->fields[k];
            if (k == i || strcmp(other->subject, own->subject) != 0)
                continue;
            usual = usual ? usual : other;
            is_odd = st_is_same(ctx, usual->value, other->value) &&
                     !st_is_same(ctx, own->value, other->value);
        }
        if (is_odd && usual)
            return true;
    }
    return false;
}

/* A refused join shows a room's limit, if nobody has acted and so started a game. Or 0. */
static uint32_t limit_shown(const st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 0; i + 1 < history->step_count; i++) {
        const st_step *step = history->steps[i];
        if (step->kind != ST_STEP_JOINS || step->flags & ST_STEP_MISBEHAVES ||
            history->steps[i + 1]->flags & ST_STEP_TOGETHER || step->agent >= ctx->run->group_size)
            return 0;
        if (step->flags & ST_STEP_REFUSED && !st_is_present(history, i, step->agent))
            return present_count(history, i) == step->agent ? step->agent : 0;
    }
    return 0;
}

void check_limit(st_ctx *ctx, const st_history *history)
{
    uint32_t refused_at = limit_shown(ctx, history), limit = refused_at;
    for (uint64_t i = 0; refused_at > 1 && i < history->event_count; i++) {
        const st_event *event = history->events[i];
        const st_step *step = history->steps[event->step];
        for (uint64_t k = 0;
             event->agent < refused_at && st_is_news(event) && k < event->field_count; k++) {
            const char *list = event->fields[k]->list_subject;
            uint32_t count = 0;
            if (!is_first_of_its_list(event, k) || !st_believes(ctx, "roster", list))
                continue;
            for (uint32_t agent = 0; agent < history->agent_count; agent++)
                count +=
                    st_times_named(event, list, agent) && !is_gone(history, event->step, agent);
            if (count <= limit)
                continue;
            /* The usual way in has counted the seats, so this list holds more than those. */
            if ((step->kind == ST_STEP_JOINS &&
                 !st_last_move(history, event->step - 1, step->agent)) ||
                has_an_odd_entry(ctx, event, step->agent))
                limit = count;
            else
                st_report(ctx,
                          ST_FINDING(.rule = "overfill", .kind = "by another way in",
                                     .cooldown_us = ST_ONCE,
                                     .description = st_format(ctx,
                                                              "A room refuses a player when it "
                                                              "holds %u, yet \"%s\" later lists %u",
                                                              refused_at, list, count),
                                     .metadata = st_point_at(ctx, i, NULL)));
        }
    }
}

/* Returns the last departure, if the room was full before it and nobody has acted since it last
 * filled. An action may have started a game. A room may close with its first player, unless it has
 * let somebody in since. */
static const st_step *departure_from_full_room(const st_ctx *ctx, const st_history *history,
                                               bool ignores_actions, uint32_t *most)
{
    const st_step *left = NULL;
    bool may_be_closed = false;
    for (uint64_t i = 0; i + 1 < history->step_count; i++) {
        const st_step *step = history->steps[i];
        if (step->kind == ST_STEP_ACTS || step->kind == ST_STEP_SENDS) {
            *most = ignores_actions ? *most : 0;
        } else if (step->kind == ST_STEP_JOINS && st_is_present(history, i, step->agent)) {
            *most = present_count(history, i) > *most ? present_count(history, i) : *most;
            const char *first_room = history->steps[0]->views[0]->room;
            may_be_closed &=
                (step->agent < 2 || !st_is_present(history, i, 1) ||
                 !st_are_roommates(ctx, step, 1, step->agent)) &&
                (!*first_room || strcmp(step->views[step->agent]->room, first_room) != 0);
        } else {
            may_be_closed |= step->kind != ST_STEP_JOINS && !step->agent;
        }
        left = step->kind == ST_STEP_LEAVES || step->kind == ST_STEP_DROPS ? step : left;
    }
    return may_be_closed ? NULL : left;
}

bool was_removed(const st_history *history, const st_step *left)
{
    uint64_t last = history->step_count - 1;
    for (uint64_t i = 0; history->steps[i] != left; i++) {
        const char *id = history->steps[i]->views[left->agent]->player_id;
        for (uint32_t agent = 0; *id && agent < history->agent_count; agent++)
            if (st_is_present(history, last, agent) &&
                st_list_has(history->steps[i]->views[agent]->players, id) &&
                !st_list_has(history->steps[last]->views[agent]->players, id))
                return true;
    }
    return false;
}

/* The actions are then the same in both, so they did not close the room. */
static bool differs_only_in_who_leaves(const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t last = history->step_count - 1;
    if (!last || !(history->steps[last - 1]->flags & ST_STEP_IS_CHANGE) ||
        history->steps[last - 1]->kind == ST_STEP_ACTS ||
        (control && control->step_count != history->step_count))
        return false;
    for (uint64_t i = 0; control && i < last; i++)
        if (control->steps[i]->kind != history->steps[i]->kind ||
            (control->steps[i]->flags ^ history->steps[i]->flags) & ST_STEP_REFUSED ||
            (control->steps[i]->agent != history->steps[i]->agent) != (i == last - 1))
            return false;
    return true;
}

void check_lost_seat(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t last = history->step_count - 1;
    uint32_t most = 0, now = present_count(history, last);
    const st_step *joiner = history->steps[last],
                  *left = departure_from_full_room(ctx, history,
                                                   differs_only_in_who_leaves(experiment), &most);
    if (!left || joiner->kind != ST_STEP_JOINS || joiner->flags & ST_STEP_MISBEHAVES ||
        st_last_move(history, last - 1, joiner->agent) ||
        st_is_present(history, last, joiner->agent) || now >= most || !now)
        return;
    uint64_t end = control ? control->step_count - 1 : 0;
    if (control &&
        (!st_is_present(control, end, joiner->agent) || present_count(control, end) <= now))
        return;
    /* A seat may rightly be kept for a player who dropped, unless the control shows that it is not.
     */
    const st_step *other = control ? NULL : left;
    const char *room = "";
    for (uint64_t i = 1; control && i < end; i++) {
        if (control->steps[i]->kind != ST_STEP_LEAVES && control->steps[i]->kind != ST_STEP_DROPS)
            continue;
        other = control->steps[i];
        room = control->steps[i - 1]->views[other->agent]->room;
    }
    /* With no refusal, the player may be waiting for a match, unless the control gave it the seat.
     */
    if (control && !(joiner->flags & ST_STEP_REFUSED) &&
        (!other || strcmp(room, control->steps[end]->views[joiner->agent]->room) != 0))
        return;
    bool may_be_kept = !*left->action && (!other || other->kind != left->kind || *other->action) &&
                       !(other && other->kind == ST_STEP_DROPS);
    int64_t window_us = ctx->run->reconnect_window_us;
    if (!may_be_kept || joiner->time_us - left->time_us > window_us ||
        (window_us >= UNKNOWN_WINDOW_US && was_removed(history, left)))
        st_report(ctx, ST_FINDING(.rule = "lost_seat",
                                  .description =
                                      st_format(ctx,
                                                "A room that held %u players has %u left, yet "
                                                "refuses agent-%u. In the control it is let in",
                                                most, now, joiner->agent),
                                  .metadata = st_point_at(ctx, joiner->end_event - 1, NULL)));
}

/* The longest list of players that the agent was sent. It counts bots too. */
static uint32_t longest_roster(st_ctx *ctx, const st_history *history, uint32_t agent)
{
    uint32_t longest = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; event->agent == agent && k < event->field_count; k++) {
            uint32_t count = 0;
            if (!is_first_of_its_list(event, k) ||
                !st_believes(ctx, "roster", event->fields[k]->list_subject))
                continue;
            for (uint64_t j = 0; j < event->field_count; j++)
                count += strcmp(event->fields[j]->subject, event->fields[k]->subject) == 0;
            longest = count > longest ? count : longest;
        }
    }
    return longest;
}

/* An action leaves the room open, yet it then fills up too soon. A host, or an action that names
 * the number, may have meant to set that limit. */
void check_shrunken_room(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t last = history->step_count - 1, acted = last;
    while (acted && history->steps[acted]->kind == ST_STEP_JOINS &&
           !(history->steps[acted]->flags & (ST_STEP_MISBEHAVES | ST_STEP_IS_CHANGE)))
        acted--;
    const st_step *step = history->steps[acted], *joiner = history->steps[last];
    uint32_t now = present_count(history, last);
    if (step->kind != ST_STEP_ACTS || !(step->flags & ST_STEP_IS_CHANGE) ||
        step->flags & ST_STEP_MISBEHAVES || !st_succeeded(step) ||
        st_believes(ctx, "host_only", step->action) || !(joiner->flags & ST_STEP_REFUSED) ||
        st_is_present(history, last, joiner->agent) || now <= present_count(history, acted) ||
        longest_roster(ctx, history, now - 1) != now ||
        st_field_with(ctx, history->events[step->first_event], st_int(ctx, now)) ||
        (control && !st_is_present(control, control->step_count - 1, joiner->agent)))
        return;
    for (uint64_t i = 0; i < acted; i++)
        if (history->steps[i]->kind != ST_STEP_ACTS && history->steps[i]->kind != ST_STEP_JOINS)
            return;
    st_report(ctx, ST_FINDING(.rule = "lost_seat", .kind = st_sent_type(history, step),
                              .description = st_format(
                                  ctx,
                                  "After %s, a room still lets players in, but refuses agent-%u "
                                  "when it holds %u. In the control it is let in",
                                  step->action, joiner->agent, now),
                              .metadata = st_point_at(ctx, joiner->end_event - 1, NULL)));
}
