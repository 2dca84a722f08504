/* Experiments in which players leave, drop, return, come late or stop reading. */
#include "base/clock.h"
#include "cmd/hunt/changes.h"

enum {
    GHOST_MARGIN_US = 1100 * US_PER_MS,
    NOT_READING_US = 7 * US_PER_SECOND,
    CROWD = 8,
    LONG_GRACE_US = 3 * US_PER_SECOND,
    TIMERS_US = 3 * US_PER_SECOND,
    LARGE_REPLY = 2000, /* bytes */
    ASKING_US = 20 * US_PER_MS,
    HASTY_US = 2 * US_PER_MS,
};

#define NO_GRACE "the hunt ended before it knew how long a dropped player is kept"

/* A drop, a plain close, or one of the actions that leave. */
static struct repro_step draw_way_out(struct draw *draw, uint32_t agent)
{
    const struct knowledge *known = &draw->hunt->known;
    uint32_t way = choose(draw, known->exit_count + 2);
    return way < known->exit_count    ? (struct repro_step){agent, .action = known->exits[way]}
           : way == known->exit_count ? step_that_drops(agent)
                                      : (struct repro_step){agent, .leaves = true};
}

/* Has the control go in another way: a drop for a goodbye, or a goodbye for anything less. */
static void contrast(struct draw *draw, struct repro_step *leaving)
{
    const struct knowledge *known = &draw->hunt->known;
    uint32_t way = leaving->action ? 0 : choose(draw, known->exit_count + 1);
    leaving->control_action = way ? known->exits[way - 1] : NULL;
    leaving->control = way || leaving->misbehaviour.kind ? CONTROL_LEAVES : CONTROL_DROPS;
}

static struct repro_step step_that_overlaps(uint32_t agent)
{
    return (struct repro_step){agent, .misbehaviour = {RECONNECT, RECONNECT_OVERLAPPING},
                               .control = CONTROL_OMITS};
}

/* The guest goes while the server handles a message of its login. In the control it first gets in.
 */
static void add_broken_entry(struct draw *draw, uint32_t agent, uint32_t place)
{
    add(draw, (struct repro_step){
                  agent, .leaves = true, .control = CONTROL_DROPS,
                  .misbehaviour = {OUT_OF_TURN, BEFORE_LOGIN, .login_message = (uint8_t)place}});
}

/* A player who left by an action is still connected, and comes back by what the lobby offers. */
static void add_return(struct draw *draw, const struct repro_step *left)
{
    for (const st_action *action = draw->hunt->game->actions; left->action && action->name;
         action++)
        if (action->flags & ST_ACTION_IN_LOBBY)
            add(draw, (struct repro_step){left->agent, .action = action, .control = CONTROL_OMITS});
    add(draw, (struct repro_step){left->agent, .control = CONTROL_OMITS});
}

/* Reaches a state, or the point at which a player is about to make a move, or only has the players
 * join. Returns who acted last, or is about to. */
static uint32_t reach_any(struct draw *draw, uint32_t *players, bool *is_due)
{
    const struct knowledge *known = &draw->hunt->known;
    const struct state *state =
        pick(draw, 6) ? states_draw(draw->hunt, draw->random, usual_players(known)) : NULL;
    *players = state ? state->players : known->players;
    if (!state) {
        plan_add_joins(draw->hunt, &draw->plan, 0, *players);
        return 0;
    }
    *is_due = !is_always_allowed(draw, state) && state->count > *players + 1 && !pick(draw, 3);
    reach(draw, state, !*is_due);
    /* A game that cannot go on with one player fewer would only end. */
    bool has_none_to_spare =
        *players < known->players &&
        states_cheapest(known, last_step_of(state)->action, 1)->players == *players;
    draw->rank = RANKS * is_always_allowed(draw, state) + 2U * has_none_to_spare;
    return last_step_of(state)->agent;
}

/* Returns the player whom a state's last action names, or else `actor`. */
static uint32_t target_of(const struct state *state, uint32_t actor)
{
    const st_value *params = state ? last_step_of(state)->params : NULL;
    for (uint64_t i = 0; i < value_size(params); i++) {
        int64_t named = agent_number_of(value_get(value_at(params, i), REPRO_PLAYER_KEY));
        if (named >= 0 && named < state->players)
            return (uint32_t)named;
    }
    return actor;
}

/* The first player shows what a room sends to one who is alone in it. */
static const char *draw_empty_room(struct draw *draw)
{
    const struct hunt *hunt = draw->hunt;
    uint32_t players = 1 + choose(draw, 2);
    plan_add_joins(hunt, &draw->plan, 0, 1);
    plan_watch_streams(hunt, &draw->plan);
    draw->plan.next_gap_us = draw->plan.repro.wait_us;
    plan_add_joins(hunt, &draw->plan, 1, players - 1);
    struct repro_step leaving = draw_way_out(draw, 0);
    for (; leaving.agent < players; leaving.agent++)
        add(draw, leaving)->control = CONTROL_OMITS;
    draw->plan.next_gap_us += leaving.action ? 0 : hunt->known.grace_us;
    draw->rank = players - 1;
    play_on(draw, players, 0);
    return NULL;
}

const char *draw_departure(struct draw *draw)
{
    enum { STAYS_AWAY = 7, RETURNS, OVERLAPS, IS_FOLLOWED, WAYS };
    enum { THE_ACTOR, ANOTHER, THE_TARGET };
    const struct knowledge *known = &draw->hunt->known;
    if (known->period_us && !pick(draw, WAYS))
        return draw_empty_room(draw);
    bool is_due = false;
    uint32_t players = 0, actor = reach_any(draw, &players, &is_due), way = pick(draw, WAYS),
             target = target_of(draw->state, actor),
             who = players < 2 || is_due ? THE_ACTOR : choose(draw, 2 + (target != actor));
    uint32_t agent = who == THE_ACTOR    ? actor
                     : who == THE_TARGET ? target
                                         : (actor + 1 + pick(draw, players - 1)) % players,
             other = (agent + 1) % players;
    draw->key += way < STAYS_AWAY ? STAYS_AWAY : way;
    end_topic(draw);
    draw->rank += (who == ANOTHER) + (way > STAYS_AWAY ? (draw->state ? 2U * RANKS : 1U) : 0U);
    struct repro_step step =
        way == OVERLAPS ? step_that_overlaps(agent) : draw_way_out(draw, agent);
    /* Before any action there are few topics, so each way out is one of its own. */
    draw->topic_count = draw->state != NULL;
    draw->topics[draw->topic_count++] = hash_text(draw->topics[0], step.action ? "acts" : "closes");
    draw->rank += !step.action && known->exit_count && known->grace_us > LONG_GRACE_US;
    draw->topics[draw->topic_count] = hash_bytes(draw->topics[0], &agent, sizeof agent);
    draw->topic_count++;
    draw->key = hash_bytes(draw->key + agent, &actor, sizeof actor);
    step.control = way <= STAYS_AWAY && players > 1 ? CONTROL_SWAPS : CONTROL_OMITS;
    step.control_agent = other;
    add(draw, step);
    if (way == RETURNS)
        add_return(draw, &step);
    if (way == IS_FOLLOWED)
        add(draw, (struct repro_step){other, .action = step.action, .leaves = step.leaves,
                                      .misbehaviour = step.misbehaviour});
    if (way <= STAYS_AWAY && !step.action && known->grace_us > known->settle_us &&
        (way == STAYS_AWAY || known->grace_us < LONG_GRACE_US))
        draw->plan.next_gap_us = known->grace_us;
    add_tries(draw);
    play_on(draw, players, 0);
    plan_watch_streams(draw->hunt, &draw->plan);
    return NULL;
}

const char *draw_pending_timer(struct draw *draw)
{
    enum { EVERYONE, THE_ACTOR, ANOTHER, WAYS };
    const struct knowledge *known = &draw->hunt->known;
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state)
        return NO_STATE;
    uint32_t who = choose(draw, WAYS), actor = last_step_of(state)->agent;
    reach(draw, state, true);
    end_topic(draw);
    /* A stream must show before the first action, which may pause it. */
    for (size_t i = state->players; known->period_us < US_PER_SECOND && i < state->count; i++)
        draw->plan.repro.steps[i].at_us += 2 * known->period_us;
    struct repro_step step = draw_way_out(draw, actor);
    step.control = who == EVERYONE || state->players < 2 ? CONTROL_OMITS : CONTROL_SWAPS;
    step.control_agent = (actor + (who == THE_ACTOR)) % state->players;
    draw->rank = who + (step.action || !known->exit_count ? 0 : 1) + is_always_allowed(draw, state);
    for (uint32_t i = who == ANOTHER; i < (who == EVERYONE ? state->players : who); i++) {
        step.agent = (actor + i) % state->players;
        add(draw, step);
    }
    draw->plan.repro.wait_us += TIMERS_US + (step.action ? 0 : known->grace_us / 2);
    return NULL;
}

const char *draw_late_join(struct draw *draw)
{
    const struct knowledge *known = &draw->hunt->known;
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    if (!state)
        return NO_STATE;
    bool has_room = !known->capacity || state->players < known->capacity,
         comes_at_once = pick(draw, 4);
    /* What a latecomer lacks may depend on the action before, too. */
    const struct repro_step *before = last_step_of(state) - (state->count > 1);
    reach(draw, state, true);
    end_topic(draw);
    draw->key = hash_text(draw->key + comes_at_once, before->action ? before->action->name : "");
    draw->plan.repro.steps[state->count - 1].control = CONTROL_OMITS;
    plan_add_free_steps(draw->hunt, &draw->plan, comes_at_once ? 0 : 3);
    /* A player who resumes gets a snapshot too, even in a game that takes no newcomer. */
    if (draw->hunt->game->game_flags & ST_GAME_RESUMES && state->players > 1 && choose(draw, 2)) {
        draw->topics[0]++;
        draw->rank = 3U * !comes_at_once + is_always_allowed(draw, state);
        add(draw, (struct repro_step){(last_step_of(state)->agent + 1) % state->players,
                                      .misbehaviour.kind = RECONNECT});
        return NULL;
    }
    /* A full room takes a latecomer only in another's place, or as a watcher. */
    uint32_t leaver = (last_step_of(state)->agent + 1) % state->players;
    if (!has_room && state->players > 1 && choose(draw, 2))
        add(draw, draw_way_out(draw, leaver));
    plan_add_joins(draw->hunt, &draw->plan, state->players, 1);
    bool plays_on = choose(draw, 2);
    if (plays_on)
        add_tries(draw);
    draw->rank = 3U * !comes_at_once + 2U * plays_on + 2U * !has_room;
    return NULL;
}

/* Somebody acts while the server is still waiting for a dropped player. */
static const char *draw_action_in_grace(struct draw *draw)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 2);
    if (!state)
        return NO_STATE;
    struct repro_step last = *last_step_of(state);
    reach(draw, state, false);
    draw->rank = 1;
    add(draw, step_that_drops((last.agent + 1 + pick(draw, state->players - 1)) % state->players));
    last.control = CONTROL_OMITS;
    add(draw, last);
    draw->plan.next_gap_us = draw->hunt->known.grace_us + GHOST_MARGIN_US;
    play_on(draw, state->players, 0);
    return NULL;
}

const char *draw_ghost(struct draw *draw)
{
    enum {
        PLAIN,
        AFTER_A_RETURN,
        AFTER_AN_OVERLAP,
        AFTER_A_LATE_RETURN,
        WHILE_ENTERING,
        STAYS,
        IN_PLAY
    };
    const struct knowledge *known = &draw->hunt->known;
    if (!known->grace_us)
        return NO_GRACE;
    if (known->grace_us > US_PER_SECOND && !pick(draw, 4))
        return draw_action_in_grace(draw);
    uint32_t way = pick(draw, 2) ? IN_PLAY : choose(draw, IN_PLAY), players = 2,
             agent = way == WHILE_ENTERING ? 0
                     : way == IN_PLAY      ? choose(draw, 2)
                                           : pick(draw, 2);
    const struct state *state = way >= IN_PLAY ? states_draw(draw->hunt, draw->random, 2) : NULL;
    if (state) {
        players = state->players;
        draw->rank = agent + 2 * is_always_allowed(draw, state);
        agent = (last_step_of(state)->agent + agent) % players;
        reach(draw, state, true);
    } else {
        plan_add_joins(draw->hunt, &draw->plan, 0, players);
    }
    if (state)
        end_topic(draw);
    else if (way != WHILE_ENTERING)
        draw->rank = agent ? 0 : RANKS;
    draw->key += agent;
    if (way == WHILE_ENTERING || way == STAYS) {
        struct repro_step back = step_that_overlaps(agent);
        back.misbehaviour.variant = way == STAYS ? (uint8_t)choose(draw, 2) : 0;
        if (way == STAYS)
            add(draw, back);
        else
            add_broken_entry(draw, players++, choose(draw, login_length(draw->hunt, 1)));
        draw->plan.next_gap_us = known->grace_us + GHOST_MARGIN_US;
        play_on(draw, players, 0);
        return NULL;
    }
    for (size_t i = 0; i < draw->plan.repro.count; i++)
        if (draw->plan.repro.steps[i].action)
            draw->plan.repro.steps[i].control = CONTROL_OMITS;
    if (way == AFTER_AN_OVERLAP)
        add(draw, step_that_overlaps(agent));
    if (way == AFTER_A_RETURN || way == AFTER_A_LATE_RETURN) {
        struct repro_step first =
            way == AFTER_A_RETURN ? draw_way_out(draw, agent) : step_that_drops(agent);
        add(draw, first)->control = CONTROL_OMITS;
        draw->plan.next_gap_us += way == AFTER_A_LATE_RETURN ? known->grace_us : 0;
        add_return(draw, &first);
    }
    struct repro_step last =
        way == PLAIN || way == IN_PLAY ? draw_way_out(draw, agent) : step_that_drops(agent);
    draw->rank += state && !last.misbehaviour.kind;
    if (way == PLAIN)
        contrast(draw, &last);
    add(draw, last);
    /* A timer that an action started may bring its player back. */
    draw->plan.next_gap_us =
        known->grace_us + (state && pick(draw, 4) ? TIMERS_US : GHOST_MARGIN_US);
    play_on(draw, players, 0);
    return NULL;
}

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

/* Messages pile up by themselves in a stream, or because somebody keeps asking for large ones. */
const char *draw_slow_reader(struct draw *draw)
{
    enum { IDLE, IN_PLAY, ASKS, A_PEER_ASKS, WAYS };
    const struct hunt *hunt = draw->hunt;
    uint32_t way = choose(draw, WAYS);
    const struct state *state =
        way == IDLE ? NULL : states_draw(hunt, draw->random, way == A_PEER_ASKS ? 2 : 1);
    struct repro_step last = state ? *last_step_of(state) : (struct repro_step){0};
    const struct action_facts *facts =
        state ? &hunt->known.facts[last.action - hunt->game->actions] : NULL;
    if (!hunt->labs->server)
        return "there is no --server whose memory could be read";
    if (way < ASKS ? !hunt->known.period_us
                   : !facts || (way == ASKS ? facts->own_bytes : facts->others_bytes) < LARGE_REPLY)
        return "the server sends nothing unasked, and no large reply";
    if (state)
        reach(draw, state, way == IN_PLAY);
    else
        plan_add_joins(hunt, &draw->plan, 0, 1);
    draw->rank = way == IN_PLAY;
    add(draw, (struct repro_step){way == A_PEER_ASKS ? !last.agent : last.agent,
                                  .misbehaviour.kind = SLOW_READER, .control = CONTROL_OMITS});
    if (way >= ASKS) {
        draw->rank = choose(draw, 2);
        last.every_us = draw->rank ? HASTY_US : ASKING_US;
        add(draw, last);
    }
    draw->plan.repro.wait_us = NOT_READING_US;
    draw->plan.needs_fresh_server = true;
    return NULL;
}
