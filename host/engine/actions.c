#include "engine/actions.h"

#include "engine/call.h"
#include "engine/crash_causes.h"
#include "engine/timing.h"
#include "engine/trace.h"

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
    if (!action && misbehaviour.kind == MUTATE)
        agent->in_login = misbehaviour;
    agent->misbehaviour = &misbehaviour;
    agent->misbehaving_action = action;
    for (int left = !action ? 0 : misbehaviour.kind == REPEAT ? 2 : 1; left > 0; left--)
        perform(agent, action, params);
    agent->misbehaviour = NULL;
    remember(agent, action, params, &misbehaviour);
    if (misbehaviour.kind)
        crash_causes_note_misbehaviour(
            session, &(struct past_misbehaviour){agent->thread->now_us,
                                                 hash_text(0, agent->view.room), agent->view.agent,
                                                 action ? action->name : NULL, misbehaviour});
}
