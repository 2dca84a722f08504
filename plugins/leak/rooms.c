/* A room's messages that reach an outsider. */
#include "checks.h"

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

void check_rooms(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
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
