/* Experiments that change a value: in an action, in the login, or the whole message. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/hunt/changes.h"
#include "engine/packed_text.h"
#include "policy/references.h"

enum { COUNTDOWN_US = 1200 * US_PER_MS, LARGE_DEBT = -1000, TICKS_COMPARED = 3, ZEROS_ONE_IN = 12 };

struct place {
    const char *path;
    const st_value *value;
};

/* Each field and each container is as likely as any other, except the one that gives the type. */
static void draw_place(struct draw *draw, const st_value *value, const char *path, const char *type,
                       struct place *drawn, uint32_t *seen)
{
    struct arena *arena = &draw->plan.repro.arena;
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++) {
        const char *key = value_key_at(value, i), *dot = *path ? "." : "";
        struct place inner = {key ? arena_printf(arena, "%s%s%s", path, dot, key)
                                  : arena_printf(arena, "%s%s%u", path, dot, (unsigned)i),
                              value_at(value, i)};
        bool is_type = value_type(inner.value) < ST_ARRAY &&
                       strcmp(or_empty(signal_text_of(arena, inner.value)), type) == 0 &&
                       (key || !i);
        if (!is_type && strlen(inner.path) < sizeof((struct misbehaviour){0}).path &&
            !pick(draw, ++*seen))
            *drawn = inner;
        draw_place(draw, inner.value, inner.path, type, drawn, seen);
    }
}

static double greatest_seen(const struct knowledge *known, const char *type, const char *path,
                            double greatest)
{
    for (const struct state *state = known->states; state < known->states + known->state_count;
         state++) {
        double number = greatest;
        if (state->message && strcmp(state->type, type) == 0)
            value_number(value_at_path(state->message, path), &number);
        greatest = number > greatest ? number : greatest;
    }
    return greatest;
}

/* The least number or size of a list above `least` in a message; or `found`. */
static double limit_in(const st_value *value, double least, double found)
{
    double number = value_type(value) == ST_ARRAY ? value->size : found;
    value_number(value, &number);
    found = number > least && number < found ? number : found;
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++)
        found = limit_in(value_at(value, i), least, found);
    return found;
}

/* Players seldom reach the end of a range, but the server often tells it, as a board's width. */
static double told_limit(struct draw *draw, double greatest)
{
    enum { LIMITS_TRIED = 3 };
    const struct history *logins = &draw->hunt->known.logins.history;
    double limit = greatest + 1;
    for (uint32_t left = choose(draw, LIMITS_TRIED) + 1; left; left--) {
        double next = 2 * limit + LIMITS_TRIED;
        for (size_t i = 0; i < logins->event_count; i++)
            if (logins->events[i]->kind == ST_EVENT_RECEIVED)
                next = limit_in(logins->events[i]->value, limit, next);
        limit = next;
    }
    return limit;
}

/* For a list that is in order of promise. */
static uint32_t choose_ranked(struct draw *draw, uint32_t count)
{
    uint32_t chosen = choose(draw, count);
    draw->rank = 2 * chosen * RANKS / count;
    return chosen;
}

static void spoil_number(struct draw *draw, struct misbehaviour *spoil, const char *type,
                         double number)
{
    enum value { USUAL, DEBT, PAST_THE_RANGE, DIGITS, TOLD_LIMIT, NEIGHBOUR, ONE };
    static const struct {
        uint8_t variant;
        enum value value;
    } spoils[] = {{FIELD_NEGATIVE, DEBT},  {FIELD_MISSING, USUAL},   {FIELD_HUGE, PAST_THE_RANGE},
                  {FIELD_FRACTION, USUAL}, {FIELD_HUGE, USUAL},      {FIELD_RETYPED, DIGITS},
                  {FIELD_NEGATIVE, USUAL}, {FIELD_HUGE, TOLD_LIMIT}, {FIELD_UNKNOWN, NEIGHBOUR},
                  {FIELD_RETYPED, USUAL},  {FIELD_ZERO, USUAL},      {FIELD_ZERO, ONE},
                  {FIELD_NULL, USUAL},     {FIELD_UNKNOWN, USUAL},   {FIELD_LIST, USUAL},
                  {FIELD_PROTOTYPE, USUAL}};
    struct arena *arena = &draw->plan.repro.arena;
    uint32_t chosen = choose_ranked(draw, COUNT_OF(spoils));
    enum value value = spoils[chosen].value;
    spoil->variant = spoils[chosen].variant;
    if (value == DEBT || value == ONE) {
        spoil->value = value_of_int(arena, value == DEBT ? LARGE_DEBT : 1);
    } else if (value == DIGITS) {
        spoil->value = value_of_string(arena, arena_printf(arena, "%.15g", number));
    } else if (value != USUAL) {
        double greatest = greatest_seen(&draw->hunt->known, type, spoil->path, number);
        spoil->value = value_of_number(arena, value == PAST_THE_RANGE ? greatest + 1
                                              : value == TOLD_LIMIT   ? told_limit(draw, greatest)
                                              : number < greatest     ? number + 1
                                                                      : number - 1);
    }
}

/* Returns false if the message has no field. */
static bool draw_mutation(struct draw *draw, const st_value *message, const char *type,
                          struct misbehaviour *spoil)
{
    static const uint8_t of_text[] = {FIELD_UNKNOWN,   FIELD_MISSING, FIELD_RETYPED, FIELD_SYNTAX,
                                      FIELD_PROTOTYPE, FIELD_NULL,    FIELD_EMPTY,   FIELD_HUGE,
                                      FIELD_ZERO,      FIELD_LIST},
                         of_others[] = {FIELD_MISSING, FIELD_NULL, FIELD_EMPTY, FIELD_RETYPED,
                                        FIELD_ZERO};
    struct place place = {0};
    double number = 0;
    draw_place(draw, message, "", type, &place, &(uint32_t){0});
    if (!place.path)
        return false;
    const st_value *spelled = text_as_number(&draw->plan.repro.arena, place.value);
    place.value = spelled && pick(draw, 2) ? spelled : place.value;
    *spoil = (struct misbehaviour){.kind = MUTATE};
    snprintf(spoil->path, sizeof spoil->path, "%s", place.path);
    draw->crash_key = draw->key = hash_text(hash_text(draw->key, type), place.path);
    end_topic(draw);
    if (value_number(place.value, &number) && !pick(draw, ZEROS_ONE_IN)) {
        *spoil = (struct misbehaviour){MUTATE, FIELD_ZEROS, .path = WHOLE_MESSAGE};
        draw->key = hash_text(FIELD_ZEROS, type);
        draw->rank = 2;
    } else if (value_number(place.value, &number))
        spoil_number(draw, spoil, type, number);
    else
        spoil->variant = value_type(place.value) == ST_TEXT
                             ? of_text[choose_ranked(draw, COUNT_OF(of_text))]
                             : of_others[choose_ranked(draw, COUNT_OF(of_others))];
    /* Digits as text pass most checks of a number. */
    if (!misbehaviour_spoils_type(spoil) || spoil->value)
        draw->crash_key = draw->key;
    return true;
}

/* The id that a player in a second room has just used for the same action. */
static void borrow_from_another_room(struct draw *draw, const struct state *state,
                                     struct misbehaviour *spoil)
{
    uint32_t offset = draw->hunt->known.group_size;
    for (size_t i = 0; i < state->count; i++) {
        struct repro_step step = state->steps[i];
        step.agent += offset;
        add(draw, step);
    }
    spoil->value = reference_to_field(&draw->plan.repro.arena, last_step_of(state)->agent + offset,
                                      ST_EVENT_SENT, state->type, spoil->path);
}

static bool does_action(const struct state *state, const st_action *action)
{
    for (size_t i = 0; i < state->count; i++)
        if (state->steps[i].action == action)
            return true;
    return false;
}

/* Adds the other actions on the way to a deep state. Returns how many players there then are. */
static uint32_t go_further(struct draw *draw, const struct state *reached)
{
    enum { DRAWS = 4, MOST_STEPS = 5 };
    const struct state *deepest = reached;
    uint32_t players = reached->players, most = 0, left = MOST_STEPS;
    for (int i = 0; i < DRAWS; i++) {
        const struct state *state = states_draw(draw->hunt, draw->random, players);
        uint32_t count = 0;
        for (const st_action *action = draw->hunt->game->actions; state && action->name; action++)
            count += does_action(state, action) && !does_action(reached, action);
        deepest = count > most ? state : deepest;
        most = count > most ? count : most;
    }
    for (const struct repro_step *step = deepest->steps;
         left && step < deepest->steps + deepest->count; step++) {
        if (step->action ? does_action(reached, step->action) : step->agent < players)
            continue;
        add(draw, *step);
        players += !step->action;
        left -= step->action != NULL;
    }
    return players;
}

const char *draw_bad_value(struct draw *draw)
{
    const struct knowledge *known = &draw->hunt->known;
    const struct state *state = states_draw(draw->hunt, draw->random, known->players > 1 ? 2 : 1);
    struct repro_step step = state ? *last_step_of(state) : (struct repro_step){0};
    if (!state)
        return NO_STATE;
    if (!draw_mutation(draw, state->message, or_empty(state->type), &step.misbehaviour))
        return "no action's message has a field";
    reach(draw, state, false);
    end_topic(draw);
    if (step.misbehaviour.variant == FIELD_UNKNOWN && !step.misbehaviour.value &&
        known->most_agents >= 2 * known->group_size && choose(draw, 2))
        borrow_from_another_room(draw, state, &step.misbehaviour);
    /* An input may count only once a countdown has ended. */
    if (known->period_us && state->count > state->players + 1 && choose(draw, 2))
        draw->plan.next_gap_us += COUNTDOWN_US;
    step.control = CONTROL_BEHAVES;
    add(draw, step);
    /* A bad value that is stored may do its harm only at the next tick, or when it is next used. */
    draw->plan.next_gap_us += known->period_us < LONGEST_TICK_US ? known->period_us : 0;
    uint32_t players = go_further(draw, state);
    add(draw, *last_step_of(state));
    play_on(draw, players, 2);
    draw->plan.repro.wait_us += 2 * known->period_us;
    return NULL;
}

const char *draw_bad_login(struct draw *draw)
{
    const struct hunt *hunt = draw->hunt;
    uint32_t agent = hunt->known.players > 1 ? choose(draw, 2) : 0,
             place = choose(draw, login_length(hunt, agent));
    size_t index = login_message(hunt, agent, place);
    const st_event *sent = index == SIZE_MAX ? NULL : hunt->known.logins.history.events[index];
    struct repro_step step = {agent, .control = CONTROL_BEHAVES};
    if (!sent || !draw_mutation(draw, sent->value, sent->type, &step.misbehaviour))
        return "the login has no message with a field";
    step.misbehaviour.login_message = (uint8_t)place;
    plan_add_joins(hunt, &draw->plan, 0, agent);
    add(draw, step);
    plan_add_joins(hunt, &draw->plan, agent + 1, hunt->known.players - agent - 1);
    go_further(draw, &(struct state){.players = hunt->known.players});
    play_on(draw, hunt->known.players, 2);
    return NULL;
}

/* A guest copies a roommate's name or the like, or a second host copies the first one's. */
const char *draw_copied_login(struct draw *draw)
{
    const struct hunt *hunt = draw->hunt;
    const struct knowledge *known = &hunt->known;
    uint32_t model = known->players > 1 ? choose(draw, 2) : 0,
             place = choose(draw, login_length(hunt, model));
    size_t index = login_message(hunt, model, place);
    const st_event *sent = index == SIZE_MAX ? NULL : known->logins.history.events[index];
    struct repro_step step = {model ? known->players : known->group_size,
                              .misbehaviour = {MUTATE, FIELD_PEER, .login_message = (uint8_t)place},
                              .control = CONTROL_BEHAVES};
    struct place field = {0};
    if (sent)
        draw_place(draw, sent->value, "", sent->type, &field, &(uint32_t){0});
    if (!sent || value_type(field.value) != ST_TEXT || step.agent >= known->most_agents)
        return "the login has no text that a second player could copy";
    step.agent -= model && known->players > 2 && known->capacity == known->players;
    snprintf(step.misbehaviour.path, sizeof step.misbehaviour.path, "%s", field.path);
    step.misbehaviour.value =
        reference_to_field(&draw->plan.repro.arena, model, ST_EVENT_SENT, sent->type, field.path);
    draw->key = hash_text(draw->key, field.path);
    plan_add_joins(hunt, &draw->plan, 0, step.agent < known->players ? step.agent : known->players);
    add(draw, step);
    plan_add_free_steps(hunt, &draw->plan, 6);
    if (model && choose(draw, 2))
        add(draw, step_that_drops(step.agent));
    play_on(draw, known->players + 1, 4);
    return NULL;
}

const char *draw_bad_message(struct draw *draw)
{
    const struct hunt *hunt = draw->hunt;
    struct arena *arena = &draw->plan.repro.arena;
    const st_value *const wholes[] = {value_null(), value_of_int(arena, 0),
                                      value_of_string(arena, "x"), value_of_items(arena, NULL, 0),
                                      value_of_members(arena, NULL, 0)};
    uint32_t kind = choose(draw, COUNT_OF(wholes) + 2), when = choose(draw, 3),
             place = when ? 0 : choose(draw, login_length(hunt, 0));
    const struct state *state = states_draw(hunt, draw->random, 1);
    draw->crash_key = hash_bytes(0, &kind, sizeof kind);
    add_topic(draw, draw->crash_key);
    if (kind >= COUNT_OF(wholes) && !state)
        return NO_STATE;
    if (kind >= COUNT_OF(wholes)) {
        struct repro_step step = *last_step_of(state);
        step.misbehaviour =
            (struct misbehaviour){.kind = GARBAGE, .variant = (uint8_t)(kind - COUNT_OF(wholes))};
        step.control = CONTROL_BEHAVES;
        reach(draw, state, false);
        draw->rank = (uint32_t)state->count - state->players;
        add(draw, step);
    } else if (when == 0) {
        add(draw,
            (struct repro_step){.misbehaviour = {MUTATE, .login_message = (uint8_t)place,
                                                 .path = WHOLE_MESSAGE, .value = wholes[kind]},
                                .control = CONTROL_BEHAVES});
    } else {
        plan_add_joins(hunt, &draw->plan, 0, hunt->known.players);
        add(draw, (struct repro_step){.send = wholes[kind], .control = CONTROL_OMITS});
    }
    play_on(draw, hunt->known.players, 2);
    return NULL;
}

const char *draw_identity(struct draw *draw)
{
    const struct state *state = states_draw(draw->hunt, draw->random, 2);
    if (!state || !state->own_field_count)
        return state ? "no action's message holds its sender's id or name" : NO_STATE;
    struct arena *arena = &draw->plan.repro.arena;
    const struct origin *field = &state->own_fields[choose(draw, state->own_field_count)];
    struct repro_step step = *last_step_of(state);
    uint32_t actor = step.agent, other = another_than(draw, actor, state->players);
    /* The action may be open only to the player who did it, so that one is also the one to be
     * impersonated. */
    bool other_sends = choose(draw, 2);
    uint32_t victim = other_sends ? actor : other;
    step.agent = other_sends ? other : actor;
    step.misbehaviour = (struct misbehaviour){
        MUTATE, FIELD_PEER,
        .value = field->type ? reference_to_field(arena, victim, field->event_kind, field->type,
                                                  field->origin_path)
                             : reference_to_player(arena, victim)};
    step.control = CONTROL_BEHAVES;
    snprintf(step.misbehaviour.path, sizeof step.misbehaviour.path, "%s", field->path);
    reach(draw, state, false);
    end_topic(draw);
    draw->key = hash_bytes(draw->key, &state->key, sizeof state->key);
    /* An input may show only in the periodic messages, as a change from those before it. */
    int64_t ticks_us = draw->hunt->known.period_us < LONGEST_TICK_US
                           ? TICKS_COMPARED * draw->hunt->known.period_us
                           : 0;
    draw->plan.next_gap_us += ticks_us;
    add(draw, step);
    draw->plan.next_gap_us += ticks_us;
    play_on(draw, state->players, 1);
    return NULL;
}
