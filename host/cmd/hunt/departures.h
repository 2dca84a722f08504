/* The steps by which a player goes and comes back, for the experiments that need them. */
#pragma once

#include "cmd/hunt/changes.h"

#define NO_GRACE "the hunt ended before it knew how long a dropped player is kept"

/* A drop, a plain close, or one of the actions that leave. */
static inline struct repro_step draw_way_out(struct draw *draw, uint32_t agent)
{
    const struct knowledge *known = &draw->hunt->known;
    uint32_t way = choose(draw, known->exit_count + 2);
    return way < known->exit_count    ? (struct repro_step){agent, .action = known->exits[way]}
           : way == known->exit_count ? step_that_drops(agent)
                                      : (struct repro_step){agent, .leaves = true};
}

/* Has the control go in another way: a drop for a goodbye, or a goodbye for anything less. */
static inline void contrast(struct draw *draw, struct repro_step *leaving)
{
    const struct knowledge *known = &draw->hunt->known;
    uint32_t way = leaving->action ? 0 : choose(draw, known->exit_count + 1);
    leaving->control_action = way ? known->exits[way - 1] : NULL;
    leaving->control = way || leaving->misbehaviour.kind ? CONTROL_LEAVES : CONTROL_DROPS;
}

static inline struct repro_step step_that_overlaps(uint32_t agent)
{
    return (struct repro_step){agent, .misbehaviour = {RECONNECT, RECONNECT_OVERLAPPING},
                               .control = CONTROL_OMITS};
}

/* The guest goes while the server handles a message of its login. In the control it first gets in.
 */
static inline void add_broken_entry(struct draw *draw, uint32_t agent, uint32_t place)
{
    add(draw, (struct repro_step){
                  agent, .leaves = true, .control = CONTROL_DROPS,
                  .misbehaviour = {OUT_OF_TURN, BEFORE_LOGIN, .login_message = (uint8_t)place}});
}

/* A player who left by an action is still connected, and comes back by what the lobby offers. */
static inline void add_return(struct draw *draw, const struct repro_step *left)
{
    for (const st_action *action = draw->hunt->game->actions; left->action && action->name;
         action++)
        if (action->flags & ST_ACTION_IN_LOBBY)
            add(draw, (struct repro_step){left->agent, .action = action, .control = CONTROL_OMITS});
    add(draw, (struct repro_step){left->agent, .control = CONTROL_OMITS});
}
