#include "run/replayer.h"

#include "base/clock.h"
#include "run/chaos.h"
#include "run/reconnect.h"
#include "signal/mapping.h"

enum {
    SAME_INSTANT_US = US_PER_MS,
    PROMPT_REPLY_US = 30 * US_PER_MS,
    REPLY_WAIT_US = 300 * US_PER_MS,
    RETURN_WAIT_US = US_PER_SECOND,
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

/* One recorded value gets one stand-in, so that two agents who took one item still do. */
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

/* NULL if nothing on offer can stand for it. Choices that the adapter draws at random are its own
 * invention. */
static const st_value *bind(struct replayer *replayer, struct player *player, const st_param *param,
                            const st_value *recorded)
{
    struct agent *agent = &player->agent;
    int64_t other = agent_number_of(value_get(recorded, REPRO_PLAYER_KEY));
    if (other >= 0 && other < player->shard->player_count) {
        const char *id = player->shard->players[other].agent.view.player_id;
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

static bool perform(struct replayer *replayer, struct player *player, const struct repro_step *step)
{
    struct agent *agent = &player->agent;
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
            (st_member){param->name, forced ? recorded : bind(replayer, player, param, recorded)};
        if (!members[i].value && param->choices && !forced)
            return false;
    }
    const st_value *params = value_of_members(&agent->thread->scratch, members, count);
    player->acted_us = agent->thread->now_us;
    player->step_at_us = step->at_us;
    if (step->leaves)
        reconnect_dismiss(player);
    else if (step->misbehaviour.kind)
        chaos_commit(player, step->misbehaviour, step->action, params);
    else if (step->action)
        event_tell_act(agent, step->action, params, NULL);
    replayer->last_was_done |= step == replayer->steps + replayer->count - 1;
    return true;
}

void replayer_before_login(struct replayer *replayer, struct player *player)
{
    scratch_hold(player->agent.thread);
    replayer->skipped -= perform(replayer, player, player->early_step);
    scratch_release(player->agent.thread);
    player->early_step = NULL;
}

static void join(struct shard *shard, struct player *player)
{
    uint64_t size = shard->thread->session->run.group_size;
    struct player *first = player - player->agent.view.agent % size;
    for (uint64_t i = 0; !player->has_joined && i < size; i++)
        player_connect(&first[i]);
    for (uint64_t i = 0; i < size; i++)
        first[i].has_joined = true;
}

static bool is_before_login(const struct repro_step *step)
{
    return step->misbehaviour.kind == OUT_OF_TURN && step->misbehaviour.variant == BEFORE_LOGIN;
}

/* Steps of one instant may be a race, which a login in their midst would spoil. */
static bool are_rivals_ready(const struct replayer *replayer, struct shard *shard,
                             const struct repro_step *step)
{
    bool ready = true;
    for (const struct repro_step *rival = step + 1;
         rival < replayer->steps + replayer->count && rival->action &&
         rival->action == step->action && !is_before_login(rival) &&
         rival->at_us - step->at_us < SAME_INSTANT_US;
         rival++) {
        struct player *player = &shard->players[rival->agent];
        join(shard, player);
        ready &= player->agent.has_played || player->retired || player->lost;
    }
    return ready;
}

/* Until the reply is in, what seems to be on offer may not be. */
static bool awaits_reply(const struct player *player, int64_t now_us, int64_t patience_us)
{
    return player->heard_us < player->acted_us && now_us - player->acted_us < patience_us;
}

/* False while it is worth waiting: for a login, or for the reply that may put the action on offer.
 */
static bool try_step(struct replayer *replayer, struct shard *shard, const struct repro_step *step)
{
    struct player *player = &shard->players[step->agent];
    int64_t now_us = shard->thread->now_us,
            blocked_us = replayer->blocked_since_us ? now_us - replayer->blocked_since_us : 0;
    bool early = is_before_login(step);
    /* It counts as skipped until a connection of that agent opens. */
    replayer->skipped += early;
    if (early)
        player->early_step = step;
    join(shard, player);
    if (player->rests && !step->leaves) {
        reconnect_recall(player);
        player->acted_us = now_us;
    }
    if (early)
        return true;
    if (!are_rivals_ready(replayer, shard, step) && blocked_us < RETURN_WAIT_US)
        return false;
    if (agent_is_playing(&player->agent) && !player->lost) {
        if (player->agent.last_action && player->agent.last_action->flags & ST_ACTION_GETS_REPLY &&
            step->at_us - player->step_at_us >= SAME_INSTANT_US &&
            awaits_reply(player, now_us, PROMPT_REPLY_US))
            return false;
        scratch_hold(shard->thread);
        bool done = perform(replayer, player, step);
        scratch_release(shard->thread);
        if (done)
            return true;
        if (awaits_reply(player, now_us, REPLY_WAIT_US))
            return false;
    } else if (!player->retired && !player->lost &&
               (!player->agent.has_played || (blocked_us < RETURN_WAIT_US &&
                                              now_us - player->acted_us < 2LL * RETURN_WAIT_US))) {
        return blocked_us > shard->control->setup.connect_timeout_us && ++replayer->skipped;
    }
    replayer->skipped++;
    return true;
}

void replayer_beat(struct replayer *replayer, struct shard *shard)
{
    int64_t now_us = shard->thread->now_us;
    shard->dialled = shard->player_count;
    for (; replayer->next < replayer->count; replayer->done = ++replayer->next) {
        const struct repro_step *step = &replayer->steps[replayer->next];
        if (step->at_us + replayer->delay_us > now_us)
            return;
        size_t skipped = replayer->skipped;
        if (!try_step(replayer, shard, step)) {
            replayer->blocked_since_us =
                replayer->blocked_since_us ? replayer->blocked_since_us : now_us;
            return;
        }
        if (replayer->was_skipped)
            replayer->was_skipped[replayer->next] =
                replayer->skipped > skipped && !is_before_login(step);
        replayer->delay_us = replayer->blocked_since_us ? now_us - step->at_us : replayer->delay_us;
        replayer->blocked_since_us = 0;
    }
    if (!replayer->finished_us)
        replayer->finished_us = now_us + 1;
}

void replayer_free(struct replayer *replayer)
{
    map_free(&replayer->bindings);
    map_free(&replayer->taken);
}
