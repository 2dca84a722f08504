/* Experiments in which players leave, drop, return, come late or stop reading. */
#include "base/clock.h"
#include "cmd/hunt/departures.h"

enum {
    GHOST_MARGIN_US = 1100 * US_PER_MS,
    NOT_READING_US = 7 * US_PER_SECOND,
    LONG_GRACE_US = 3 * US_PER_SECOND,
    LARGE_REPLY = 2000, /* bytes */
    ASKING_US = 20 * US_PER_MS,
    HASTY_US = 2 * US_PER_MS,
};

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
        if (state && named >= 0 && named < state->players)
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
                                         : another_than(draw, actor, players),
             other = agent + 1 < players ? agent + 1 : 0;
    draw->key += way < STAYS_AWAY ? STAYS_AWAY : way;
    end_topic(draw);
    draw->rank += (who == ANOTHER) + (way > STAYS_AWAY ? (draw->state ? 2U * RANKS : 1U) : 0U);
    struct repro_step step =
        way == OVERLAPS ? step_that_overlaps(agent) : draw_way_out(draw, agent);
    /* Before any action there are few topics, so each way out is one of its own. */
    draw->topic_count = draw->state != NULL;
    add_topic(draw, hash_text(draw->topics[0], step.action ? "acts" : "closes"));
    draw->rank += !step.action && known->exit_count && known->grace_us > LONG_GRACE_US;
    add_topic(draw, hash_bytes(draw->topics[0], &agent, sizeof agent));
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
    add(draw, step_that_drops(another_than(draw, last.agent, state->players)));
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
