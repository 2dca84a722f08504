/* Checks who the server says is in a room, and how many it lets in. */
#include <experiment.h>

/* A draft that never saw a dropped player removed declares a window at least this long. */
static const int64_t UNKNOWN_WINDOW_US = ST_SECONDS(600);

static bool is_first_of_its_list(const st_event *event, uint64_t index)
{
    for (uint64_t k = 0; k < index; k++)
        if (event->fields[k]->player != ST_NOBODY &&
            strcmp(event->fields[k]->list_subject, event->fields[index]->list_subject) == 0)
            return false;
    return event->fields[index]->player != ST_NOBODY;
}

static uint32_t players_named(const st_history *history, const st_event *event, const char *list)
{
    uint32_t count = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        count += st_times_named(event, list, agent) > 0;
    return count;
}

/* A roster is a list that names each of the receiver's roommates, and nobody twice. */
static void learn_roster(st_ctx *ctx, const st_history *history, const st_event *event,
                         const char *list)
{
    uint32_t missing = 0, twice = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++) {
        uint32_t times = st_times_named(event, list, agent);
        twice += times > 1;
        missing += !times && agent != event->agent && event->step &&
                   st_is_present(history, event->step - 1, agent) &&
                   st_is_present(history, event->step, agent) &&
                   st_are_roommates(ctx, history->steps[event->step], agent, event->agent);
    }
    if (twice || missing || players_named(history, event, list) > 1)
        st_learn(ctx, "roster", list, !twice && !missing);
}

/* A game may let two players choose one name. */
static bool was_chosen_by_two(st_ctx *ctx, const st_history *history, const st_field *field)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (event->kind == ST_EVENT_SENT && (int32_t)event->agent != field->player &&
            history->steps[event->step]->flags & ST_STEP_MISBEHAVES &&
            st_field_with(ctx, event, field->value))
            return true;
    }
    return false;
}

static void check_twice(st_ctx *ctx, const st_history *history, uint64_t index, const char *list)
{
    const st_event *event = history->events[index];
    for (uint64_t k = event->field_count; k-- > 0;) {
        const st_field *field = event->fields[k];
        if (field->player == ST_NOBODY || strcmp(field->list_subject, list) != 0)
            continue;
        /* An agent that came back afresh may be there under an old id and a new one. */
        uint32_t times = 0;
        for (uint64_t j = 0; j < event->field_count; j++)
            times += strcmp(event->fields[j]->list_subject, list) == 0 &&
                     st_is_same(ctx, event->fields[j]->value, field->value);
        if (times > 1 && !was_chosen_by_two(ctx, history, field))
            st_report(ctx,
                      ST_FINDING(.rule = "listed_twice", .cooldown_us = ST_ONCE,
                                 .description = st_format(ctx,
                                                          "\"%s\" lists agent-%d twice, and in "
                                                          "honest play lists each player once",
                                                          list, field->player),
                                 .metadata = st_point_at(ctx, index, field)));
    }
}

struct ghost {
    const st_step *left;
    uint64_t event;
    const st_field *field;
};

static const st_field *roster_entry(st_ctx *ctx, const st_event *event, uint32_t agent)
{
    for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++)
        if (event->fields[k]->player == (int32_t)agent &&
            st_believes(ctx, "roster", event->fields[k]->list_subject))
            return event->fields[k];
    return NULL;
}

/* Finds a player who has gone, and whom the witness that joined last is still told of. */
static bool find_ghost(st_ctx *ctx, const st_history *history, struct ghost *ghost)
{
    uint64_t last = history->step_count - 1;
    const st_step *witness = history->steps[last];
    if (witness->kind != ST_STEP_JOINS || !st_is_present(history, last, witness->agent))
        return false;
    for (uint32_t agent = 0; agent < history->agent_count; agent++) {
        const st_step *left = st_last_move(history, last, agent);
        if (!left || (left->kind != ST_STEP_LEAVES && left->kind != ST_STEP_DROPS) ||
            witness->time_us - left->time_us < ST_SECONDS(1))
            continue;
        *ghost = (struct ghost){left, witness->first_event, NULL};
        for (uint64_t i = witness->first_event; i < witness->end_event && !ghost->field; i++)
            if (history->events[i]->agent == witness->agent)
                ghost->field = roster_entry(ctx, history->events[ghost->event = i], agent);
        const char *id = left->views[agent]->player_id;
        if (ghost->field || (*id && st_list_has(witness->views[witness->agent]->players, id)))
            return true;
    }
    return false;
}

static void check_ghost(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    struct ghost ghost, other;
    if (!find_ghost(ctx, history, &ghost))
        return;
    int64_t gone_us = history->steps[history->step_count - 1]->time_us - ghost.left->time_us;
    /* A control in which the player leaves in the same way shows that its time is up. Otherwise
     * only the adapter knows. */
    bool is_certain = ghost.left->kind == ST_STEP_LEAVES && *ghost.left->action;
    if (control) {
        uint64_t last = control->step_count - 1;
        const st_step *left = st_last_move(control, last, ghost.left->agent);
        if (!left || !st_is_present(control, last, control->steps[last]->agent) ||
            find_ghost(ctx, control, &other) ||
            (left->kind != ST_STEP_LEAVES && left->kind != ST_STEP_DROPS))
            return;
        is_certain |= left->kind == ST_STEP_DROPS;
    }
    if (!is_certain && control && ctx->run->reconnect_window_us < UNKNOWN_WINDOW_US &&
        gone_us < ctx->run->reconnect_window_us)
        return;
    is_certain |= !control || ctx->run->reconnect_window_us < UNKNOWN_WINDOW_US;
    st_report(ctx, ST_FINDING(.rule = "ghost", .severity = is_certain ? ST_BUG : ST_WARNING,
                              .description = st_format(
                                  ctx,
                                  "%.1f s after agent-%u has gone, a newcomer is still told that "
                                  "it is there. In the control it is removed by then",
                                  (double)gone_us / 1e6, ghost.left->agent),
                              .metadata = st_point_at(ctx, ghost.event, ghost.field)));
}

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

static void check_overfill(st_ctx *ctx, const st_experiment *experiment)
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

/* A refused join shows a room's limit, if nobody has acted and so started a game. */
static void check_limit(st_ctx *ctx, const st_history *history)
{
    uint32_t limit = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        const st_step *step = history->steps[event->step];
        if (!limit &&
            (step->kind != ST_STEP_JOINS || step->flags & (ST_STEP_MISBEHAVES | ST_STEP_TOGETHER) ||
             step->agent >= ctx->run->group_size))
            return;
        if (!limit && step->flags & ST_STEP_REFUSED &&
            !st_is_present(history, event->step, step->agent))
            limit = present_count(history, event->step) == step->agent ? step->agent : 1;
        for (uint64_t k = 0;
             limit > 1 && event->agent < limit && st_is_news(event) && k < event->field_count;
             k++) {
            const char *list = event->fields[k]->list_subject;
            uint32_t count = 0;
            if (!is_first_of_its_list(event, k) || !st_believes(ctx, "roster", list))
                continue;
            for (uint32_t agent = 0; agent < history->agent_count; agent++)
                count +=
                    st_times_named(event, list, agent) && !is_gone(history, event->step, agent);
            if (count > limit)
                st_report(ctx,
                          ST_FINDING(.rule = "overfill", .kind = "by another way in",
                                     .cooldown_us = ST_ONCE,
                                     .description = st_format(ctx,
                                                              "A room refuses a player when it "
                                                              "holds %u, yet \"%s\" later lists %u",
                                                              limit, list, count),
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

/* Whether somebody who listed the player has since been told that it is gone. */
static bool was_removed(const st_history *history, const st_step *left)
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

static void check_lost_seat(st_ctx *ctx, const st_experiment *experiment)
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

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++) {
            const char *list = event->fields[k]->list_subject;
            if (!is_first_of_its_list(event, k))
                continue;
            if (experiment->is_honest)
                learn_roster(ctx, history, event, list);
            else if (st_believes(ctx, "roster", list))
                check_twice(ctx, history, i, list);
        }
    }
    if (experiment->is_honest)
        return;
    st_checked(ctx, 1);
    check_ghost(ctx, experiment);
    check_overfill(ctx, experiment);
    check_limit(ctx, history);
    check_lost_seat(ctx, experiment);
}

static const st_rule rules[] = {
    {"ghost", "A player who has gone is still listed", ST_BUG, 0},
    {"listed_twice", "A player is listed twice", ST_BUG, 0},
    {"overfill", "A room holds more players than it should", ST_BUG, 0},
    {"lost_seat", "A free seat cannot be taken", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "roster",
        .version = "1",
        .help = "In a hunt: ghosts, players listed twice, overfilled rooms and lost seats",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
