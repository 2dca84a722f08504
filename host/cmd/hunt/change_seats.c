/* Experiments with a room's last seats. */
#include "cmd/hunt/departures.h"

enum { CROWD = 8 };

static void add_crowd(struct draw *draw, uint32_t in_turn, uint32_t at_once)
{
    plan_add_joins(draw->hunt, &draw->plan, 0, in_turn + 1);
    for (uint32_t agent = in_turn + 1;
         agent < in_turn + at_once && agent < draw->hunt->known.group_size; agent++) {
        draw->plan.next_gap_us = 0;
        add(draw, (struct repro_step){agent, .control = CONTROL_WAITS});
    }
}

/* The first newcomer shows that the game takes one in this state, so its seat must come free again.
 */
static const char *draw_seat_in_play(struct draw *draw, uint32_t seats)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state)
        return NO_STATE;
    draw->key = hash_text(draw->key, last_step_of(state)->action->name);
    draw->rank = 1 + 2U * is_always_allowed(draw, state);
    end_topic(draw);
    struct repro_step leaving = draw_way_out(draw, seats - 1);
    if (!leaving.action && draw->hunt->known.grace_us > US_PER_SECOND)
        return "the game keeps a dropped player's seat";
    add(draw, leaving);
    for (const struct repro_step *step = state->steps; step < state->steps + state->count; step++)
        if (step->action && step->agent < seats - 1)
            add(draw, *step);
    add(draw, (struct repro_step){seats, .control = CONTROL_OMITS});
    leaving.agent = seats;
    leaving.control = CONTROL_OMITS;
    add(draw, leaving);
    plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
    return NULL;
}

/* What a player has done may tie it to its seat. In the control, another leaves. */
static const char *draw_seat_of_actor(struct draw *draw, uint32_t seats)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state || seats < 3)
        return state ? "a room has too few seats" : NO_STATE;
    uint32_t actor = last_step_of(state)->agent;
    draw->key = hash_text(draw->key, last_step_of(state)->action->name);
    end_topic(draw);
    for (const struct repro_step *step = state->steps; step < state->steps + state->count; step++) {
        /* A room may close with its first player, so a guest takes that part. */
        struct repro_step moved = *step;
        moved.agent = actor || step->agent > 1 ? step->agent : !step->agent;
        if (step->action && step->agent < seats)
            add(draw, moved);
    }
    struct repro_step leaving = draw_way_out(draw, actor ? actor : 1);
    leaving.control = CONTROL_SWAPS;
    leaving.control_agent = leaving.agent == 1 ? 2 : 1;
    draw->rank = 1 + 2U * is_always_allowed(draw, state);
    add(draw, leaving);
    draw->plan.next_gap_us += leaving.action ? 0 : draw->hunt->known.grace_us;
    plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
    return NULL;
}

/* An action may give a seat up, as for the gallery. A newcomer takes it, and then it is wanted. */
static const char *draw_seat_given_up(struct draw *draw, uint32_t seats)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state || state->count > state->players + 1 || state->players > seats)
        return "no action works as soon as a player is in";
    plan_add_joins(draw->hunt, &draw->plan, seats, 1);
    add(draw, *last_step_of(state))->control = CONTROL_OMITS;
    draw->key = hash_text(draw->key, last_step_of(state)->action->name);
    draw->rank = 1 + 2U * is_always_allowed(draw, state);
    end_topic(draw);
    draw->key = hash_bytes(draw->key, &state->key, sizeof state->key);
    plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
    add_tries(draw);
    return NULL;
}

/* The first newcomer shows that the action has not closed the room. */
static const char *draw_fill_after_action(struct draw *draw, uint32_t seats)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state || state->players + 2 > seats)
        return "no action has worked in a room with two free seats";
    reach(draw, state, true);
    draw->plan.repro.steps[state->count - 1].control = CONTROL_OMITS;
    draw->rank = 1 + is_always_allowed(draw, state);
    plan_add_joins(draw->hunt, &draw->plan, state->players, seats - state->players);
    return NULL;
}

/* In the control, the last to leave stays, and takes the place of the first newcomer. */
static void refill_empty_room(struct draw *draw, uint32_t seats)
{
    struct repro_step leaving = draw_way_out(draw, 0);
    for (leaving.agent = seats; leaving.agent-- > 0;)
        add(draw, leaving)->control = leaving.agent ? CONTROL_SAME : CONTROL_OMITS;
    draw->plan.next_gap_us += leaving.action ? 0 : draw->hunt->known.grace_us;
    add(draw, (struct repro_step){seats, .control = CONTROL_OMITS});
    plan_add_joins(draw->hunt, &draw->plan, seats + 1, seats - 1);
}

const char *draw_seats(struct draw *draw)
{
    enum {
        RUSH,
        LAST_SEAT,
        AFTER_A_REFUSAL,
        AFTER_A_RETURN,
        PLAIN,
        AFTER_A_TURNOVER,
        AFTER_ALL_LEFT,
        AFTER_A_REENTRY,
        MID_GAME,
        AFTER_AN_ACTION,
        FROM_ANOTHER_ROOM,
        RETURN_TO_A_TAKEN_SEAT,
        WHILE_ENTERING,
        FILLED_AFTER_AN_ACTION,
        FREED_BY_AN_ACTION,
        WAYS
    };
    const struct knowledge *known = &draw->hunt->known;
    uint32_t seats = known->capacity, way = choose(draw, seats > 1 ? WAYS : LAST_SEAT);
    if (known->group_size <= known->players)
        return "the adapter's groups leave no room for another player";
    if (way != MID_GAME && way != AFTER_AN_ACTION && way < FILLED_AFTER_AN_ACTION)
        end_topic(draw);
    if (way <= LAST_SEAT) {
        add_crowd(draw, way == RUSH ? 1 : seats - 1, way == RUSH ? (seats ? seats + 1 : CROWD) : 2);
        return NULL;
    }
    if (!known->grace_us || seats + 2 > known->group_size)
        return NO_GRACE;
    if (way == FROM_ANOTHER_ROOM)
        return draw_move_to_full_room(draw);
    if (way == FILLED_AFTER_AN_ACTION)
        return draw_fill_after_action(draw, seats);
    plan_add_joins(draw->hunt, &draw->plan, 0, seats);
    if (way == WHILE_ENTERING) {
        /* An earlier message, or an HTTP call, may rightly reserve the seat for a while. */
        uint32_t last = login_length(draw->hunt, 1) - 1;
        size_t index = login_message(draw->hunt, 1, last);
        if (index == SIZE_MAX || is_http(known->logins.history.events[index]))
            return "the login sends nothing on its socket";
        add(draw, draw_way_out(draw, 1));
        draw->plan.next_gap_us += known->grace_us;
        add_broken_entry(draw, seats, last);
        draw->plan.next_gap_us += known->grace_us;
        plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
        return NULL;
    }
    if (way == RETURN_TO_A_TAKEN_SEAT) {
        struct repro_step leaving = draw_way_out(draw, 1);
        plan_add_joins(draw->hunt, &draw->plan, seats, 1);
        add(draw, leaving);
        plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
        add_return(draw, &leaving);
        add_tries(draw);
        return NULL;
    }
    if (way == FREED_BY_AN_ACTION)
        return draw_seat_given_up(draw, seats);
    if (way == AFTER_AN_ACTION)
        return draw_seat_of_actor(draw, seats);
    if (way == MID_GAME)
        return draw_seat_in_play(draw, seats);
    if (way == AFTER_ALL_LEFT && 2 * seats <= known->group_size) {
        refill_empty_room(draw, seats);
        return NULL;
    }
    if (way == AFTER_A_REENTRY) {
        struct repro_step first = draw_way_out(draw, 1);
        add(draw, first)->control = CONTROL_OMITS;
        add_return(draw, &first);
    }
    if (way == AFTER_A_REFUSAL)
        add(draw, (struct repro_step){seats, .control = CONTROL_OMITS});
    if (way == AFTER_A_RETURN)
        add(draw, step_that_overlaps(1));
    struct repro_step leaving = draw_way_out(draw, 1);
    if (way == PLAIN)
        contrast(draw, &leaving);
    if (way == AFTER_A_TURNOVER) {
        leaving.agent = 0;
        add(draw, leaving);
        draw->plan.next_gap_us += known->grace_us;
        plan_add_joins(draw->hunt, &draw->plan, seats, 1);
        leaving.agent = 1;
        leaving.control = CONTROL_SWAPS;
        leaving.control_agent = seats;
    }
    add(draw, leaving);
    draw->plan.next_gap_us += known->grace_us + (leaving.control_action ? TIMERS_US : 0);
    plan_add_joins(draw->hunt, &draw->plan, seats + 1, 1);
    return NULL;
}
