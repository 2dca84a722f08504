/* The kinds of experiment. Each draws one at random: a way to a state, one change, and what
 * follows. */
#pragma once

#include "cmd/hunt/plan.h"
#include "cmd/hunt/states.h"

enum { RANKS = 4, MOST_TOPICS = 4 };

/* Start with the first three fields. Hold the lock. */
struct draw {
    const struct hunt *hunt;
    struct random *random;
    struct plan plan;
    uint64_t key;       /* tells this change from the others of its kind */
    uint64_t crash_key; /* shared by the changes that would probably crash the server alike; or 0 */
    uint32_t rank;      /* lower ranks are tried first */
    uint32_t detour;    /* adds to the rank: how much longer its way is than it need be */
    const struct state *state;    /* that it first reaches; or NULL */
    uint64_t topics[MOST_TOPICS]; /* the groups of like changes that it belongs to, widest first */
    uint32_t topic_count;
};

struct change_kind {
    const char *name;
    /* Returns NULL, or why no such change can be made now. */
    const char *(*draw)(struct draw *draw);
    unsigned weight; /* its share of the time */
};

const char *draw_bad_value(struct draw *draw);
const char *draw_bad_login(struct draw *draw);
const char *draw_bad_message(struct draw *draw);
const char *draw_copied_login(struct draw *draw);
const char *draw_identity(struct draw *draw);
const char *draw_order(struct draw *draw);
const char *draw_second_entry(struct draw *draw);
const char *draw_move_to_full_room(struct draw *draw);
const char *draw_race(struct draw *draw);
const char *draw_departure(struct draw *draw);
const char *draw_pending_timer(struct draw *draw);
const char *draw_late_join(struct draw *draw);
const char *draw_ghost(struct draw *draw);
const char *draw_seats(struct draw *draw);
const char *draw_slow_reader(struct draw *draw);

#define NO_STATE "no action has worked in honest play"

static inline uint32_t pick(struct draw *draw, uint64_t below)
{
    return (uint32_t)random_below(draw->random, below);
}

/* The same, and the choice becomes part of the key. */
static inline uint32_t choose(struct draw *draw, uint64_t below)
{
    uint32_t chosen = pick(draw, below);
    draw->key = hash_bytes(draw->key, &chosen, sizeof chosen);
    return chosen;
}

static inline uint32_t another_than(struct draw *draw, uint32_t agent, uint32_t players)
{
    return (agent + 1 + pick(draw, players - 1)) % players;
}

/* Each topic is tried once before any is tried again. */
static inline void add_topic(struct draw *draw, uint64_t topic)
{
    if (draw->topic_count < MOST_TOPICS)
        draw->topics[draw->topic_count++] = topic;
}

/* The choices so far make a topic. */
static inline void end_topic(struct draw *draw)
{
    add_topic(draw, draw->key);
}

static inline const struct action_facts *facts_of(const struct draw *draw,
                                                  const struct state *state)
{
    return &draw->hunt->known.facts[last_step_of(state)->action - draw->hunt->game->actions];
}

static inline bool is_always_allowed(const struct draw *draw, const struct state *state)
{
    return is_hardly_refused(facts_of(draw, state));
}

static inline struct repro_step *add(struct draw *draw, struct repro_step step)
{
    return plan_add(draw->hunt, &draw->plan, step);
}

/* Adds the way to a state, and with `past_it` its last action too. That action joins the key. */
static inline void reach(struct draw *draw, const struct state *state, bool past_it)
{
    state_follow(draw->hunt, state, past_it, &draw->plan);
    const st_action *action = last_step_of(state)->action;
    const struct state *cheapest = states_cheapest(&draw->hunt->known, action, 2);
    draw->detour =
        cheapest && cheapest->cost < state->cost ? (state->cost - cheapest->cost) / 3 : 0;
    draw->state = state;
    draw->key = hash_text(draw->key + past_it, action->name);
}

/* Everybody tries everything. An action may undo what the next would show, so any may come first.
 */
static inline void add_tries(struct draw *draw)
{
    const st_value *names = draw->hunt->known.safe_actions;
    struct arena *arena = &draw->plan.repro.arena;
    const st_value **turned = arena_alloc(arena, names->size * sizeof(const st_value *));
    for (uint32_t i = 0, first = pick(draw, names->size); i < names->size; i++)
        turned[i] = value_at(names, (first + i) % names->size);
    add(draw, (struct repro_step){.tries = value_of_items(arena, turned, names->size)});
}

/* The others play on, and then a newcomer looks at the result. */
static inline void play_on(struct draw *draw, uint32_t players, unsigned steps)
{
    plan_add_free_steps(draw->hunt, &draw->plan, steps);
    plan_add_joins(draw->hunt, &draw->plan, players, 1);
}

static inline bool is_http(const st_event *event)
{
    return strstr(event->type, " /");
}

/* Returns the index of the agent's login message number `place` in `known.logins`, or SIZE_MAX.
 */
static inline size_t login_message(const struct hunt *hunt, uint32_t agent, uint32_t place)
{
    const struct history *history = &hunt->known.logins.history;
    for (size_t i = 0; i < history->event_count; i++)
        if (history->events[i]->agent == agent && history->events[i]->kind == ST_EVENT_SENT &&
            history->events[i]->flags & ST_EVENT_IN_LOGIN && !place--)
            return i;
    return SIZE_MAX;
}

static inline uint32_t login_length(const struct hunt *hunt, uint32_t agent)
{
    uint32_t count = 0;
    while (login_message(hunt, agent, count) != SIZE_MAX)
        count++;
    return count;
}
