/* When an agent misbehaves, and with which action. */
#include "run/chaos.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

/* What a shard remembers of one action. */
struct action_history {
    uint32_t mutations;
    char *last_params; /* as JSON: those of any agent, and so perhaps another's */
};

enum { BEFORE_LOGIN_ONE_IN = 4, RIVALS_SOUGHT = 2000 };

/* With all of them on, each agent does each about this often. */
static const double seconds_between[MISBEHAVIOURS] = {
    [DROP] = 25,  [RECONNECT] = 15, [OUT_OF_TURN] = 4,  [REPEAT] = 4, [RACE] = 2,
    [MUTATE] = 1, [GARBAGE] = 10,   [SLOW_READER] = 40, [LAG] = 40,
};

/* Exactly the share, spread evenly, and not always the same seat of a group. */
void chaos_select(struct player *player)
{
    const struct swarm_setup *setup = setup_of(player);
    uint64_t id = player->agent.view.agent, size = setup->session->run.group_size,
             group = id / size;
    uint64_t place =
        group * size + (id + (group ? hash_bytes(0, &group, sizeof group) % size : 0)) % size;
    if (setup->chaos &&
        ceil((double)(place + 1) * setup->chaos_share) > ceil((double)place * setup->chaos_share))
        chaos_state_of(player)->selected = true;
}

static size_t action_count(const struct shard *shard)
{
    const st_action *actions = shard->thread->session->setup.adapter->is.actions;
    size_t count = 0;
    while (actions && actions[count].name)
        count++;
    return count;
}

static struct action_history *action_history_of(struct shard *shard, const st_action *action)
{
    if (!shard->action_history)
        shard->action_history = must_zalloc(action_count(shard), sizeof *shard->action_history);
    return &shard->action_history[action - shard->thread->session->setup.adapter->is.actions];
}

void chaos_free_action_history(struct shard *shard)
{
    for (size_t i = 0; shard->action_history && i < action_count(shard); i++)
        free(shard->action_history[i].last_params);
    free(shard->action_history);
}

static const st_value *remembered_params(struct player *player, const st_action *action)
{
    struct thread_context *thread = player->shard->thread;
    const char *json = action_history_of(player->shard, action)->last_params;
    return json ? json_read(&thread->payloads.reader, &thread->scratch, json, strlen(json)) : NULL;
}

static void remember_params(struct player *player, const st_action *action, const st_value *params)
{
    struct buffer json = {0};
    json_value(&(struct json_writer){.out = &json}, NULL, params);
    free(action_history_of(player->shard, action)->last_params);
    action_history_of(player->shard, action)->last_params = json.data;
}

/* NULL if the action does not suit this misbehaviour now. */
static const st_value *params_for(struct player *player, const struct misbehaviour *misbehaviour,
                                  const st_action *action, const st_value *given)
{
    struct agent *agent = &player->agent;
    struct random *random = &player->chaos->random;
    bool early = misbehaviour->kind == OUT_OF_TURN && misbehaviour->variant == BEFORE_LOGIN;
    const st_value *params = early || agent_is_offered(agent, action)
                                 ? draw_params(agent, action, given, random, false)
                                 : NULL;
    if (params)
        remember_params(player, action, params);
    if (misbehaviour->kind != OUT_OF_TURN)
        return params;
    if (params && !early)
        return NULL;
    return draw_params(agent, action, value_size(given) ? given : remembered_params(player, action),
                       random, true);
}

static const struct node *action_node_in(const struct node *node, struct random *random)
{
    while (node && node->child_count)
        node = &node->children[random_below(random, node->child_count)];
    return node && node->type == NODE_ACTION ? node : NULL;
}

/* Where every action needs its parameters spelled out, as raw's does, they come from the agent's
 * tree. */
static const st_value *choose_action(struct player *player, const struct misbehaviour *misbehaviour,
                                     const st_action **action)
{
    enum { TRIES_IN_A_TREE = 8 };
    const struct tree_pool *pool = setup_of(player)->pool;
    struct random *random = &player->chaos->random;
    size_t count = pool->free_action_count, start = random_below(random, count);
    const st_value *params = NULL;
    for (size_t i = 0; i < count && !params; i++)
        params = params_for(player, misbehaviour,
                            *action = pool->free_actions[i < count / 2 ? random_below(random, count)
                                                                       : (start + i) % count],
                            NULL);
    for (int left = TRIES_IN_A_TREE; !count && player->cursor.tree && left && !params; left--) {
        const struct node *node = action_node_in(&player->cursor.tree->root, random);
        params =
            node ? params_for(player, misbehaviour, *action = node->action, node->params) : NULL;
    }
    *action = params ? *action : NULL;
    return params;
}

static size_t race(struct player *player, struct misbehaviour misbehaviour, const st_action *action,
                   const st_value *params, bool only_counts)
{
    struct shard *shard = player->shard;
    size_t own = (size_t)(player - shard->players),
           first = own > RIVALS_SOUGHT / 2 ? own - RIVALS_SOUGHT / 2 : 0, rivals = 0;
    for (struct player *rival = shard->players + first;
         rival < shard->players + shard->dialled && rival < shard->players + first + RIVALS_SOUGHT;
         rival++) {
        if (rival == player ||
            (setup_of(player)->chaos && !(rival->chaos && rival->chaos->selected)) || rival->lost ||
            !agent_is_playing(&rival->agent) ||
            strcmp(rival->agent.view.room, player->agent.view.room) != 0 ||
            !agent_is_offered(&rival->agent, action))
            continue;
        rivals++;
        if (!only_counts)
            chaos_commit(rival, misbehaviour, action, params);
    }
    return rivals;
}

static bool misbehave(struct player *player, struct misbehaviour misbehaviour,
                      bool variant_is_chosen, const st_action *action, const st_value *given)
{
    struct chaos_state *chaos = chaos_state_of(player);
    bool acts = misbehaviour_needs_action(misbehaviour.kind) || misbehaviour.kind == DROP;
    if (!variant_is_chosen && misbehaviour.kind != OUT_OF_TURN &&
        (misbehaviour.kind != MUTATE || *misbehaviour.path))
        misbehaviour.variant =
            (uint8_t)random_below(&chaos->random, misbehaviour_variant_count(misbehaviour.kind));
    /* Asking for the choices of an action that is not on offer is out of turn already. */
    uint64_t had_misbehaved = player->agent.view.misbehaved;
    player->agent.view.misbehaved |= misbehaviour.kind == OUT_OF_TURN;
    const st_value *params = action ? params_for(player, &misbehaviour, action, given)
                             : acts ? choose_action(player, &misbehaviour, &action)
                                    : NULL;
    player->agent.view.misbehaved = had_misbehaved;
    if (!params && (action || misbehaviour_needs_action(misbehaviour.kind)))
        return false;
    if (misbehaviour.kind == MUTATE && action) {
        misbehaviour.pick = (uint32_t)(setup_of(player)->session->setup.seed % 1000) +
                            action_history_of(player->shard, action)->mutations++;
        misbehaviour.keeps_variant = variant_is_chosen;
    }
    if (misbehaviour.kind == RACE && !race(player, misbehaviour, action, params, true))
        return false;
    chaos_commit(player, misbehaviour, action, params);
    if (misbehaviour.kind == RACE)
        race(player, misbehaviour, action, params, false);
    return true;
}

bool chaos_from_tree(struct agent *agent, struct misbehaviour misbehaviour, bool variant_is_chosen,
                     const st_action *action, const st_value *params)
{
    struct player *player = player_of(agent);
    bool done = misbehave(player, misbehaviour, variant_is_chosen, action, params);
    player->keeps_its_place |=
        done && (misbehaviour.kind == DROP || misbehaviour.kind == RECONNECT);
    return done;
}

bool chaos_tick(struct player *player)
{
    const struct swarm_setup *setup = setup_of(player);
    double haste =
        fmin(4, (MISBEHAVIOURS - 1.0) / __builtin_popcount(setup->chaos | !setup->chaos));
    bool done = false;
    for (uint8_t kind = DROP; player->chaos->selected && kind < MISBEHAVIOURS && !done; kind++) {
        double between_us =
            fmin(seconds_between[kind] * US_PER_SECOND, (double)setup->duration_us * 2) / haste;
        if (!(setup->chaos >> kind & 1) ||
            random_share(&player->chaos->random) >= fmin(0.5, (double)setup->tick_us / between_us))
            continue;
        scratch_hold(player->agent.thread);
        done = misbehave(player, (struct misbehaviour){.kind = kind}, false, NULL, NULL);
        scratch_release(player->agent.thread);
    }
    return done;
}

void chaos_before_login(struct player *player)
{
    if (!player->chaos->selected || !(setup_of(player)->chaos >> OUT_OF_TURN & 1) ||
        random_below(&player->chaos->random, BEFORE_LOGIN_ONE_IN))
        return;
    scratch_hold(player->agent.thread);
    misbehave(player, (struct misbehaviour){.kind = OUT_OF_TURN, .variant = BEFORE_LOGIN}, true,
              NULL, NULL);
    scratch_release(player->agent.thread);
}
