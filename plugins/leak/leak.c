/* Checks that what belongs to one player, or to one room, reaches nobody else. */
#include <experiment.h>

enum {
    SHORTEST_VALUE = 2,
    SHORTEST_TOKEN = 16,
    SHORTEST_UNIQUE = 8,
    MOST_PRIVATE = 512,
    LEAST_SUPPORT = 2,
    BURST_US = 150000
};

/* A text that one player got, at a time when nobody else had it. */
struct private_value {
    const st_field *field;
    const st_event *event;
};

static bool had(st_ctx *ctx, const st_history *history, uint64_t end, int64_t agent,
                const st_event *but, const st_value *value)
{
    for (uint64_t i = 0; i < end; i++) {
        const st_event *event = history->events[i];
        if (event != but &&
            (agent < 0 ? event->agent != but->agent || event->kind == ST_EVENT_SENT
                       : event->agent == agent) &&
            st_field_with(ctx, event, value))
            return true;
    }
    return false;
}

/* The end of the messages that went out with this one. A step may last until a timer shows all. */
static uint64_t end_of_burst(const st_history *history, const st_event *event)
{
    const st_step *step = history->steps[event->step];
    uint64_t end = step->first_event;
    while (end < step->end_event && history->events[end]->time_us < event->time_us + BURST_US)
        end++;
    return end;
}

static bool everybody_gets(st_ctx *ctx, const st_history *history, const st_event *event,
                           const st_value *value)
{
    const st_step *step = history->steps[event->step];
    uint64_t end = end_of_burst(history, event);
    for (uint32_t agent = 0; agent < history->agent_count; agent++) {
        bool gets = !st_is_present(history, event->step, agent) ||
                    !st_are_roommates(ctx, step, agent, event->agent);
        for (uint64_t i = step->first_event; !gets && i < end; i++)
            gets = history->events[i]->agent == agent && st_is_news(history->events[i]) &&
                   st_field_with(ctx, history->events[i], value);
        if (!gets)
            return false;
    }
    return true;
}

static size_t find_private(st_ctx *ctx, const st_experiment *experiment,
                           struct private_value *found)
{
    const st_history *history = experiment->history;
    size_t count = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        uint32_t roommates = 0;
        for (uint32_t agent = 0; agent < history->agent_count; agent++)
            roommates += agent != event->agent && st_is_present(history, event->step, agent);
        for (uint64_t k = 0; st_is_effect(event) && k < event->field_count && count < MOST_PRIVATE;
             k++) {
            const st_field *field = event->fields[k];
            const char *text = st_as_text(ctx, field->value);
            if (!text || strlen(text) < SHORTEST_VALUE || field->player != ST_NOBODY ||
                strcmp(text, event->type) == 0)
                continue;
            bool is_private =
                !had(ctx, history, end_of_burst(history, event), -1, event, field->value);
            /* A short value, such as a card, may have come to another player by chance. */
            bool is_shared =
                !is_private && (strlen(text) >= SHORTEST_UNIQUE ||
                                (roommates && everybody_gets(ctx, history, event, field->value)));
            if (experiment->is_honest && (is_shared || (is_private && roommates)))
                st_learn(ctx, "private", field->subject, is_private);
            if (is_private)
                found[count++] = (struct private_value){field, event};
        }
    }
    return count;
}

/* What a latecomer is sent is under test, so it teaches nothing about who may see what. */
static bool is_entering(const st_history *history, const st_event *event)
{
    const st_step *step = history->steps[event->step];
    bool is_under_way = false;
    for (uint64_t i = 0; i < event->step; i++)
        is_under_way |= history->steps[i]->kind == ST_STEP_ACTS;
    return is_under_way && step->agent == event->agent &&
           (step->kind == ST_STEP_JOINS || !st_is_present(history, event->step - 1, event->agent) ||
            !*history->steps[event->step - 1]->views[event->agent]->room !=
                !*step->views[event->agent]->room);
}

static bool was_shown(st_ctx *ctx, const st_history *history, const st_event *event,
                      const struct private_value *own)
{
    for (uint64_t i = 0; i < history->steps[event->step]->first_event; i++)
        if (history->events[i]->agent != own->event->agent &&
            st_field_with(ctx, history->events[i], own->field->value))
            return true;
    return false;
}

static void check_private(st_ctx *ctx, const st_experiment *experiment, uint64_t index,
                          const struct private_value *values, size_t count)
{
    const st_history *history = experiment->history;
    const st_event *event = history->events[index];
    const st_step *step = history->steps[event->step];
    const st_value *earlier = NULL;
    for (const struct private_value *own = values; own < values + count; own++) {
        const st_value *value = own->field->value;
        const st_field *field = own->event->agent != event->agent && own->event->step < event->step
                                    ? st_field_with(ctx, event, value)
                                    : NULL;
        if (!field || strcmp(field->subject, own->field->subject) == 0)
            continue;
        if (experiment->is_honest && is_entering(history, event))
            continue;
        if (experiment->is_honest) {
            st_learn(ctx, "reveals", field->subject, true);
            st_learn(ctx, "revealed", own->field->subject, true);
            continue;
        }
        bool is_token = st_size_of(ctx, value) >= SHORTEST_TOKEN &&
                        !st_believes(ctx, "revealed", own->field->subject);
        if (st_believes(ctx, "private", own->field->subject) < LEAST_SUPPORT ||
            st_believes(ctx, "reveals", field->subject) ||
            st_believes(ctx, "private", field->subject) ||
            had(ctx, history, index, event->agent, NULL, value) ||
            was_shown(ctx, history, event, own) ||
            (step->agent == own->event->agent && step->kind == ST_STEP_ACTS) ||
            (!is_token && everybody_gets(ctx, history, event, value)))
            continue;
        /* One short value may match by chance, so it takes two. */
        if (st_size_of(ctx, value) < SHORTEST_UNIQUE &&
            (!earlier || st_is_same(ctx, earlier, value))) {
            earlier = value;
            continue;
        }
        st_report(ctx, ST_FINDING(.rule = "private_leak", .kind = own->field->subject,
                                  .key = own->field->subject, .cooldown_us = ST_ONCE,
                                  .description = st_format(
                                      ctx,
                                      "agent-%u gets, at \"%s\", what only agent-%u was given at "
                                      "\"%s\". In honest play nobody else gets it that way",
                                      event->agent, field->subject, own->event->agent,
                                      own->field->subject),
                                  .metadata = st_point_at(ctx, index, field)));
    }
}

static bool lists(const st_step *step, uint32_t viewer, const char *id)
{
    return *id && st_list_has(step->views[viewer]->players, id);
}

/* Whether the actor's room has been told that the agent is gone, or the agent said that it left. */
static bool has_left_the_room(const st_history *history, uint64_t now, uint32_t actor,
                              uint32_t agent)
{
    const st_step *move = st_last_move(history, now - 1, agent), *step = history->steps[now];
    if (!move || (move->kind != ST_STEP_LEAVES && move->kind != ST_STEP_SENDS) ||
        !st_succeeded(move) || lists(step, actor, step->views[agent]->player_id))
        return false;
    for (uint64_t i = 0; i < now; i++) {
        const char *id = history->steps[i]->views[agent]->player_id;
        if (lists(history->steps[i], actor, id))
            return !lists(step, actor, id) && *step->views[actor]->room;
    }
    return false;
}

static bool actor_gets_the_same(st_ctx *ctx, const st_history *history, const st_step *step,
                                const st_event *event)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *copy = history->events[i];
        if (copy->agent != event->agent && st_is_effect(copy) &&
            st_are_roommates(ctx, step, copy->agent, step->agent) &&
            st_is_same(ctx, copy->value, event->value))
            return true;
    }
    return false;
}

/* A message that the adapter did not mean to send may have moved a player without its knowledge. */
static bool may_share_a_room(const st_step *step, uint32_t a, uint32_t b)
{
    const st_view *first = step->views[a], *second = step->views[b];
    return lists(step, a, second->player_id) || lists(step, b, first->player_id) ||
           ((first->misbehaved || second->misbehaved) && !first->player_count &&
            !second->player_count);
}

static void check_rooms(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
{
    const st_history *history = experiment->history;
    const st_event *event = history->events[index];
    const st_step *step = history->steps[event->step];
    if (step->kind != ST_STEP_ACTS || step->flags & ST_STEP_TOGETHER ||
        event->agent == step->agent || !event->step || !st_is_effect(event))
        return;
    bool is_outside =
        !st_are_roommates(ctx, step, step->agent, event->agent) &&
        !st_are_roommates(ctx, history->steps[event->step - 1], step->agent, event->agent);
    uint32_t outsiders = 0;
    for (uint32_t agent = 0; experiment->is_honest && agent < history->agent_count; agent++)
        outsiders += st_is_present(history, event->step, agent) &&
                     !st_are_roommates(ctx, step, step->agent, agent);
    if (outsiders)
        st_learn(ctx, "stays_in_room", event->type, !is_outside);
    if (experiment->is_honest || !st_believes(ctx, "stays_in_room", event->type) ||
        !st_is_present(history, event->step, step->agent) ||
        !st_times_named(event, NULL, step->agent) ||
        !actor_gets_the_same(ctx, history, step, event))
        return;
    bool has_left = has_left_the_room(history, event->step, step->agent, event->agent);
    if (has_left || (is_outside && st_is_present(history, event->step, event->agent) &&
                     !st_times_named(event, NULL, event->agent) &&
                     !may_share_a_room(step, step->agent, event->agent)))
        st_report(ctx,
                  ST_FINDING(.rule = "room_leak", .kind = has_left ? "after leaving" : NULL,
                             .cooldown_us = ST_ONCE,
                             .description = st_format(
                                 ctx,
                                 "agent-%u %s, yet gets its \"%s\" about agent-%u. In honest play "
                                 "that never leaves a room",
                                 event->agent, has_left ? "has left a room" : "is outside a room",
                                 event->type, step->agent),
                             .metadata = st_point_at(ctx, index, NULL)));
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    struct private_value values[MOST_PRIVATE];
    size_t count = find_private(ctx, experiment, values);
    st_checked(ctx, !experiment->is_honest);
    for (uint64_t i = 0; i < experiment->history->event_count; i++) {
        if (!st_is_news(experiment->history->events[i]))
            continue;
        check_private(ctx, experiment, i, values, count);
        check_rooms(ctx, experiment, i);
    }
}

static const st_rule rules[] = {
    {"private_leak", "A private value reaches another player", ST_BUG, 0},
    {"room_leak", "A room's messages reach a player outside it", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "leak",
        .version = "1",
        .help = "In a hunt: private values and a room's messages that reach outsiders",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
