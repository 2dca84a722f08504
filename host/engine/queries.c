#include "engine/queries.h"

#include "base/text.h"
#include "engine/call.h"

/* Queries are not recorded, so their random draws must not use the agent's main stream. */
static void begin_query(struct call *call, struct agent *agent, const char *hook)
{
    call_begin(call, agent->thread, agent, ADAPTER_INDEX, hook);
    agent->in_query = true;
}

static void end_query(struct call *call)
{
    call->agent->in_query = false;
    call_end(call);
}

bool agent_is_offered(struct agent *agent, const st_action *action)
{
    if (!action->offered)
        return true;
    struct call call;
    begin_query(&call, agent, "an action's offered");
    bool offered = action->offered(&call.ctx, action);
    end_query(&call);
    return offered;
}

const st_value *agent_choices(struct agent *agent, const st_param *param)
{
    struct call call;
    begin_query(&call, agent, "a parameter's choices");
    const st_value *choices =
        param->choices ? param->choices(&call.ctx, param)
                       : st_array_of_list(
                             &call.ctx, text_split_commas(&agent->thread->scratch, param->one_of));
    end_query(&call);
    return choices;
}

const st_value *agent_state(struct agent *agent)
{
    if (!game_of(agent)->state)
        return NULL;
    struct call call;
    begin_query(&call, agent, "state");
    const st_value *state = game_of(agent)->state(&call.ctx);
    end_query(&call);
    return state;
}

const st_value *agent_fact(struct agent *agent, const char *name)
{
    if (!game_of(agent)->fact)
        return NULL;
    struct call call;
    begin_query(&call, agent, "fact");
    const st_value *fact = game_of(agent)->fact(&call.ctx, name);
    end_query(&call);
    return fact;
}

const char *agent_waiting_for(struct agent *agent)
{
    const st_plugin *game = game_of(agent);
    if (!game->waiting_for)
        return NULL;
    struct call call;
    call_begin(&call, agent->thread, agent, ADAPTER_INDEX, "waiting_for");
    const char *step = game->waiting_for(&call.ctx);
    call_end(&call);
    return step;
}
