#include "policy/steps.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/event.h"
#include "engine/queries.h"
#include "policy/policy.h"

#include <stdlib.h>

enum {
    SAME_INSTANT_US = US_PER_MS,
    PROMPT_REPLY_US = 30 * US_PER_MS,
    REPLY_WAIT_US = 300 * US_PER_MS,
    RETURN_WAIT_US = US_PER_SECOND,
};

struct replayer {
    const struct policies *policies;
    struct step_replay *replay;
    int64_t delay_us;         /* by which the steps have fallen behind their times */
    int64_t blocked_since_us; /* 0 unless the next step is waiting for its agent */
    struct map bindings;      /* from a recorded value's hash to that of the one chosen for it */
    struct map taken;
    struct replayed_agent {
        bool has_joined;
        int64_t acted_us, step_at_us;
        const struct repro_step *early_step; /* to do before its next login */
    } agents[];
};

static uint64_t hash_of(struct thread_context *thread, const st_value *value)
{
    const char *text = signal_text_of(&thread->scratch, value);
    return hash_text(0, text ? text : "");
}

static const st_value *choice_with(struct thread_context *thread, const st_value *choices,
                                   uint64_t hash)
{
    for (uint64_t i = 0; i < value_size(choices); i++)
        if (hash_of(thread, value_at(choices, i)) == hash)
            return value_at(choices, i);
    return NULL;
}

/* Each recorded value maps to one choice, so that two agents who took one item still do. */
static const st_value *rebound(struct replayer *replayer, struct thread_context *thread,
                               const st_value *recorded, const st_value *choices)
{
    uint64_t hash = hash_of(thread, recorded);
    const int64_t *bound = map_find(&replayer->bindings, hash);
    const st_value *choice = bound ? choice_with(thread, choices, (uint64_t)*bound) : NULL;
    choice = choice ? choice : choice_with(thread, choices, hash);
    for (uint64_t i = 0; !choice && i < value_size(choices); i++)
        choice = map_find(&replayer->taken, hash_of(thread, value_at(choices, i)))
                     ? NULL
                     : value_at(choices, i);
    choice = choice ? choice : value_at(choices, 0);
    if (choice) {
        map_put(&replayer->bindings, hash, (int64_t)hash_of(thread, choice));
        map_put(&replayer->taken, hash_of(thread, choice), 0);
    }
    return choice;
}

/* Returns today's value for a recorded one, or NULL. One that the adapter drew at random is kept.
 */
static const st_value *bind(struct replayer *replayer, struct agent *agent, const st_param *param,
                            const st_value *recorded)
{
    int64_t other = agent_number_of(value_get(recorded, REPRO_PLAYER_KEY));
    if (other >= 0 && other < replayer->policies->agent_count) {
        const char *id = replayer->policies->agents[other]->view.player_id;
        recorded = value_of_string(&agent->thread->scratch, id);
    }
    if (!param->choices)
        return recorded;
    struct random before = agent->query_random;
    const st_value *choices = agent_choices(agent, param);
    if (recorded && other < 0 && before.state != agent->query_random.state)
        return recorded;
    const st_value *same =
        other >= 0 ? choice_with(agent->thread, choices, hash_of(agent->thread, recorded)) : NULL;
    return same ? same : rebound(replayer, agent->thread, recorded, choices);
}

static bool perform(struct replayer *replayer, struct agent *agent, const struct repro_step *step)
{
    bool forced = step->misbehaviour.kind == OUT_OF_TURN;
    size_t count = 0;
    if (step->action && !forced && !agent_is_offered(agent, step->action))
        return false;
    while (step->action && step->action->params && step->action->params[count].name)
        count++;
    st_member *members = arena_alloc(&agent->thread->scratch, count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        const st_param *param = &step->action->params[i];
        const st_value *recorded = value_get(step->params, param->name);
        members[i] =
            (st_member){param->name, forced ? recorded : bind(replayer, agent, param, recorded)};
        if (!members[i].value && param->choices && !forced)
            return false;
    }
    const st_value *params = value_of_members(&agent->thread->scratch, members, count);
    replayer->agents[agent->index].acted_us = agent->thread->now_us;
    replayer->agents[agent->index].step_at_us = step->at_us;
    if (step->leaves)
        replayer->policies->control->leave(agent);
    else if (step->misbehaviour.kind)
        replayer->policies->control->misbehave(agent, step->misbehaviour, step->action, params);
    else if (step->action)
        event_tell_act(agent, step->action, params, NULL);
    replayer->replay->last_was_done |=
        step == replayer->replay->steps + replayer->replay->count - 1;
    return true;
}

static void interrupt_login(void *state, struct agent *agent)
{
    struct replayer *replayer = state;
    struct replayed_agent *own = &replayer->agents[agent->index];
    if (!own->early_step)
        return;
    scratch_hold(agent->thread);
    replayer->replay->skipped -= perform(replayer, agent, own->early_step);
    scratch_release(agent->thread);
    if (own->early_step->misbehaviour.kind != MUTATE)
        agent->in_login.kind = BEHAVES;
    own->early_step = NULL;
}

static void opened(void *state, struct agent *agent)
{
    const struct repro_step *step = ((struct replayer *)state)->agents[agent->index].early_step;
    if (step && step->misbehaviour.kind == MUTATE)
        interrupt_login(state, agent);
    else if (step)
        agent->in_login = step->misbehaviour;
}

/* An agent's first step brings its whole group in. */
static void join(struct replayer *replayer, uint32_t agent)
{
    uint32_t size = (uint32_t)replayer->policies->thread->session->run.group_size;
    for (uint32_t i = agent - agent % size; i < agent - agent % size + size; i++) {
        if (!replayer->agents[i].has_joined)
            replayer->policies->control->join(replayer->policies->agents[i]);
        replayer->agents[i].has_joined = true;
    }
}

static bool is_gone(const struct replayer *replayer, uint32_t agent)
{
    return replayer->policies->control->presence(replayer->policies->agents[agent]) ==
           PRESENCE_GONE;
}

/* Steps at one instant may be a race, which a login between them would spoil. */
static bool are_rivals_ready(struct replayer *replayer, const struct repro_step *step)
{
    bool ready = true;
    for (const struct repro_step *rival = step + 1;
         rival < replayer->replay->steps + replayer->replay->count && rival->action &&
         rival->action == step->action && !step_is_in_login(rival) &&
         rival->at_us - step->at_us < SAME_INSTANT_US;
         rival++) {
        join(replayer, rival->agent);
        ready &=
            replayer->policies->agents[rival->agent]->has_played || is_gone(replayer, rival->agent);
    }
    return ready;
}

/* Until the reply to an agent's last step is in, what seems to be on offer may not be. */
static bool awaits_reply(const struct replayer *replayer, const struct agent *agent,
                         int64_t patience_us)
{
    int64_t acted_us = replayer->agents[agent->index].acted_us;
    return agent->last_received_us < acted_us && agent->thread->now_us - acted_us < patience_us;
}

/* Returns false to wait: for a login, or for the reply that may put the action on offer. */
static bool try_step(struct replayer *replayer, const struct repro_step *step)
{
    const struct policies *policies = replayer->policies;
    struct agent *agent = policies->agents[step->agent];
    struct replayed_agent *own = &replayer->agents[step->agent];
    int64_t now_us = agent->thread->now_us,
            blocked_us = replayer->blocked_since_us ? now_us - replayer->blocked_since_us : 0;
    bool early = step_is_in_login(step);
    /* It counts as skipped until a connection of that agent opens. */
    replayer->replay->skipped += early;
    if (early)
        own->early_step = step;
    join(replayer, step->agent);
    if (policies->control->presence(agent) == PRESENCE_RESTING && !step->leaves) {
        policies->control->join(agent);
        own->acted_us = now_us;
    }
    if (early)
        return true;
    if (!are_rivals_ready(replayer, step) && blocked_us < RETURN_WAIT_US)
        return false;
    if (agent_is_playing(agent) && !is_gone(replayer, step->agent)) {
        if (agent->last_action && agent->last_action->flags & ST_ACTION_GETS_REPLY &&
            step->at_us - own->step_at_us >= SAME_INSTANT_US &&
            awaits_reply(replayer, agent, PROMPT_REPLY_US))
            return false;
        scratch_hold(agent->thread);
        bool done = perform(replayer, agent, step);
        scratch_release(agent->thread);
        if (done || awaits_reply(replayer, agent, REPLY_WAIT_US))
            return done;
    } else if (!is_gone(replayer, step->agent) && blocked_us <= policies->connect_timeout_us &&
               (!agent->has_played ||
                (blocked_us < RETURN_WAIT_US && now_us - own->acted_us < 2LL * RETURN_WAIT_US))) {
        return false;
    }
    replayer->replay->skipped++;
    return true;
}

static void beat(void *state)
{
    struct replayer *replayer = state;
    struct step_replay *replay = replayer->replay;
    int64_t now_us = replayer->policies->thread->now_us;
    for (; replay->done < replay->count; replay->done++) {
        const struct repro_step *step = &replay->steps[replay->done];
        if (step->at_us + replayer->delay_us > now_us)
            return;
        size_t skipped = replay->skipped;
        if (!try_step(replayer, step)) {
            replayer->blocked_since_us =
                replayer->blocked_since_us ? replayer->blocked_since_us : now_us;
            return;
        }
        if (replay->was_skipped)
            replay->was_skipped[replay->done] =
                replay->skipped > skipped && !step_is_in_login(step);
        replayer->delay_us = replayer->blocked_since_us ? now_us - step->at_us : replayer->delay_us;
        replayer->blocked_since_us = 0;
    }
    if (!replay->finished_us)
        replay->finished_us = now_us + 1;
}

static void *create(struct policies *policies)
{
    if (!policies->setup.steps || policies->setup.steps->settle_us)
        return NULL;
    struct replayer *replayer =
        must_zalloc(1, sizeof *replayer + policies->agent_count * sizeof *replayer->agents);
    replayer->policies = policies;
    replayer->replay = policies->setup.steps;
    return replayer;
}

static void free_replayer(void *state)
{
    struct replayer *replayer = state;
    map_free(&replayer->bindings);
    map_free(&replayer->taken);
    free(replayer);
}

const struct policy steps_policy = {.create = create,
                                    .opened = opened,
                                    .held = interrupt_login,
                                    .playing = interrupt_login,
                                    .beat = beat,
                                    .free = free_replayer};
