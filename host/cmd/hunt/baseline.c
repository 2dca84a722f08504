#include "cmd/hunt/baseline.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/honest.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/probes.h"
#include "cmd/hunt/prove.h"
#include "cmd/hunt/states.h"
#include "cmd/hunt/ways.h"
#include "engine/annotate.h"

#include <stdlib.h>

enum {
    USUAL_PLAYERS = 3,
    MOST_PLAYERS = 6,
    CAUTIOUS_GAP_US = 150 * US_PER_MS, /* until the game's delays are known */
    SLOW_LOGIN_US = 1500 * US_PER_MS,
    IDLE_US = 1200 * US_PER_MS,
    FIRST_PLAYS = 6,
    FIRST_STEPS = 12,
    LEAST_HONEST_EPISODES = 30,
    BASELINE_PERCENT = 15, /* of the budget, at most */
    GRACE_MARGIN_US = 350 * US_PER_MS,
    SHORT_GRACE_US = 3200 * US_PER_MS, /* also stands for one that is too long to wait for */
    USUAL_GRACE_US = 8500 * US_PER_MS,
    LONGEST_GRACE_US = 20 * US_PER_SECOND,
};

/* Plans that are played side by side, and whose episodes are then read together. */
struct plan_batch {
    struct plan *plans;
    struct episode *episodes;
    size_t count;
    _Atomic size_t next;
};

static bool play_next(struct lab *lab)
{
    struct plan_batch *batch = lab->hunt->batch;
    size_t index = batch->next++;
    if (index < batch->count)
        lab_play(lab, &batch->plans[index], false, &batch->episodes[index]);
    else
        lab_rest(lab);
    return index < batch->count;
}

static struct plan *add_plan(struct hunt *hunt, struct plan_batch *batch, uint32_t players,
                             int64_t wait_us)
{
    struct plan *plan = &APPEND(batch->plans, batch->count);
    *plan = plan_new(hunt);
    plan->is_honest = true;
    plan->repro.wait_us += wait_us;
    plan_add_joins(hunt, plan, 0, players);
    return plan;
}

static void play_batch(struct hunt *hunt, struct plan_batch *batch,
                       void (*watch)(struct hunt *hunt))
{
    batch->episodes = must_zalloc(batch->count, sizeof *batch->episodes);
    hunt->batch = batch;
    labs_run(hunt, play_next, watch);
}

static void batch_free(struct plan_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->episodes)
            episode_free(&batch->episodes[i]);
        repro_free(&batch->plans[i].repro);
    }
    free(batch->plans);
    free(batch->episodes);
}

static void list_actions(struct hunt *hunt, bool exits_are_known)
{
    struct knowledge *known = &hunt->known;
    const st_value **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < hunt->pool.free_action_count; i++) {
        const st_action *action = hunt->pool.free_actions[i];
        const struct action_facts *facts = &known->facts[action - hunt->game->actions];
        if (exits_are_known && 3 * facts->left > 2 * facts->done)
            beliefs_learn(&hunt->beliefs, "", BELIEF_LEAVES, action->name, true);
        bool leaves =
            exits_are_known && beliefs_support(&hunt->beliefs, BELIEF_LEAVES, action->name);
        if (leaves && (facts->sends || !facts->done))
            ARENA_APPEND(&known->arena, known->exits, known->exit_count) = action;
        if (!leaves && (!(action->flags & ST_ACTION_SELDOM) || (exits_are_known && facts->done)))
            ARENA_APPEND(&known->arena, names, count) =
                value_of_string(&known->arena, action->name);
    }
    known->safe_actions = known->plain_actions = value_of_items(&known->arena, names, count);
}

static bool was_refused(struct hunt *hunt, struct episode *logins)
{
    st_history history = history_annotate(&logins->history, &hunt->beliefs);
    return history.steps[history.step_count - 1]->flags & ST_STEP_REFUSED;
}

static void keep_as_logins(struct hunt *hunt, struct episode *episode)
{
    struct episode *logins = &hunt->known.logins;
    episode_free(logins);
    *logins = *episode;
    *episode = (struct episode){0};
    secrets_add_all(hunt->workspace->secrets, logins->secrets);
    history_annotate(&logins->history, &hunt->beliefs);
}

/* A login that pauses for long is first given time, so that it is not taken for a refused one. */
static bool learn_logins(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    static const struct pace {
        int64_t gap_us, wait_us;
    } paces[] = {{CAUTIOUS_GAP_US, 0}, {CAUTIOUS_GAP_US, IDLE_US}, {SLOW_LOGIN_US, IDLE_US}};
    struct knowledge *known = &hunt->known;
    struct error why = {"no player got through its login; see swarmtest run --trace"};
    uint32_t playing = 0;
    for (const struct pace *pace = paces;
         playing < known->players && pace < paces + COUNT_OF(paces) && !hunt_is_over(hunt);
         pace++) {
        struct plan_batch batch = {0};
        known->settle_us = pace->gap_us;
        add_plan(hunt, &batch, known->players, pace->wait_us)->needs_fresh_server = true;
        play_batch(hunt, &batch, watch);
        uint32_t admitted = probe_room_size(batch.episodes);
        bool is_slower = pace->gap_us > known->first_gap_us;
        if (is_slower ? admitted > playing : admitted >= playing) {
            playing = admitted;
            keep_as_logins(hunt, batch.episodes);
            known->first_gap_us = pace->gap_us;
            known->players = playing > 1 && pace->wait_us && was_refused(hunt, &known->logins)
                                 ? playing
                                 : known->players;
        } else if (*batch.episodes->trouble.text) {
            why = batch.episodes->trouble;
        }
        batch_free(&batch);
    }
    if (!playing) {
        hunt_stop(hunt, why.text, false);
        return false;
    }
    known->players = playing;
    known->settle_us = known->first_gap_us;
    return true;
}

/* Noise, and each action with its fields of the wrong type, show what a refusal looks like. */
static void add_nonsense(struct hunt *hunt, struct plan_batch *batch)
{
    uint32_t players = usual_players(&hunt->known);
    plan_add(hunt, add_plan(hunt, batch, players, 0),
             (struct repro_step){.send = value_of_members(&hunt->known.arena, NULL, 0)});
    for (uint64_t i = 0; i < value_size(hunt->known.plain_actions); i++) {
        struct plan *plan = add_plan(hunt, batch, players, 0);
        const st_action *action = plugin_action(hunt->workspace->adapter,
                                                value_text(value_at(hunt->known.plain_actions, i)));
        for (uint32_t pick = 0; pick < 3; pick++)
            plan_add(hunt, plan,
                     (struct repro_step){.action = action,
                                         .misbehaviour = {MUTATE, FIELD_RETYPED, .pick = pick}});
    }
}

static void learn_rhythm(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    struct knowledge *known = &hunt->known;
    struct plan_batch batch = {0};
    list_actions(hunt, false);
    add_plan(hunt, &batch,
             known->group_size > known->players ? known->group_size - 1 : known->players, 0);
    for (size_t i = 0; i < FIRST_PLAYS && i < 2 + hunt->lab_count; i++)
        plan_add_free_steps(hunt, add_plan(hunt, &batch, known->players, IDLE_US), FIRST_STEPS);
    /* A lobby may have periodic messages of its own, which the first action ends. */
    size_t idle = batch.count;
    add_plan(hunt, &batch, known->players, IDLE_US);
    /* Any action may be the way out, and free play may not come to it. */
    for (size_t i = 0; i < hunt->pool.free_action_count; i++)
        plan_add(
            hunt, add_plan(hunt, &batch, usual_players(known), 0),
            (struct repro_step){usual_players(known) - 1, .action = hunt->pool.free_actions[i]});
    play_batch(hunt, &batch, watch);
    uint32_t admitted = probe_room_size(batch.episodes);
    known->capacity = admitted < batch.plans[0].repro.count ? admitted : 0;
    for (size_t i = 0; i < batch.count; i++)
        probe_periodic(hunt, &batch.episodes[i]);
    if (probe_room_size(&batch.episodes[idle]) == known->players)
        keep_as_logins(hunt, &batch.episodes[idle]);
    for (size_t i = 1; i < batch.count; i++)
        probe_successes(hunt, &batch.episodes[i]);
    known->first_plays = batch.episodes;
    known->first_play_count = batch.count;
    batch.episodes = NULL;
    probe_delays(hunt);
    batch_free(&batch);
}

static void learn_refusals_and_exits(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    struct plan_batch batch = {0};
    add_nonsense(hunt, &batch);
    play_batch(hunt, &batch, watch);
    probe_refusals(hunt, batch.episodes, batch.count);
    batch_free(&batch);
    for (size_t i = 1; i < hunt->known.first_play_count; i++)
        probe_actions(hunt, &hunt->known.first_plays[i]);
    list_actions(hunt, true);
}

/* Each turn varies the players, the length and the pauses. */
static void plan_free_play(struct lab *lab, uint64_t turn, struct plan *plan)
{
    enum { SHORT_PLAY = 6, LONG_PLAY = 24 };
    const struct hunt *hunt = lab->hunt;
    const struct knowledge *known = &hunt->known;
    const struct state *state = turn % 3 == 2 || (turn > LEAST_HONEST_EPISODES && turn % 3)
                                    ? states_draw(hunt, &lab->random, 1)
                                    : NULL;
    if (state)
        state_follow(hunt, state, true, plan);
    /* Some actions work only once a timer has run out. */
    if (state && turn % 4 == 0) {
        plan->next_gap_us = PAUSE_US;
        plan_add(hunt, plan, (struct repro_step){.tries = known->safe_actions});
    }
    if (!state)
        plan_add_joins(hunt, plan, 0,
                       turn % 4 == 1 && known->players > 2 ? known->players - 1
                       : turn % 16 == 3                    ? 1
                                                           : known->players);
    if (!state && turn % 4 == 0)
        plan_add_joins(hunt, plan, known->group_size, usual_players(known));
    plan_add_free_steps(hunt, plan, turn % 2 ? SHORT_PLAY : LONG_PLAY);
    /* An action that often crashes the server may still work late in a game. */
    if (state || turn % 4 == 2)
        for (unsigned i = 0; known->safe_actions != known->plain_actions && i < SHORT_PLAY; i++)
            plan_add(hunt, plan,
                     (struct repro_step){.tries = known->plain_actions, .is_free = true});
    if (turn % 5 == 1)
        plan_add(hunt, plan, (struct repro_step){.tries = known->safe_actions});
    if (turn % 10 == 7 || turn % 10 == 3) {
        plan->next_gap_us = turn % 10 == 7 ? LONG_PAUSE_US : PAUSE_US;
        plan_add_free_steps(hunt, plan, SHORT_PLAY);
    }
    plan->repro.wait_us += turn % 10 == 4 ? IDLE_US : 0;
    if (turn % 3 == 0)
        plan_watch_streams(hunt, plan);
}

size_t baseline_extend(struct lab *lab, enum honest_aim aim)
{
    struct hunt *hunt = lab->hunt;
    pthread_mutex_lock(&hunt->lock);
    struct plan plan = plan_new(hunt);
    if (aim == FOR_SHORTER_WAYS)
        ways_plan_shorter(hunt, &plan);
    else if (aim == FOR_NEW_STATES)
        ways_plan_further(hunt, &lab->random, &plan);
    else
        plan_free_play(lab, hunt->known.honest_turn++, &plan);
    pthread_mutex_unlock(&hunt->lock);
    struct episode episode;
    if (honest_play(lab, &plan, &episode) &&
        (findings_group_count(episode.findings) || episode.died_afterwards))
        prove_what_was_found(lab, &plan, &episode);
    size_t steps = episode.history.step_count;
    episode_free(&episode);
    repro_free(&plan.repro);
    return steps;
}

bool baseline_extend_until_enough(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    pthread_mutex_lock(&hunt->lock);
    bool is_enough = hunt->known.honest_turn >= LEAST_HONEST_EPISODES ||
                     (hunt->known.honest_turn > FIRST_PLAYS &&
                      (clock_steady_us() - hunt->began_us) * 100 >
                          (hunt->end_us - hunt->began_us) * BASELINE_PERCENT);
    pthread_mutex_unlock(&hunt->lock);
    if (!is_enough)
        baseline_extend(lab, FOR_BELIEFS);
    return !is_enough;
}

bool baseline_run(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    struct knowledge *known = &hunt->known;
    uint32_t own_size = (uint32_t)hunt->workspace->run.group_size;
    size_t actions = 0;
    while (hunt->game->actions && hunt->game->actions[actions].name)
        actions++;
    known->facts = arena_zalloc(&known->arena, actions * sizeof *known->facts);
    known->players = own_size < 2              ? USUAL_PLAYERS
                     : own_size < MOST_PLAYERS ? own_size
                                               : MOST_PLAYERS;
    /* A group size that a person wrote is a rule of the game. A guessed one only says how many were
     * recorded. */
    known->group_size = (own_size < 2 || hunt->game->game_flags & ST_GAME_GUESSES) &&
                                known->most_agents >= 2 * WIDE_GROUP
                            ? WIDE_GROUP
                        : own_size < 2 ? known->most_agents
                                       : own_size;
    known->players =
        own_size > MOST_PLAYERS && known->group_size == own_size ? own_size : known->players;
    if (!learn_logins(hunt, watch))
        return false;
    learn_rhythm(hunt, watch);
    learn_refusals_and_exits(hunt, watch);
    return true;
}

static bool is_still_named(struct hunt *hunt, struct episode *episode, uint32_t gone)
{
    st_history history = history_annotate(&episode->history, &hunt->beliefs);
    const st_step *witness = history.steps[history.step_count - 1];
    for (uint64_t i = witness->first_event; i < witness->end_event; i++)
        if (history.events[i]->agent == witness->agent && st_is_news(history.events[i]) &&
            st_times_named(history.events[i], NULL, gone))
            return true;
    return witness->views[0]->player_count > 1 &&
           st_list_has(witness->views[0]->players, witness->views[gone]->player_id);
}

/* When the first player was last told something before the witness came, counted from the drop. */
static int64_t last_news_us(const struct history *history)
{
    const st_step *drop = history->steps[history->step_count - 2];
    int64_t last_us = 0;
    for (uint64_t i = drop->first_event; i < drop->end_event; i++)
        if (!history->events[i]->agent && st_is_effect(history->events[i]))
            last_us = history->events[i]->time_us - drop->time_us;
    return last_us;
}

void baseline_measure_grace(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    int64_t declared_us = hunt->game->reconnect_window_us, wait_us = CAUTIOUS_GAP_US;
    int64_t longest_us = declared_us > LONGEST_GRACE_US || declared_us < USUAL_GRACE_US
                             ? USUAL_GRACE_US
                             : declared_us;
    for (bool is_named = true; is_named && !hunt_is_over(hunt);) {
        struct episode episode;
        struct plan plan = plan_new(hunt);
        plan_add_joins(hunt, &plan, 0, 2);
        plan_add(hunt, &plan, step_that_drops(1));
        plan.next_gap_us = wait_us;
        plan_add_joins(hunt, &plan, 2, 1);
        bool is_whole = lab_play(lab, &plan, false, &episode) &&
                        episode.history.step_count == plan.repro.count && !episode.server_died;
        pthread_mutex_lock(&hunt->lock);
        is_named = is_whole && is_still_named(hunt, &episode, 1);
        int64_t told_us = is_whole && !is_named ? last_news_us(&episode.history) : 0;
        hunt->known.grace_us = is_named ? (wait_us < longest_us ? 0 : SHORT_GRACE_US)
                               : told_us > CAUTIOUS_GAP_US ? told_us + GRACE_MARGIN_US
                                                           : wait_us;
        pthread_mutex_unlock(&hunt->lock);
        is_named &= wait_us < longest_us;
        wait_us = wait_us < SHORT_GRACE_US ? SHORT_GRACE_US : longest_us;
        episode_free(&episode);
        repro_free(&plan.repro);
    }
}
