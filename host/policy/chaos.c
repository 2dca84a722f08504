#include "policy/chaos.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/crash_causes.h"
#include "engine/queries.h"
#include "policy/params.h"
#include "policy/tree_pool.h"

#include <math.h>
#include <stdlib.h>

struct chaos {
    const struct policies *policies;
    size_t action_count;
    struct action_history {
        uint32_t mutations;
        struct buffer last_params; /* as JSON; they may be another agent's */
    } * actions;
    struct chaos_agent {
        struct random random;
        bool misbehaves;
        /* It is to act in its next login: as a tree's node said, or else at random. */
        bool interrupts_login;
        const st_action *action;
        const st_value *params;
    } agents[];
};

enum { IN_LOGIN_ONE_IN = 2, LOGIN_MESSAGES = 3, WHOLE_MESSAGE_ONE_IN = 12, RIVALS_SOUGHT = 2000 };

/* With all of them on, each agent does each about this often. */
static const double seconds_between[MISBEHAVIOURS] = {
    [DROP] = 25,  [RECONNECT] = 15, [OUT_OF_TURN] = 4,  [REPEAT] = 4, [RACE] = 2,
    [MUTATE] = 1, [GARBAGE] = 10,   [SLOW_READER] = 40, [LAG] = 40,
};

/* Selects exactly the share, spread evenly, and not always the same member of a group. */
static bool is_in_share(const struct agent *agent, double share)
{
    uint64_t id = agent->view.agent, size = agent->thread->session->run.group_size,
             group = id / size;
    uint64_t place =
        group * size + (id + (group ? hash_bytes(0, &group, sizeof group) % size : 0)) % size;
    return ceil((double)(place + 1) * share) > ceil((double)place * share);
}

static void *create(struct policies *policies)
{
    const st_action *actions = policies->thread->session->setup.adapter->is.actions;
    if (!policies->setup.pool)
        return NULL;
    struct chaos *chaos =
        must_zalloc(1, sizeof *chaos + policies->agent_count * sizeof *chaos->agents);
    chaos->policies = policies;
    while (actions && actions[chaos->action_count].name)
        chaos->action_count++;
    chaos->actions = must_zalloc(chaos->action_count, sizeof *chaos->actions);
    for (uint32_t i = 0; i < policies->agent_count; i++)
        chaos->agents[i] = (struct chaos_agent){
            .random = agent_stream(policies->agents[i], CHAOS_STREAM),
            .misbehaves = policies->setup.chaos &&
                          is_in_share(policies->agents[i], policies->setup.chaos_share)};
    return policies->chaos = chaos;
}

static void free_chaos(void *state)
{
    struct chaos *chaos = state;
    for (size_t i = 0; i < chaos->action_count; i++)
        buffer_free(&chaos->actions[i].last_params);
    free(chaos->actions);
    free(chaos);
}

/* Returns NULL if the action does not suit this misbehaviour now. */
static const st_value *params_for(struct chaos *chaos, struct agent *agent,
                                  const struct misbehaviour *misbehaviour, const st_action *action,
                                  const st_value *given)
{
    struct random *random = &chaos->agents[agent->index].random;
    struct buffer *last = &chaos->actions[action - game_of(agent)->actions].last_params;
    bool early = misbehaviour->kind == OUT_OF_TURN && misbehaviour->variant == BEFORE_LOGIN;
    const st_value *params = early || agent_is_offered(agent, action)
                                 ? draw_params(agent, action, given, random, false)
                                 : NULL;
    if (params) {
        buffer_truncate(last, 0);
        json_value(&(struct json_writer){.out = last}, NULL, params);
    }
    if (misbehaviour->kind != OUT_OF_TURN)
        return params;
    if (params && !early)
        return NULL;
    if (!value_size(given))
        given = json_read(&agent->thread->payloads.reader, &agent->thread->scratch,
                          buffer_text(last), last->size);
    return draw_params(agent, action, given, random, true);
}

static const struct node *action_node_in(const struct node *node, struct random *random)
{
    while (node && node->child_count)
        node = &node->children[random_below(random, node->child_count)];
    return node && node->type == NODE_ACTION ? node : NULL;
}

/* If every action needs its parameters given, as raw's does, they come from the agent's tree. */
static const st_value *choose_action(struct chaos *chaos, struct agent *agent,
                                     const struct misbehaviour *misbehaviour,
                                     const st_action **action)
{
    enum { TRIES_IN_A_TREE = 8 };
    const struct tree_pool *pool = chaos->policies->setup.pool;
    const struct tree *tree = tree_pool_assign(pool, agent->view.agent, &(enum tree_source){0});
    struct random *random = &chaos->agents[agent->index].random;
    size_t count = pool->free_action_count, start = random_below(random, count);
    const st_value *params = NULL;
    for (size_t i = 0; i < count && !params; i++) {
        *action =
            pool->free_actions[i < count / 2 ? random_below(random, count) : (start + i) % count];
        params = params_for(chaos, agent, misbehaviour, *action, NULL);
    }
    for (int left = TRIES_IN_A_TREE; !count && tree && left && !params; left--) {
        const struct node *node = action_node_in(&tree->root, random);
        params = node ? params_for(chaos, agent, misbehaviour, *action = node->action, node->params)
                      : NULL;
    }
    *action = params ? *action : NULL;
    return params;
}

/* Counts the agents in the same room who can do the action too. Given `params`, they do it. */
static size_t race(struct chaos *chaos, struct agent *agent, struct misbehaviour misbehaviour,
                   const st_action *action, const st_value *params)
{
    const struct policies *policies = chaos->policies;
    size_t first = agent->index > RIVALS_SOUGHT / 2 ? agent->index - RIVALS_SOUGHT / 2 : 0,
           rivals = 0;
    for (size_t i = first; i < policies->agent_count && i < first + RIVALS_SOUGHT; i++) {
        struct agent *rival = policies->agents[i];
        if (rival == agent || (policies->setup.chaos && !chaos->agents[i].misbehaves) ||
            !agent_is_playing(rival) || policies->control->presence(rival) == PRESENCE_GONE ||
            strcmp(rival->view.room, agent->view.room) != 0 || !agent_is_offered(rival, action))
            continue;
        rivals++;
        if (params)
            policies->control->misbehave(rival, misbehaviour, action, params);
    }
    return rivals;
}

/* Half go through every field with the first six variants. The others are drawn from the rest. */
static void choose_mutation(struct random *random, struct misbehaviour *misbehaviour)
{
    if (random_below(random, WHOLE_MESSAGE_ONE_IN) == 0) {
        strcpy(misbehaviour->path, WHOLE_MESSAGE);
        misbehaviour->variant = random_below(random, 2) ? FIELD_NULL : FIELD_ZERO;
    } else if (random_below(random, 2)) {
        misbehaviour->variant =
            (uint8_t)(FIELD_FRACTION + random_below(random, FIELD_VARIANTS - FIELD_FRACTION));
        misbehaviour->pick = (uint32_t)random_next(random);
    } else {
        return;
    }
    misbehaviour->keeps_variant = true;
}

bool chaos_misbehave(struct chaos *chaos, struct agent *agent, struct misbehaviour misbehaviour,
                     bool variant_is_chosen, const st_action *action, const st_value *given)
{
    struct chaos_agent *own = &chaos->agents[agent->index];
    bool acts = misbehaviour_needs_action(misbehaviour.kind) || misbehaviour.kind == DROP;
    /* A tree runs only once the login is over, so its agent logs in again for this one. */
    if (misbehaviour.kind == OUT_OF_TURN && misbehaviour.variant == BEFORE_LOGIN &&
        !own->interrupts_login) {
        *own = (struct chaos_agent){own->random, own->misbehaves, true, action, given};
        agent->in_login = misbehaviour;
        chaos->policies->control->misbehave(agent, (struct misbehaviour){.kind = RECONNECT}, NULL,
                                            NULL);
        return true;
    }
    if (!variant_is_chosen && misbehaviour.kind != OUT_OF_TURN &&
        (misbehaviour.kind != MUTATE || *misbehaviour.path))
        misbehaviour.variant = (uint8_t)random_below(&chaos->agents[agent->index].random,
                                                     misbehaviour_variant_count(misbehaviour.kind));
    /* Asking for the choices of an action that is not on offer is out of turn already. */
    uint64_t had_misbehaved = agent->view.misbehaved;
    agent->view.misbehaved |= misbehaviour.kind == OUT_OF_TURN;
    const st_value *params = action ? params_for(chaos, agent, &misbehaviour, action, given)
                             : acts ? choose_action(chaos, agent, &misbehaviour, &action)
                                    : NULL;
    agent->view.misbehaved = had_misbehaved;
    if (!params && (action || misbehaviour_needs_action(misbehaviour.kind)))
        return false;
    if (misbehaviour.kind == MUTATE && action) {
        uint32_t *mutations = &chaos->actions[action - game_of(agent)->actions].mutations;
        misbehaviour.pick = (uint32_t)(agent->thread->session->setup.seed % 1000) + *mutations;
        misbehaviour.keeps_variant = variant_is_chosen;
        if (!variant_is_chosen && !*misbehaviour.path)
            choose_mutation(&own->random, &misbehaviour);
        *mutations += variant_is_chosen || !misbehaviour.keeps_variant;
    }
    if (crash_causes_include(agent->thread->session, &misbehaviour, action ? action->name : NULL))
        return false;
    if (misbehaviour.kind == RACE && !race(chaos, agent, misbehaviour, action, NULL))
        return false;
    chaos->policies->control->misbehave(agent, misbehaviour, action, params);
    if (misbehaviour.kind == RACE)
        race(chaos, agent, misbehaviour, action, params);
    return true;
}

static bool tick(void *state, struct agent *agent)
{
    struct chaos *chaos = state;
    struct chaos_agent *own = &chaos->agents[agent->index];
    const struct policies *policies = chaos->policies;
    bool done = false;
    for (uint8_t kind = DROP; own->misbehaves && kind < MISBEHAVIOURS && !done; kind++) {
        double speedup = fmin(4, (MISBEHAVIOURS - 1.0) / __builtin_popcount(policies->setup.chaos));
        double between_us =
            fmin(seconds_between[kind] * US_PER_SECOND, (double)policies->duration_us * 2) /
            speedup;
        if (!(policies->setup.chaos >> kind & 1) ||
            random_share(&own->random) >= fmin(0.5, (double)policies->tick_us / between_us))
            continue;
        scratch_hold(agent->thread);
        done =
            chaos_misbehave(chaos, agent, (struct misbehaviour){.kind = kind}, false, NULL, NULL);
        scratch_release(agent->thread);
    }
    return done;
}

static void opened(void *state, struct agent *agent)
{
    struct chaos *chaos = state;
    struct chaos_agent *own = &chaos->agents[agent->index];
    uint8_t kind = random_below(&own->random, 2) ? OUT_OF_TURN : MUTATE;
    if (!own->misbehaves || own->interrupts_login || !(chaos->policies->setup.chaos >> kind & 1) ||
        random_below(&own->random, IN_LOGIN_ONE_IN))
        return;
    struct misbehaviour misbehaviour = {
        .kind = kind,
        .variant = BEFORE_LOGIN,
        .login_message =
            (uint8_t)(agent->login_messages +
                      random_below(&own->random, 1 + random_below(&own->random, LOGIN_MESSAGES))),
        .pick = (uint32_t)random_next(&own->random)};
    if (kind == OUT_OF_TURN) {
        *own = (struct chaos_agent){own->random, true, true, NULL, NULL};
        agent->in_login = misbehaviour;
        return;
    }
    choose_mutation(&own->random, &misbehaviour);
    if (!crash_causes_include(agent->thread->session, &misbehaviour, NULL))
        chaos->policies->control->misbehave(agent, misbehaviour, NULL, NULL);
}

/* Also called once the agent plays, for a login that has fewer messages than were waited for. */
static void interrupt_login(void *state, struct agent *agent)
{
    struct chaos *chaos = state;
    struct chaos_agent *own = &chaos->agents[agent->index];
    struct misbehaviour misbehaviour = {.kind = OUT_OF_TURN,
                                        .variant = BEFORE_LOGIN,
                                        .login_message = agent->in_login.login_message};
    agent->in_login.kind = BEHAVES;
    if (!own->interrupts_login)
        return;
    scratch_hold(agent->thread);
    chaos_misbehave(chaos, agent, misbehaviour, true, own->action, own->params);
    scratch_release(agent->thread);
    own->interrupts_login = false;
}

const struct policy chaos_policy = {.create = create,
                                    .opened = opened,
                                    .held = interrupt_login,
                                    .playing = interrupt_login,
                                    .tick = tick,
                                    .free = free_chaos};
