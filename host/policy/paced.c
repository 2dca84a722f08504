/* The policy for paced steps: each waits until the server has dealt with the one before. */
#include "base/memory.h"
#include "engine/event.h"
#include "engine/messages.h"
#include "engine/queries.h"
#include "policy/free_play.h"
#include "policy/references.h"
#include "policy/step_text.h"

#include <stdlib.h>

enum { TRY_ROUNDS = 2, PATIENT_ROUNDS = 6, PATIENT_WAIT_US = 1000000, MOST_EXCHANGES = 4 };

struct pacer {
    const struct policies *policies;
    struct step_replay *replay;
    struct history *history;
    struct random random;
    int64_t quiet_since_us;
    bool was_busy, has_probed;
    unsigned exchanges;   /* with the server, since the last step */
    int64_t extra_gap_us; /* after a join or a try that the list does not spell out */
    size_t tries_done, first_open_step;
    size_t joined_for; /* one more than the last step for which agents were brought in */
    int64_t played_at_us, next_repeat_us;
    const st_value *early_params; /* of a step that waits, as they were one instant before it */
    struct paced_agent {
        bool has_joined, is_leaving;
        bool spoiled_its_login, is_excused;
        const struct repro_step *in_login; /* to do when its login is held */
    } agents[];
};

static const st_view *const *copy_views(const struct pacer *pacer)
{
    struct arena *arena = &pacer->history->arena;
    const st_view **views =
        arena_alloc(arena, pacer->history->agent_count * sizeof(const st_view *));
    for (uint32_t i = 0; i < pacer->history->agent_count; i++) {
        const struct agent *agent = pacer->policies->agents[i];
        st_view *view = memcpy(arena_alloc(arena, sizeof *view), &agent->view, sizeof *view);
        view->phase = agent->closing || !pacer->agents[i].has_joined ? ST_OUT : view->phase;
        view->player_id = arena_strdup(arena, view->player_id);
        view->room = arena_strdup(arena, view->room);
        view->players = arena_copy(arena, view->players, agent->players.size);
        views[i] = view;
    }
    return views;
}

/* The steps of the latest instant get all the events and the views up to now. */
static void close_instant(struct pacer *pacer)
{
    struct history *history = pacer->history;
    const st_view *const *views =
        pacer->first_open_step < history->step_count ? copy_views(pacer) : NULL;
    for (size_t i = pacer->first_open_step; i < history->step_count; i++) {
        st_step *step = history->steps[i];
        const char *path = pacer->replay->played[i].misbehaviour.path;
        step->first_event = history->steps[pacer->first_open_step]->first_event;
        step->end_event = history->event_count;
        step->views = views;
        const st_action *action = pacer->replay->played[i].action;
        if (step->kind == ST_STEP_ACTS && action && action->flags & ST_ACTION_IN_LOBBY && i &&
            !*history->steps[i - 1]->views[step->agent]->room && *views[step->agent]->room)
            step->kind = ST_STEP_JOINS;
        for (size_t k = step->first_event;
             *step->how && step->kind == ST_STEP_ACTS && k < step->end_event; k++)
            if (history->events[k]->kind == ST_EVENT_SENT &&
                history->events[k]->agent == step->agent && !step->value)
                step->value = value_at_path(history->events[k]->value, path);
    }
    history->end_us = pacer->policies->thread->now_us;
}

static uint32_t kind_of(const struct repro_step *step)
{
    unsigned misbehaviour = step->misbehaviour.kind;
    return step->leaves ? ST_STEP_LEAVES
           : misbehaviour == DROP && step->misbehaviour.variant == DROP_AND_STAY_AWAY
               ? ST_STEP_DROPS
           : misbehaviour == DROP || misbehaviour == RECONNECT ? ST_STEP_RECONNECTS
           : misbehaviour == SLOW_READER                       ? ST_STEP_STOPS_READING
           : step_is_in_login(step)                            ? ST_STEP_JOINS
           : step->send                                        ? ST_STEP_SENDS
           : step->action                                      ? ST_STEP_ACTS
                                                               : ST_STEP_JOINS;
}

/* A `gap_us` of 0 puts it in the same instant as the step before. */
static void log_step(struct pacer *pacer, struct repro_step step, int64_t gap_us, uint32_t flags)
{
    struct history *history = pacer->history;
    struct arena *arena = &history->arena;
    size_t count = history->step_count;
    if (gap_us) {
        close_instant(pacer);
        pacer->first_open_step = count;
    }
    step.at_us = pacer->played_at_us += count ? gap_us : 0;
    ARENA_APPEND(arena, pacer->replay->played, count) = step;
    st_step *logged = ARENA_APPEND(arena, history->steps, history->step_count) =
        arena_alloc(arena, sizeof *logged);
    *logged = (st_step){.struct_size = sizeof *logged,
                        .kind = kind_of(&step),
                        .agent = step.agent,
                        .flags = flags | (step.control ? ST_STEP_IS_CHANGE : 0U) |
                                 (gap_us || count == 1 ? 0U : ST_STEP_TOGETHER) |
                                 (step.misbehaviour.kind || step.send ? ST_STEP_MISBEHAVES : 0U),
                        .time_us = pacer->policies->thread->now_us,
                        .text = step_text(arena, &step, false),
                        .action = step.action ? step.action->name : "",
                        .params = step.params,
                        .how = step.misbehaviour.kind == MUTATE
                                   ? misbehaviour_variant_name(&step.misbehaviour)
                                   : "",
                        .first_event = history->event_count};
}

/* Returns NULL if a parameter stands for something that is not there, unless `forced`. */
static const st_value *resolve_params(struct pacer *pacer, const struct repro_step *step,
                                      bool forced)
{
    struct agent *agent = pacer->policies->agents[step->agent];
    st_member *members = NULL;
    size_t count = 0;
    for (const st_param *param = step->action ? step->action->params : NULL; param && param->name;
         param++) {
        const st_value *given = value_get(step->params, param->name),
                       *value = references_resolve(pacer->history, pacer->policies->agents, given);
        int64_t index = 0;
        if ((!given || value_int(value_get(given, CHOICE_KEY), &index)) &&
            (param->choices || param->one_of)) {
            const st_value *choices = agent_choices(agent, param);
            value = value_size(choices) ? value_at(choices, (uint64_t)index % value_size(choices))
                                        : NULL;
        }
        if (!value && (given || param->choices) && !forced)
            return NULL;
        ARENA_APPEND(&agent->thread->scratch, members, count) = (st_member){param->name, value};
    }
    return value_of_members(&agent->thread->scratch, members, count);
}

static void act(struct pacer *pacer, const struct repro_step *step,
                struct misbehaviour misbehaviour, const st_value *params)
{
    struct agent *agent = pacer->policies->agents[step->agent];
    const st_value *message =
        references_resolve(pacer->history, pacer->policies->agents, step->send);
    if (message) {
        agent->view.misbehaved = true;
        agent_send_value(agent, message, 0);
    } else if (step->leaves) {
        pacer->policies->control->leave(agent);
    } else if (misbehaviour.kind && !step->send) {
        pacer->policies->control->misbehave(agent, misbehaviour, step->action, params);
    } else if (step->action) {
        event_tell_act(agent, step->action, params, NULL);
    }
}

static void interrupt_login(void *state, struct agent *agent)
{
    struct pacer *pacer = state;
    const struct repro_step *step = pacer->agents[agent->index].in_login;
    pacer->agents[agent->index].in_login = NULL;
    agent->in_login.kind = BEHAVES;
    if (!step)
        return;
    agent->view.misbehaved = true;
    /* The message that is held goes out first. */
    pacer->agents[agent->index].is_leaving = step->leaves;
    if (step->leaves)
        return;
    scratch_hold(agent->thread);
    act(pacer, step, step->misbehaviour, resolve_params(pacer, step, true));
    scratch_release(agent->thread);
}

static void on_playing(void *state, struct agent *agent)
{
    struct paced_agent *own = &((struct pacer *)state)->agents[agent->index];
    agent->view.misbehaved &= !own->is_excused;
    own->is_excused = false;
    interrupt_login(state, agent);
}

static bool is_out(const struct pacer *pacer, uint32_t agent)
{
    return !pacer->agents[agent].has_joined ||
           pacer->policies->control->presence(pacer->policies->agents[agent]) == PRESENCE_RESTING;
}

static void join(struct pacer *pacer, uint32_t agent)
{
    struct agent *joiner = pacer->policies->agents[agent];
    uint32_t host = agent - agent % (uint32_t)joiner->thread->session->run.group_size;
    /* A room that was opened with a bad value may rightly refuse its guests. */
    pacer->agents[agent].is_excused =
        pacer->agents[host].spoiled_its_login && !joiner->view.misbehaved;
    joiner->view.misbehaved |= pacer->agents[agent].is_excused;
    pacer->agents[agent].has_joined = true;
    pacer->policies->control->join(pacer->policies->agents[agent]);
}

static bool may_do(struct agent *agent, const st_action *action)
{
    agent->view.insists = true;
    bool is_offered = agent_is_playing(agent) && agent_is_offered(agent, action);
    agent->view.insists = false;
    return is_offered;
}

/* Returns false if the step cannot be done now. */
static bool perform(struct pacer *pacer, const struct repro_step *step, int64_t gap_us,
                    uint32_t flags)
{
    struct agent *agent = pacer->policies->agents[step->agent];
    struct misbehaviour misbehaviour = step->misbehaviour;
    bool joins = step_only_joins(step) || step_is_in_login(step),
         forced = step->every_us || misbehaviour.kind == OUT_OF_TURN ||
                  misbehaviour.kind == MUTATE ||
                  ((flags & ST_STEP_IS_TRY || step->control == CONTROL_WAITS || !gap_us) &&
                   game_of(agent)->game_flags & ST_GAME_GUESSES);
    misbehaviour.value =
        references_resolve(pacer->history, pacer->policies->agents, misbehaviour.value);
    if (joins != is_out(pacer, step->agent) || (step->misbehaviour.value && !misbehaviour.value) ||
        (step->send && !references_resolve(pacer->history, pacer->policies->agents, step->send)))
        return false;
    if (joins) {
        log_step(pacer, *step, gap_us, flags);
        pacer->agents[step->agent].in_login = misbehaviour.kind == OUT_OF_TURN ? step : NULL;
        pacer->agents[step->agent].spoiled_its_login = misbehaviour.kind == MUTATE;
        agent->in_login = misbehaviour;
        agent->view.misbehaved |= misbehaviour.kind != BEHAVES;
        join(pacer, step->agent);
        return true;
    }
    if (agent->closing || (step->action && !forced && !may_do(agent, step->action)))
        return false;
    const st_value *params = step->control == CONTROL_WAITS && pacer->early_params
                                 ? pacer->early_params
                                 : resolve_params(pacer, step, misbehaviour.kind == OUT_OF_TURN);
    if (!params)
        return false;
    log_step(pacer, *step, gap_us, flags);
    act(pacer, step, misbehaviour, params);
    return true;
}

/* Tries after a wait are for a proof. With more rounds and pauses between, players can earn what an
 * action needs, and a stage in which nobody may act can pass. */
static bool is_patient(const struct pacer *pacer, const struct repro_step *tries)
{
    return tries > pacer->replay->steps && tries->at_us - tries[-1].at_us >= PATIENT_WAIT_US;
}

/* Does the next try of a `tries` step. Returns false once there are none left. */
static bool try_next(struct pacer *pacer, const struct repro_step *tries, int64_t gap_us)
{
    const struct policies *policies = pacer->policies;
    size_t actions = value_size(tries->tries);
    size_t rounds = is_patient(pacer, tries) ? PATIENT_ROUNDS : TRY_ROUNDS;
    while (pacer->tries_done < rounds * actions * policies->agent_count) {
        size_t turn = pacer->tries_done++, place = turn % policies->agent_count;
        if (turn && turn % (TRY_ROUNDS * actions * policies->agent_count) == 0)
            pacer->extra_gap_us = PATIENT_WAIT_US;
        const struct repro_step *before =
            pacer->history->step_count ? &pacer->replay->played[pacer->history->step_count - 1]
                                       : NULL;
        /* Every other round goes backwards, so that each player gets to try before each other one.
         */
        place = turn / policies->agent_count / actions % 2 == 0 ? place
                                                                : policies->agent_count - 1 - place;
        struct repro_step step = {
            .agent = (uint32_t)place,
            .action = plugin_action(
                policies->thread->session->setup.adapter,
                value_text(value_at(tries->tries, turn / policies->agent_count % actions)))};
        bool goes_on =
            before && before->action == step.action && before->agent != step.agent &&
            pacer->history->steps[pacer->history->step_count - 1]->flags & ST_STEP_IS_TRY;
        step.params = goes_on ? before->params : NULL;
        if (agent_is_playing(policies->agents[step.agent]) &&
            !(step.action->flags & ST_ACTION_IN_LOBBY) &&
            (goes_on || free_play_draw_params(policies, &pacer->random, &step,
                                              turn / policies->agent_count < actions)) &&
            perform(pacer, &step, gap_us, ST_STEP_IS_TRY))
            return true;
    }
    pacer->tries_done = 0;
    return false;
}

static bool is_busy(const struct pacer *pacer)
{
    bool busy = false;
    for (uint32_t i = 0; i < pacer->policies->agent_count; i++)
        busy |= pacer->agents[i].has_joined &&
                pacer->policies->control->is_busy(pacer->policies->agents[i]);
    return busy;
}

/* A step's gap starts once its messages have been read. Later ones, such as answers to heartbeats,
 * do not start it again. */
static bool must_wait(struct pacer *pacer)
{
    int64_t now_us = pacer->policies->thread->now_us;
    bool busy = is_busy(pacer);
    if (busy && !pacer->was_busy)
        pacer->exchanges +=
            now_us - pacer->quiet_since_us > pacer->replay->settle_us ? MOST_EXCHANGES : 1;
    if (busy && pacer->exchanges < MOST_EXCHANGES)
        pacer->quiet_since_us = now_us;
    return pacer->was_busy = busy;
}

/* An agent's first step brings it in, and so does its next after it has left. */
static bool bring_in(struct pacer *pacer, size_t end, int64_t gap_us)
{
    for (size_t i = pacer->joined_for > pacer->replay->done ? pacer->joined_for
                                                            : pacer->replay->done;
         i < end; i++) {
        const struct repro_step *step = &pacer->replay->steps[i];
        if (step_only_joins(step) || step_is_in_login(step) || step->tries ||
            !is_out(pacer, step->agent))
            continue;
        pacer->joined_for = i + 1;
        return perform(pacer, &(struct repro_step){.agent = step->agent}, gap_us, 0);
    }
    return false;
}

/* A step that waits in a control asks for the same thing as it does when it does not wait. */
static const st_value *resolve_early(struct pacer *pacer, size_t index)
{
    const struct repro_step *step = &pacer->replay->steps[index];
    const st_value *params = index < pacer->replay->count && step->control == CONTROL_WAITS &&
                                     step->action && !is_out(pacer, step->agent)
                                 ? resolve_params(pacer, step, false)
                                 : NULL;
    return params ? value_copy(&pacer->history->arena, params, SIZE_MAX) : NULL;
}

static void play_instant(struct pacer *pacer, int64_t gap_us)
{
    struct step_replay *replay = pacer->replay;
    const struct repro_step *first = &replay->steps[replay->done];
    size_t end = replay->done + 1;
    while (end < replay->count && replay->steps[end].at_us == first->at_us)
        end++;
    pacer->extra_gap_us = replay->settle_us;
    if (bring_in(pacer, end, gap_us) ||
        (first->tries && !first->is_free && try_next(pacer, first, gap_us)))
        return;
    pacer->extra_gap_us = 0;
    const st_value *early_params = resolve_early(pacer, end);
    for (; replay->done < end; replay->done++) {
        const struct repro_step *step = &replay->steps[replay->done];
        struct repro_step chosen = *step;
        bool done = step->is_free ? free_play_choose(pacer->policies, &pacer->random, &chosen) &&
                                        perform(pacer, &chosen, gap_us, 0)
                                  : step->tries || perform(pacer, step, gap_us, 0);
        gap_us = done ? 0 : gap_us;
        replay->skipped += !done;
        replay->last_was_done = done;
        if (replay->was_skipped)
            replay->was_skipped[replay->done] = !done;
    }
    pacer->early_params = early_params;
}

/* A busy server runs its timers late. It runs those that are due before it answers a ping, so one
 * more ping keeps a step's effects out of the next step. */
static bool begin_probe(struct pacer *pacer)
{
    if (pacer->has_probed)
        return false;
    pacer->has_probed = true;
    pacer->exchanges = MOST_EXCHANGES;
    for (uint32_t i = 0; i < pacer->policies->agent_count; i++)
        if (agent_is_playing(pacer->policies->agents[i]))
            pacer->policies->control->probe(pacer->policies->agents[i]);
    return must_wait(pacer);
}

/* The messages of a step that repeats would fill the history, so they are left out of it. */
static void repeat_last_step(struct pacer *pacer)
{
    const struct repro_step *last = &pacer->replay->steps[pacer->replay->count - 1];
    struct agent *agent = pacer->policies->agents[last->agent];
    if (!last->every_us || agent->thread->now_us < pacer->next_repeat_us || agent->closing ||
        !agent_is_playing(agent))
        return;
    pacer->next_repeat_us = agent->thread->now_us + last->every_us;
    pacer->history->skips_messages = true;
    scratch_hold(agent->thread);
    act(pacer, last, last->misbehaviour, resolve_params(pacer, last, true));
    scratch_release(agent->thread);
}

static void beat(void *state)
{
    struct pacer *pacer = state;
    struct step_replay *replay = pacer->replay;
    struct thread_context *thread = pacer->policies->thread;
    for (uint32_t i = 0; i < pacer->policies->agent_count; i++) {
        if (pacer->agents[i].is_leaving)
            pacer->policies->control->leave(pacer->policies->agents[i]);
        pacer->agents[i].is_leaving = false;
    }
    if (replay->finished_us)
        repeat_last_step(pacer);
    if (replay->finished_us || must_wait(pacer))
        return;
    const struct repro_step *next = &replay->steps[replay->done];
    int64_t gap_us = replay->done == replay->count ? replay->settle_us
                     : pacer->extra_gap_us         ? pacer->extra_gap_us
                     : replay->done                ? next->at_us - next[-1].at_us
                                                   : 0;
    if (thread->now_us - pacer->quiet_since_us < gap_us || begin_probe(pacer))
        return;
    if (replay->done == replay->count) {
        replay->finished_us = thread->now_us + 1;
        return;
    }
    size_t logged = pacer->history->step_count;
    scratch_hold(thread);
    play_instant(pacer, gap_us > 0 ? gap_us : replay->settle_us);
    scratch_release(thread);
    pacer->quiet_since_us = thread->now_us;
    pacer->has_probed = logged == pacer->history->step_count;
    pacer->exchanges = 0;
    pacer->was_busy = is_busy(pacer);
}

static void *create(struct policies *policies)
{
    struct session *session = policies->thread->session;
    if (!policies->setup.steps || !policies->setup.steps->settle_us)
        return NULL;
    struct pacer *pacer =
        must_zalloc(1, sizeof *pacer + policies->agent_count * sizeof *pacer->agents);
    *pacer = (struct pacer){.policies = policies,
                            .replay = policies->setup.steps,
                            .history = session->history,
                            .random = random_stream(session->setup.seed, UINT64_MAX)};
    session->history->agent_count = policies->agent_count;
    return pacer;
}

static void end(void *state)
{
    close_instant(state);
}

const struct policy paced_policy = {.create = create,
                                    .held = interrupt_login,
                                    .playing = on_playing,
                                    .beat = beat,
                                    .end = end,
                                    .free = free};
