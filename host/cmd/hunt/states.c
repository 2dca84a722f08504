#include "cmd/hunt/states.h"

#include "base/clock.h"
#include "cmd/hunt/plan.h"
#include "engine/annotate.h"

enum { IDLE_COST = 6, NEXT_TICK_US = 250 * US_PER_MS };
enum { SHORT_WAY = 8, LONGEST_WAY = 40, STEPS_PER_PAUSE = 2, SHORTEST_PAUSE_US = 400 * US_PER_MS };

bool origin_of(const struct history *history, uint32_t agent, size_t end, const st_value *value,
               struct origin *origin)
{
    for (size_t i = 0; i < end; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; event->agent == agent && k < event->field_count; k++) {
            if (!value_equal(value_at_path(event->value, event->fields[k]->path), value))
                continue;
            *origin = (struct origin){.event_kind = event->kind,
                                      .type = event->type,
                                      .origin_path = event->fields[k]->path};
            return event->flags & ST_EVENT_IN_LOGIN;
        }
    }
    return false;
}

static const st_value *value_at_origin(const struct history *history, uint32_t agent,
                                       const struct origin *origin)
{
    for (size_t i = 0; i < history->event_count; i++)
        if (history->events[i]->agent == agent && history->events[i]->kind == origin->event_kind &&
            strcmp(history->events[i]->type, origin->type) == 0)
            return value_at_path(history->events[i]->value, origin->origin_path);
    return NULL;
}

static bool is_a_parameter(const st_value *params, const st_value *value)
{
    for (uint64_t i = 0; i < value_size(params); i++)
        if (value_equal(value_at(params, i), value))
            return true;
    return false;
}

/* A field is the sender's own if it holds its id, or something from its login that differs for a
 * peer. */
static void find_own_fields(struct arena *arena, const struct history *history, size_t index,
                            struct state *state)
{
    const st_event *sent = history->events[index];
    for (uint64_t k = 0; k < sent->field_count; k++) {
        const st_field *field = sent->fields[k];
        const st_value *value = value_at_path(sent->value, field->path);
        struct origin origin = {0};
        bool is_id = field->player == (int32_t)sent->agent;
        const st_value *peers =
            !is_id && value && origin_of(history, sent->agent, index, value, &origin)
                ? value_at_origin(history, !sent->agent, &origin)
                : NULL;
        if ((is_id || (peers && !value_equal(peers, value))) &&
            !is_a_parameter(last_step_of(state)->params, value))
            ARENA_APPEND(arena, state->own_fields, state->own_field_count) =
                (struct origin){arena_strdup(arena, field->path), origin.event_kind,
                                is_id ? NULL : arena_strdup(arena, origin.type),
                                is_id ? NULL : arena_strdup(arena, origin.origin_path)};
    }
}

int64_t state_pause_before(const struct state *state, size_t index)
{
    int64_t gap_us = index ? state->steps[index].at_us - state->steps[index - 1].at_us : 0;
    return gap_us < SHORTEST_PAUSE_US ? 0 : gap_us;
}

void state_keep_pause(const struct state *state, size_t index, struct plan *plan)
{
    if (state_pause_before(state, index) > plan->next_gap_us)
        plan->next_gap_us = state_pause_before(state, index);
}

void state_follow(const struct hunt *hunt, const struct state *state, bool past_it,
                  struct plan *plan)
{
    for (size_t i = 0; i < state->count; i++) {
        state_keep_pause(state, i, plan);
        if (past_it || i + 1 < state->count)
            plan_add(hunt, plan, state->steps[i]);
    }
}

static uint32_t cost_of(const struct state *state)
{
    size_t cost = state->count + (state->is_idle ? IDLE_COST : 0);
    for (size_t i = 0; i < state->count; i++)
        cost += state_pause_before(state, i)
                    ? STEPS_PER_PAUSE + (size_t)(state_pause_before(state, i) / US_PER_SECOND)
                    : 0;
    return (uint32_t)cost;
}

/* When there is no room, an action with few states takes the place of a dearer one of another. */
static struct state *spare_state(struct knowledge *known, const st_action *action)
{
    enum { FEW_STATES = 8 };
    struct state *dearest = NULL;
    struct map counts = {0};
    for (struct state *state = known->states; state < known->states + MOST_STATES; state++)
        if (map_count(&counts, hash_text(0, last_step_of(state)->action->name)) > FEW_STATES &&
            (!dearest || state->cost > dearest->cost))
            dearest = state;
    bool has_few = map_get(&counts, hash_text(0, action->name)) < FEW_STATES;
    map_free(&counts);
    return has_few ? dearest : NULL;
}

static struct state *place_for(struct knowledge *known, const struct state *way)
{
    for (struct state *state = known->states; state < known->states + known->state_count; state++)
        if (state->key == way->key)
            return way->cost < state->cost ? state : NULL;
    return known->state_count < MOST_STATES ? &known->states[known->state_count++]
                                            : spare_state(known, last_step_of(way)->action);
}

static void keep(struct knowledge *known, const struct history *history, const st_step *step,
                 struct state way)
{
    struct arena *arena = &known->arena;
    struct state *state = place_for(known, &way);
    if (!state)
        return;
    *state = way;
    state->steps = arena_alloc(arena, way.count * sizeof *way.steps);
    for (size_t i = 0; i < way.count; i++)
        state->steps[i] = step_copy(arena, way.steps[i]);
    for (size_t i = step->first_event; i < step->end_event && !state->message; i++) {
        if (history->events[i]->kind != ST_EVENT_SENT || history->events[i]->agent != step->agent)
            continue;
        state->type = arena_strdup(arena, history->events[i]->type);
        state->message = value_copy(arena, history->events[i]->value, SIZE_MAX);
        find_own_fields(arena, history, i, state);
    }
}

/* An input may show only in the next periodic message, and those may come only during a match. */
static bool is_idle(const struct history *history, const st_step *step)
{
    for (size_t i = step->first_event;
         i < history->event_count && history->events[i]->time_us < step->time_us + NEXT_TICK_US;
         i++)
        if (history->events[i]->flags & ST_EVENT_PERIODIC)
            return false;
    return !(step->flags & ST_STEP_HAD_EFFECT);
}

void states_note(struct hunt *hunt, struct episode *episode)
{
    struct repro_step steps[LONGEST_WAY];
    struct state way = {.steps = steps};
    const char *earlier_action = "";
    history_annotate(&episode->history, &hunt->beliefs);
    for (size_t i = 0; i < episode->history.step_count && way.count < LONGEST_WAY; i++) {
        const st_step *step = episode->history.steps[i];
        if (step->agent >= hunt->known.group_size || step->flags & ST_STEP_REFUSED)
            continue;
        if (step->flags & ST_STEP_IS_TRY && !(step->flags & ST_STEP_HAD_EFFECT))
            continue;
        steps[way.count++] = episode->replay.played[i];
        way.players += step->kind == ST_STEP_JOINS;
        if (!*step->action)
            continue;
        way.key =
            hash_text(hash_text((uint64_t)way.players * WIDE_GROUP + step->agent, step->action),
                      earlier_action);
        way.is_idle = is_idle(&episode->history, step);
        way.cost = cost_of(&way);
        keep(&hunt->known, &episode->history, step, way);
        earlier_action = step->action;
        if (step->kind == ST_STEP_LEAVES)
            return;
    }
}

const struct state *states_draw(const struct hunt *hunt, struct random *random,
                                uint32_t least_players)
{
    const struct knowledge *known = &hunt->known;
    const struct state *drawn = NULL, *end = known->states + known->state_count;
    uint64_t salt = random_next(random), best = 0;
    bool any_agent = random_below(random, 2), any_length = !random_below(random, 3);
    size_t longest = random_below(random, 3) ? SHORT_WAY : LONGEST_WAY;
    /* The greatest hash picks the action, then the agent, and then either the shortest way or any.
     */
    for (const struct state *state = known->states; state < end; state++) {
        const struct repro_step *last = last_step_of(state);
        uint64_t rank = (hash_text(salt, last->action->name) | 1ULL << 63) >> 40 << 40;
        rank |= any_agent ? 0 : hash_bytes(salt, &last->agent, sizeof last->agent) >> 48 << 24;
        size_t length = state->cost - state->players;
        length = length < LONGEST_WAY ? length : LONGEST_WAY;
        rank |= (uint64_t)(LONGEST_WAY - (any_length && length <= longest ? 0 : length)) << 16 |
                hash_bytes(salt, &state->key, sizeof state->key) >> 48;
        if (state->players >= least_players && rank > best) {
            best = rank;
            drawn = state;
        }
    }
    return drawn;
}

const struct state *states_cheapest_for(const struct knowledge *known, const st_action *action,
                                        uint32_t least_players, uint32_t agent)
{
    const struct state *cheapest = NULL;
    for (const struct state *state = known->states; state < known->states + known->state_count;
         state++)
        if (last_step_of(state)->action == action && state->players >= least_players &&
            (agent == ANY_AGENT || last_step_of(state)->agent == agent) &&
            (!cheapest || state->cost < cheapest->cost))
            cheapest = state;
    return cheapest;
}

const st_value *states_lacking_actions(const struct hunt *hunt, struct arena *arena)
{
    const st_value *plain = hunt->known.plain_actions, **names = NULL;
    size_t count = 0;
    for (uint64_t i = 0; i < value_size(plain); i++) {
        const st_action *action = plugin_action(hunt->workspace->adapter, value_at(plain, i)->text);
        if (!(action->flags & ST_ACTION_IN_LOBBY) && !states_cheapest(&hunt->known, action, 1))
            ARENA_APPEND(arena, names, count) = value_at(plain, i);
    }
    return count ? value_of_items(arena, names, count) : NULL;
}
