#include "cmd/hunt/ways.h"

#include "base/clock.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/states.h"

enum { FEW_ACTIONS = 4 };

/* What a way may do without, boldest first. Those from ONE_ACTION on concern one of its steps. */
enum cut { ALL_ACTIONS, CHAT, OTHERS_ACTIONS, REPEATS, PAUSES, ONE_ACTION, ONE_STEP, CUTS };

static bool is_cut(const struct hunt *hunt, const struct state *state, size_t index, enum cut cut,
                   size_t chosen)
{
    const struct repro_step *step = &state->steps[index], *last = last_step_of(state);
    bool comes_again = false;
    for (const struct repro_step *later = step + 1; later <= last; later++)
        comes_again |= step->action ? later->action == step->action
                                    : later->agent == step->agent || !later->action;
    if (step == last || !step->action)
        return step != last && cut == ONE_STEP && index == chosen && !comes_again;
    return cut == ALL_ACTIONS || (cut == OTHERS_ACTIONS && step->agent != last->agent) ||
           (cut == CHAT &&
            is_hardly_refused(&hunt->known.facts[step->action - hunt->game->actions])) ||
           (cut == REPEATS && comes_again) ||
           (cut == ONE_ACTION && step->action == state->steps[chosen].action) ||
           (cut == ONE_STEP && index == chosen);
}

/* The steps that are left out may only have passed the time, as `pause_us` does. */
static bool plan_cut(struct hunt *hunt, const struct state *state, enum cut cut, size_t chosen,
                     int64_t pause_us, struct plan *plan)
{
    uint64_t key = hash_bytes(0, &pause_us, sizeof pause_us);
    uint32_t kept = 0, pauses = 0;
    for (size_t i = 0; i < state->count; i++) {
        const struct repro_step *step = &state->steps[i];
        if (is_cut(hunt, state, i, cut, chosen))
            continue;
        kept++;
        pauses += state_pause_before(state, i) > 0;
        key = hash_text(key + step->agent, step->action ? step->action->name : "");
    }
    /* An action that one way needs is probably needed by the others. */
    if (cut == ONE_ACTION && state->steps[chosen].action)
        key = hash_text(
            hash_text((uint64_t)pause_us + state->players, last_step_of(state)->action->name),
            state->steps[chosen].action->name);
    if ((cut == PAUSES ? !pauses : kept + (pause_us ? FEW_ACTIONS : 1) > state->count) ||
        map_count(&hunt->cuts, key + cut / PAUSES) > 1)
        return false;
    for (size_t i = 0; i < state->count; i++) {
        if (cut != PAUSES)
            state_keep_pause(state, i, plan);
        if (i + 1 == state->count && plan->next_gap_us < pause_us)
            plan->next_gap_us = pause_us;
        if (!is_cut(hunt, state, i, cut, chosen))
            plan_add(hunt, plan, state->steps[i]);
    }
    return true;
}

static bool plan_any_cut(struct hunt *hunt, const struct state *state, enum cut cut,
                         struct plan *plan)
{
    for (size_t chosen = 0; chosen < (cut < ONE_ACTION ? 1 : state->count); chosen++)
        if (plan_cut(hunt, state, cut, chosen, 0, plan) ||
            (cut < PAUSES && plan_cut(hunt, state, cut, chosen, PAUSE_US, plan)))
            return true;
    return false;
}

/* A player's seat may matter, as when the last one has the turn. */
static bool plan_cut_for_a_seat(struct hunt *hunt, const st_action *action, struct plan *plan)
{
    const struct knowledge *known = &hunt->known;
    for (uint32_t agent = 0; agent < known->players; agent++) {
        const struct state *best = states_cheapest_for(known, action, usual_players(known), agent);
        if (best && plan_cut(hunt, best, CHAT, 0, 0, plan))
            return true;
    }
    return false;
}

void ways_plan_shorter(struct hunt *hunt, struct plan *plan)
{
    const struct knowledge *known = &hunt->known;
    for (enum cut cut = 0; cut < CUTS; cut++) {
        for (const st_action *action = hunt->game->actions; action && action->name; action++) {
            const struct state *state = states_cheapest(known, action, usual_players(known));
            state = state ? state : states_cheapest(known, action, 1);
            if (state && plan_any_cut(hunt, state, cut, plan))
                return;
        }
    }
    for (const st_action *action = hunt->game->actions; action && action->name; action++)
        if (!is_hardly_refused(&known->facts[action - hunt->game->actions]) &&
            plan_cut_for_a_seat(hunt, action, plan))
            return;
}

void ways_plan_further(const struct hunt *hunt, struct random *random, struct plan *plan)
{
    static const int64_t pauses_us[] = {0, 0, PAUSE_US, LONG_PAUSE_US};
    const st_value *lacking = states_lacking_actions(hunt, &plan->repro.arena);
    const struct state *state = states_draw(hunt, random, usual_players(&hunt->known));
    if (!lacking || !state)
        return;
    state_follow(hunt, state, true, plan);
    /* A stage may end only once every player has done the same. */
    if (random_below(random, 2)) {
        const st_value *name =
            value_of_string(&plan->repro.arena, last_step_of(state)->action->name);
        plan_add(hunt, plan,
                 (struct repro_step){.tries = value_of_items(&plan->repro.arena, &name, 1)});
    }
    plan_add_free_steps(hunt, plan, (unsigned)random_below(random, FEW_ACTIONS));
    plan->next_gap_us += pauses_us[random_below(random, sizeof pauses_us / sizeof *pauses_us)];
    plan_add(hunt, plan, (struct repro_step){.tries = lacking});
}
