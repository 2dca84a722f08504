/* Checks who the server says is in a room. */
#include "checks.h"

/* Whether the list named two players before anybody had acted. */
static bool is_filled_by_joins(const st_history *history, const st_event *now, const char *list)
{
    for (uint64_t i = 0; history->steps[history->events[i]->step]->kind == ST_STEP_JOINS &&
                         history->events[i] != now;
         i++)
        if (players_named(history, history->events[i], list) > 1)
            return true;
    return false;
}

/* A roster is a list that names each of the receiver's roommates, and nobody twice. An action may
 * later take a player off it, as when one becomes a spectator. */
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
    if (missing && !twice && history->steps[event->step]->kind != ST_STEP_JOINS &&
        is_filled_by_joins(history, event, list))
        return;
    if (twice || missing || players_named(history, event, list) > 1)
        st_learn(ctx, "roster", list, !twice && !missing);
}

/* A game may let two players choose one name, or one choose a name such as 0, which is also a
 * score.
 */
static bool is_chosen_and_ambiguous(st_ctx *ctx, const st_history *history, const st_field *field)
{
    const char *text = st_as_text(ctx, field->value);
    bool is_a_number = !text || !text[strspn(text, "0123456789.-")];
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (event->kind == ST_EVENT_SENT &&
            (is_a_number || (int32_t)event->agent != field->player) &&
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
            times += event->fields[j]->player == field->player &&
                     strcmp(event->fields[j]->list_subject, list) == 0 &&
                     st_is_same(ctx, event->fields[j]->value, field->value);
        if (times > 1 && !is_chosen_and_ambiguous(ctx, history, field))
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
        /* An action that mostly leaves, such as a journey, may lead to the same room. */
        const char *room = witness->views[agent]->room;
        if (*left->action && *room && witness->views[agent]->phase == ST_PLAYING &&
            strcmp(room, witness->views[witness->agent]->room) == 0 &&
            st_list_has(witness->views[agent]->players, witness->views[witness->agent]->player_id))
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
            (left->agent / ctx->run->group_size !=
                 control->steps[last]->agent / ctx->run->group_size &&
             !was_removed(control, left)) ||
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

/* Returns a roster that the last step's joiner got with this agent in it, or NULL. */
static const st_event *shown_to_witness(st_ctx *ctx, const st_history *history, uint32_t agent)
{
    const st_step *witness = history->steps[history->step_count - 1];
    for (uint64_t i = witness->first_event; i < witness->end_event; i++)
        if (history->events[i]->agent == witness->agent &&
            roster_entry(ctx, history->events[i], agent))
            return history->events[i];
    return NULL;
}

/* A player has come back and is listed, yet the timer from its old connection removes it. */
static void check_removal(st_ctx *ctx, const st_experiment *experiment, const st_step *back)
{
    const st_history *history = experiment->history;
    uint64_t last = history->step_count - 1;
    const st_step *witness = history->steps[last];
    bool was_listed = false, has_roommate = false;
    for (uint64_t i = back->first_event; i < back->end_event; i++)
        was_listed |= history->events[i]->agent == back->agent &&
                      roster_entry(ctx, history->events[i], back->agent);
    for (uint32_t agent = 0; agent < witness->agent; agent++)
        has_roommate |= shown_to_witness(ctx, history, agent) != NULL;
    if (was_listed && has_roommate && witness->kind == ST_STEP_JOINS &&
        ctx->run->game_flags & ST_GAME_RESUMES &&
        witness->views[back->agent]->phase == ST_PLAYING &&
        !shown_to_witness(ctx, history, back->agent) &&
        (!experiment->control || shown_to_witness(ctx, experiment->control, back->agent)))
        st_report(ctx,
                  ST_FINDING(.rule = "lost_seat", .kind = "after a return",
                             .description = st_format(
                                 ctx,
                                 "agent-%u comes back and is listed. It stays connected, yet "
                                 "%.1f s later it is no longer in the room",
                                 back->agent, (double)(witness->time_us - back->time_us) / 1e6),
                             .metadata = st_point_at(ctx, witness->end_event - 1, NULL)));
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
    if (history->step_count > 1 &&
        history->steps[history->step_count - 2]->kind == ST_STEP_RECONNECTS)
        check_removal(ctx, experiment, history->steps[history->step_count - 2]);
    check_overfill(ctx, experiment);
    check_limit(ctx, history);
    check_lost_seat(ctx, experiment);
    check_shrunken_room(ctx, experiment);
}

static const st_rule rules[] = {
    {"ghost", "A player who has gone is still listed", ST_BUG, 0},
    {"listed_twice", "A player is listed twice", ST_BUG, 0},
    {"overfill", "A room holds more players than it should", ST_BUG, 0},
    {"lost_seat", "A seat is lost", ST_BUG, 0},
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
