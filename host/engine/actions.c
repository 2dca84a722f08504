/* Questions for the adapter, and the actions that follow from its answers. */
#include "base/text.h"
#include "engine/call.h"
#include "engine/trace.h"

/* Questions are not events, so what they draw at random must not disturb the agent's own stream. */
static void begin_question(struct call *call, struct agent *agent, const char *hook)
{
    call_begin(call, agent->thread, agent, ADAPTER_INDEX, hook);
    agent->asked = true;
}

static void end_question(struct call *call)
{
    call->agent->asked = false;
    call_end(call);
}

bool agent_is_offered(struct agent *agent, const st_action *action)
{
    if (!action->offered)
        return true;
    struct call call;
    begin_question(&call, agent, "an action's offered");
    bool offered = action->offered(&call.ctx, action);
    end_question(&call);
    return offered;
}

const st_value *agent_choices(struct agent *agent, const st_param *param)
{
    struct call call;
    begin_question(&call, agent, "a parameter's choices");
    const st_value *choices =
        param->choices ? param->choices(&call.ctx, param)
                       : st_array_of_list(
                             &call.ctx, text_split_commas(&agent->thread->scratch, param->one_of));
    end_question(&call);
    return choices;
}

const st_value *agent_state(struct agent *agent)
{
    if (!game_of(agent)->state)
        return NULL;
    struct call call;
    begin_question(&call, agent, "state");
    const st_value *state = game_of(agent)->state(&call.ctx);
    end_question(&call);
    return state;
}

const st_value *agent_fact(struct agent *agent, const char *name)
{
    if (!game_of(agent)->fact)
        return NULL;
    struct call call;
    begin_question(&call, agent, "fact");
    const st_value *fact = game_of(agent)->fact(&call.ctx, name);
    end_question(&call);
    return fact;
}

static void perform(struct agent *agent, const st_action *action, const st_value *params)
{
    struct thread_context *thread = agent->thread;
    struct call performing;
    thread->tally.count.actions++;
    thread->tally.last_acted_us = thread->now_us;
    uint64_t bytes_before = thread->tally.count.bytes_sent;
    agent->discoveries +=
        agent->last_action &&
        coverage_add_pair(&thread->coverage, agent->last_action->name, action->name);
    agent->last_action = action;
    if (agent->trace)
        trace_value(agent, arena_printf(&thread->scratch, "action %s", action->name), params);
    call_begin(&performing, thread, agent, ADAPTER_INDEX, "an action's perform");
    action->perform(&performing.ctx, action, params);
    call_end(&performing);
    agent->discoveries += name_counts_add(&thread->coverage.actions, action->name, 1,
                                          thread->tally.count.bytes_sent - bytes_before);
    agent_await_answer(agent, action);
    TELL(thread, agent, ADAPTER_INDEX, on_action, (&call.ctx, action, params));
    trace_changes(agent);
}

static void remember(struct agent *agent, const st_action *action, const st_value *params,
                     const struct misbehaviour *misbehaviour)
{
    struct thread_context *thread = agent->thread;
    buffer_truncate(&thread->json, 0);
    json_value(&(struct json_writer){.out = &thread->json}, NULL, params);
    step_log_add(&thread->session->steps, thread->now_us, agent->view.agent, STEP_ACTS,
                 action ? (int)(action - game_of(agent)->actions) : -1, misbehaviour,
                 thread->json.data);
}

void agent_act(struct agent *agent, const st_action *action, const st_value *params)
{
    remember(agent, action, params, NULL);
    perform(agent, action, params);
}

void agent_misbehave(struct agent *agent, struct misbehaviour misbehaviour, const st_action *action,
                     const st_value *params)
{
    struct session *session = agent->thread->session;
    agent->view.misbehaved = true;
    name_counts_add(&agent->thread->coverage.misbehaviours, misbehaviour_name(misbehaviour.kind), 1,
                    0);
    trace_data(agent, "chaos:", misbehaviour_name(misbehaviour.kind),
               strlen(misbehaviour_name(misbehaviour.kind)), false);
    agent->misbehaviour = &misbehaviour;
    for (int left = !action ? 0 : misbehaviour.kind == REPEAT ? 2 : 1; left > 0; left--)
        perform(agent, action, params);
    agent->misbehaviour = NULL;
    remember(agent, action, params, &misbehaviour);
    session_note_misbehaviour(
        session,
        &(struct past_misbehaviour){agent->thread->now_us, hash_text(0, agent->view.room),
                                    agent->view.agent, action ? action->name : NULL, misbehaviour});
}
