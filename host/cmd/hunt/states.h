/* The states that honest play has reached, each with a short way there. Hold the lock. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Keeps each state of an honest episode that is new, or reached at a lower cost than before. */
void states_note(struct hunt *hunt, struct episode *episode);
/* Draws an action first, so that rare ones get their turn, and favours short ways. NULL if there is
 * none. */
const struct state *states_draw(const struct hunt *hunt, struct random *random,
                                uint32_t least_players);
/* Finds where an agent first met a value, before event number `end`. False if it never did. */
bool origin_of(const struct history *history, uint32_t agent, size_t end, const st_value *value,
               struct origin *origin);

static inline const struct repro_step *last_step_of(const struct state *state)
{
    return &state->steps[state->count - 1];
}
/* A step of a way may have worked only because a timer ran out first. Returns that wait, or 0. */
int64_t state_pause_before(const struct state *state, size_t index);
/* Has `plan` wait as long. */
void state_keep_pause(const struct state *state, size_t index, struct plan *plan);
/* Adds the way to a state, and with `past_it` its last action too. */
void state_follow(const struct hunt *hunt, const struct state *state, bool past_it,
                  struct plan *plan);

#define ANY_AGENT UINT32_MAX

/* Returns the state with the cheapest way in which an agent did an action, or NULL. */
const struct state *states_cheapest_for(const struct knowledge *known, const st_action *action,
                                        uint32_t least_players, uint32_t agent);

static inline const struct state *states_cheapest(const struct knowledge *known,
                                                  const st_action *action, uint32_t least_players)
{
    return states_cheapest_for(known, action, least_players, ANY_AGENT);
}

/* Returns the names of the actions in a room that have never worked, or NULL if there is none. */
const st_value *states_lacking_actions(const struct hunt *hunt, struct arena *arena);
