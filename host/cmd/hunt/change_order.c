/* Experiments that send a message at the wrong time, or two in the same instant. */
#include "base/clock.h"
#include "cmd/hunt/changes.h"
#include "policy/references.h"

enum { SHORTEST_ID = 3, SMALLEST_ID = 100, WITH_BYSTANDERS = 4 };

/* Who stands in for whom when a login message is sent again. */
struct roles {
    uint32_t model, sender, host;
    size_t known_until; /* the sender has had the model's events before this index */
};

/* Replaces what the model got from the server, or from its room's host, by references. */
static const st_value *for_sender(struct draw *draw, const struct roles *roles, size_t index,
                                  const st_value *value)
{
    const struct history *history = &draw->hunt->known.logins.history;
    struct arena *arena = &draw->plan.repro.arena;
    struct origin origin;
    double number = 0;
    if (value_type(value) >= ST_ARRAY) {
        st_member *members = arena_alloc(arena, value->size * sizeof *members);
        const st_value **items = arena_alloc(arena, value->size * sizeof(const st_value *));
        for (uint64_t i = 0; i < value->size; i++)
            members[i] = (st_member){value_key_at(value, i),
                                     items[i] = for_sender(draw, roles, index, value_at(value, i))};
        return value->type == ST_ARRAY ? value_of_items(arena, items, value->size)
                                       : value_of_members(arena, members, value->size);
    }
    value_number(value, &number);
    const char *id = history->steps[history->step_count - 1]->views[roles->model]->player_id;
    if (roles->known_until == SIZE_MAX && value_text(value) && *id && strcmp(value->text, id) == 0)
        return reference_to_player(arena, roles->sender);
    if ((value_size(value) < SHORTEST_ID && number < SMALLEST_ID) ||
        (value_text(value) && strcmp(value->text, history->events[index]->type) == 0))
        return value;
    if (origin_of(history, roles->model, index < roles->known_until ? index : roles->known_until,
                  value, &origin))
        return reference_to_field(arena, roles->sender, origin.event_kind, origin.type,
                                  origin.origin_path);
    if (roles->model && origin_of(history, 0, index, value, &origin))
        return reference_to_field(arena, roles->host, origin.event_kind, origin.type,
                                  origin.origin_path);
    return value;
}

/* One of the model's login messages, as the sender would send it; or NULL. */
static const st_value *draw_login_message(struct draw *draw, const struct roles *roles)
{
    size_t index = login_message(draw->hunt, roles->model,
                                 choose(draw, login_length(draw->hunt, roles->model)));
    const st_event *sent =
        index == SIZE_MAX ? NULL : draw->hunt->known.logins.history.events[index];
    return sent && sent->value && !is_http(sent) ? for_sender(draw, roles, index, sent->value)
                                                 : NULL;
}

static const char *draw_in_login(struct draw *draw, const struct state *state)
{
    const struct hunt *hunt = draw->hunt;
    uint32_t agent = hunt->known.players > 1 ? choose(draw, 2) : 0,
             place = choose(draw, login_length(hunt, agent));
    size_t index = login_message(hunt, agent, place);
    struct repro_step step = {
        agent, .misbehaviour = {OUT_OF_TURN, BEFORE_LOGIN, .login_message = (uint8_t)place},
        .control = CONTROL_BEHAVES};
    if (index == SIZE_MAX || is_http(hunt->known.logins.history.events[index]))
        return "the login sends nothing on its socket";
    end_topic(draw);
    uint32_t what = choose(draw, 3);
    if (what == 0) {
        step.send = draw_login_message(draw, &(struct roles){agent, agent, 0, index});
    } else if (state) {
        draw->key = hash_text(draw->key, last_step_of(state)->action->name);
        step.action = what == 1 ? last_step_of(state)->action : NULL;
        step.params = last_step_of(state)->params;
        step.send = what == 1 ? NULL : state->message;
    }
    if (!step.send && !step.action)
        return NO_STATE;
    plan_add_joins(hunt, &draw->plan, 0, agent);
    add(draw, step);
    plan_add_joins(hunt, &draw->plan, agent + 1, hunt->known.players - agent - 1);
    plan_add_free_steps(hunt, &draw->plan, 3);
    return NULL;
}

static void add_forced(struct draw *draw, uint32_t agent, const struct repro_step *model)
{
    add(draw, (struct repro_step){agent, .action = model->action, .params = model->params,
                                  .misbehaviour.kind = OUT_OF_TURN, .control = CONTROL_OMITS});
}

const char *draw_order(struct draw *draw)
{
    enum {
        IN_LOGIN,
        IN_LOGIN_TOO,
        BY_ANOTHER,
        TWICE,
        TOO_EARLY,
        FROM_ANOTHER_MATCH,
        EVERY_OTHER_ACTION,
        AFTER_LEAVING,
        LEAVES_TWICE,
        WAYS
    };
    const struct knowledge *known = &draw->hunt->known;
    const struct state *state = states_draw(draw->hunt, draw->random, 1);
    uint32_t way = pick(draw, WAYS);
    if (way <= IN_LOGIN_TOO)
        return draw_in_login(draw, state);
    if (!state || (way >= AFTER_LEAVING && !known->exit_count))
        return NO_STATE;
    const struct repro_step *last = last_step_of(state);
    struct repro_step exit = {
        last->agent,
        .action = way >= AFTER_LEAVING ? known->exits[choose(draw, known->exit_count)] : NULL};
    draw->key += way;
    if (way == TOO_EARLY) {
        plan_add_joins(draw->hunt, &draw->plan, 0, 1 + choose(draw, known->players));
        draw->key = hash_text(draw->key, last->action->name);
    } else {
        reach(draw, state, way == TWICE || way == EVERY_OTHER_ACTION);
    }
    draw->rank =
        (way == TWICE || way == BY_ANOTHER ? 0U : 1U) + 2U * is_always_allowed(draw, state);
    if (way == EVERY_OTHER_ACTION) {
        add_tries(draw);
        return NULL;
    }
    if (exit.action)
        add(draw, exit);
    if (way == FROM_ANOTHER_MATCH)
        add(draw,
            (struct repro_step){last->agent, .send = state->message, .control = CONTROL_OMITS});
    else
        add_forced(draw,
                   way == TOO_EARLY    ? 0
                   : way == BY_ANOTHER ? (last->agent + 1) % state->players
                                       : last->agent,
                   way == LEAVES_TWICE ? &exit : last);
    if (exit.action)
        add_tries(draw);
    play_on(draw, state->players, 3);
    return NULL;
}

const char *draw_second_entry(struct draw *draw)
{
    const struct hunt *hunt = draw->hunt;
    const struct knowledge *known = &hunt->known;
    const struct state *state =
        pick(draw, 2) ? states_draw(hunt, draw->random, usual_players(known)) : NULL;
    /* A full room would refuse any entry. */
    uint32_t usual =
        usual_players(known) - (known->capacity == usual_players(known) && known->capacity > 1);
    uint32_t players = state ? state->players : usual, sender = pick(draw, players),
             model = known->players > 1 ? choose(draw, 2) : 0;
    uint32_t host =
        model && known->most_agents > known->group_size && choose(draw, 2) ? known->group_size : 0;
    const st_value *message =
        draw_login_message(draw, &(struct roles){model, sender, host, SIZE_MAX});
    if (!message)
        return "the login sends nothing on its socket";
    bool drops = known->grace_us && choose(draw, 2);
    end_topic(draw);
    draw->key += sender;
    draw->rank = (state ? 2U : 0U) + (host && drops ? 0U : 1U);
    /* What the first episode sent names a room that is gone. */
    if (!host && !drops && choose(draw, 2))
        message =
            known->logins.history.events[login_message(hunt, model, login_length(hunt, model) - 1)]
                ->value;
    if (state)
        reach(draw, state, true);
    else
        plan_add_joins(hunt, &draw->plan, 0, players);
    if (host)
        plan_add_joins(hunt, &draw->plan, host, 1);
    add(draw, (struct repro_step){sender, .send = message, .control = CONTROL_OMITS});
    if (!drops)
        add_tries(draw);
    if (drops) {
        add(draw, step_that_drops(sender));
        draw->plan.next_gap_us = known->grace_us + US_PER_SECOND;
    }
    /* Either room may be the one that keeps the sender. */
    play_on(draw, host && drops && choose(draw, 2) ? host + 1 : players, 0);
    plan_watch_streams(hunt, &draw->plan);
    return NULL;
}

/* A refused player shows that the room is full. Then one comes over from a room of its own. */
const char *draw_move_to_full_room(struct draw *draw)
{
    const struct knowledge *known = &draw->hunt->known;
    uint32_t mover = known->group_size;
    const st_value *message = draw_login_message(draw, &(struct roles){1, mover, 0, SIZE_MAX});
    if (!message || mover >= known->most_agents)
        return "the login sends nothing on its socket";
    plan_add_joins(draw->hunt, &draw->plan, 0, known->capacity + 1);
    plan_add_joins(draw->hunt, &draw->plan, mover, 1);
    add(draw, (struct repro_step){mover, .send = message, .control = CONTROL_OMITS});
    return NULL;
}

/* The same parameters but for one, which is another state's. */
static const st_value *with_one_changed(struct draw *draw, const struct repro_step *model)
{
    const struct knowledge *known = &draw->hunt->known;
    uint64_t count = value_size(model->params), changed = choose(draw, count);
    st_member *members = arena_alloc(&draw->plan.repro.arena, count * sizeof *members);
    for (uint64_t i = 0; i < count; i++)
        members[i] = (st_member){value_key_at(model->params, i), value_at(model->params, i)};
    for (const struct state *state = known->states;
         count && state < known->states + known->state_count; state++) {
        const st_value *other = value_at(last_step_of(state)->params, changed);
        if (last_step_of(state)->action == model->action &&
            !value_equal(other, value_at(model->params, changed)))
            members[changed].value = other;
    }
    return value_of_members(&draw->plan.repro.arena, members, count);
}

const char *draw_race(struct draw *draw)
{
    enum {
        SAME_AGENT,
        TWO_AGENTS,
        DIFFERENT_VALUE,
        WITH_A_DEPARTURE,
        WITH_ANOTHER_ACTION,
        OWN_OTHER_ACTION,
        WAYS
    };
    const struct knowledge *known = &draw->hunt->known;
    uint32_t way = choose(draw, WAYS);
    const struct state *state = states_draw(draw->hunt, draw->random, way == SAME_AGENT ? 1 : 2);
    if (!state)
        return NO_STATE;
    struct repro_step second = *last_step_of(state);
    /* It takes two bystanders to see broadcasts in different orders. */
    bool is_alone = way == SAME_AGENT || way == OWN_OTHER_ACTION;
    uint32_t players = WITH_BYSTANDERS - is_alone;
    if (way == WITH_A_DEPARTURE || (known->capacity && known->capacity < players) ||
        known->group_size <= players || (way <= DIFFERENT_VALUE && !is_alone && choose(draw, 2)))
        players = 0;
    players = players > state->players ? players : state->players;
    reach(draw, state, false);
    plan_add_joins(draw->hunt, &draw->plan, state->players, players - state->players);
    add(draw, second);
    /* A claim is what works only once. A race of anything else can only mix up an order. */
    const struct action_facts *facts = facts_of(draw, state);
    bool may_be_claim = facts->contested >= facts->repeated;
    end_topic(draw);
    draw->rank = way > DIFFERENT_VALUE ? 3 + !is_alone : way == DIFFERENT_VALUE || !may_be_claim;
    draw->rank += is_always_allowed(draw, state);
    if (!is_alone && (way != WITH_A_DEPARTURE || choose(draw, 2)))
        second.agent = another_than(draw, second.agent, state->players);
    if (way == DIFFERENT_VALUE)
        second.params = with_one_changed(draw, &second);
    if (way == WITH_A_DEPARTURE) {
        uint32_t exit = choose(draw, known->exit_count + 1);
        second = exit < known->exit_count
                     ? (struct repro_step){second.agent, .action = known->exits[exit]}
                     : step_that_drops(second.agent);
    }
    if (way >= WITH_ANOTHER_ACTION) {
        const struct repro_step *other = last_step_of(states_draw(draw->hunt, draw->random, 1));
        draw->key = hash_text(draw->key, other->action->name);
        second =
            (struct repro_step){second.agent, .action = other->action, .params = other->params};
    }
    second.control = CONTROL_WAITS;
    draw->plan.next_gap_us = 0;
    add(draw, second);
    draw->plan.next_gap_us = known->settle_us;
    play_on(draw, players, 2);
    return NULL;
}
