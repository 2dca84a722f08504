#include "cmd/hunt/prove.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/hunt/controls.h"
#include "cmd/hunt/honest.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/proof.h"
#include "cmd/hunt/results.h"
#include "cmd/hunt/shrink.h"

#include <stdlib.h>

enum {
    MOST_PROOFS = 4,
    FRESH_PLAYS = 4,
    CRASH_PLAYS = 2,
    WIDE_PER_NARROW = 12,
    RECURRENCES_BORNE = 2,
    CRASH_MARGIN_US = 500 * US_PER_MS,
    DEATH_WAIT_US = 200 * US_PER_MS,
    LONGEST_TIMER_US = 6 * US_PER_SECOND,
    SPARE_TICKS = 2,
    REFUTING_PLAYS = 3,
    REFUTING_STEPS = 12,
};

/* Honest play of the same actions may show that what looked wrong is normal. Returns false if the
 * end of the hunt cut it short. */
static bool try_to_refute(struct lab *lab, size_t play, const struct plan *suspect)
{
    struct hunt *hunt = lab->hunt;
    struct plan plan = plan_new(hunt);
    struct episode episode;
    plan_add_joins(hunt, &plan, 0, hunt->known.players);
    pthread_mutex_lock(&hunt->lock);
    for (const struct repro_step *step = suspect->repro.steps;
         step < suspect->repro.steps + suspect->repro.count; step++)
        if (step->action && !beliefs_support(&hunt->beliefs, BELIEF_LEAVES, step->action->name))
            plan_add(hunt, &plan,
                     (struct repro_step){step->agent % hunt->known.players, .action = step->action,
                                         .params = step->params});
    pthread_mutex_unlock(&hunt->lock);
    plan_add_free_steps(hunt, &plan, (unsigned)play * REFUTING_STEPS);
    if (!play && suspect->repro.wait_us < TIMERS_US)
        plan.repro.wait_us = suspect->repro.wait_us;
    bool is_whole = honest_play(lab, &plan, &episode) || !hunt_is_over(hunt);
    episode_free(&episode);
    repro_free(&plan.repro);
    return is_whole;
}

/* A room that is stuck only until a turn times out is not stuck. False if it has no tries. */
static bool let_timers_run(struct hunt *hunt, struct plan *plan)
{
    pthread_mutex_lock(&hunt->lock);
    int64_t shift_us = 0, grace_us = hunt->known.grace_us ? hunt->known.grace_us : TIMERS_US;
    pthread_mutex_unlock(&hunt->lock);
    for (size_t i = 0; i < plan->repro.count; i++) {
        shift_us += plan->repro.steps[i].tries ? TIMERS_US + grace_us : 0;
        plan->repro.steps[i].at_us += shift_us;
    }
    return shift_us;
}

/* One slow play may save the many of shrinking. */
static bool outlasts_timers(struct lab *lab, const struct proof *proof, const char *fingerprint)
{
    struct plan slow = plan_without(lab->hunt, &proof->plan, NULL);
    bool is_unchanged = episode_broke_server(&proof->episode) || !let_timers_run(lab->hunt, &slow);
    struct proof *again = is_unchanged ? NULL : proof_play(lab, &slow, fingerprint, false);
    repro_free(&slow.repro);
    proof_free(again);
    return is_unchanged || again;
}

struct verification {
    const struct plan *plan;
    const char *fingerprint;
    size_t plays, refuting_plays;
    struct proof *proofs[FRESH_PLAYS];
    atomic_bool was_cut_short;
};

static void play_afresh_or_refute(struct lab *lab, size_t play, void *user)
{
    struct verification *verification = user;
    if (play >= verification->refuting_plays)
        verification->proofs[play - verification->refuting_plays] =
            proof_play(lab, verification->plan, verification->fingerprint, true);
    else if (!try_to_refute(lab, play, verification->plan))
        verification->was_cut_short = true;
}

/* Returns how many of the plays on fresh servers failed, in the light of the honest play beside
 * them. `*kept` becomes one that worked. */
static unsigned verify(struct lab *lab, struct verification verification, struct proof **kept)
{
    unsigned misses = 0;
    labs_share(lab, verification.plays + verification.refuting_plays, play_afresh_or_refute,
               &verification);
    for (size_t play = 0; play < verification.plays; play++) {
        struct proof *proof = verification.proofs[play];
        bool holds = proof && proof_holds(lab->hunt, proof, verification.fingerprint);
        misses += !holds || verification.was_cut_short;
        proof_free(holds ? *kept : proof);
        *kept = holds ? proof : *kept;
    }
    return misses;
}

/* A shorter list of steps is kept only if it fails about as often as the longer one. */
static const char *prove(struct lab *lab, struct proof **proof, const char *fingerprint)
{
    struct hunt *hunt = lab->hunt;
    bool is_crash = (*proof)->episode.server_died;
    if ((*proof)->finding->severity < ST_BUG)
        return "the detector is not sure that it is a fault";
    struct plan whole = plan_without(hunt, &(*proof)->plan, NULL);
    if (is_crash)
        plan_end_at_crash(&whole, &(*proof)->episode);
    const st_event *evidence = evidence_of(&(*proof)->episode, (*proof)->finding);
    size_t shown_at = evidence && (*proof)->episode.history.step_count == whole.repro.count
                          ? evidence->step
                          : SIZE_MAX;
    struct proof *fresh = NULL;
    unsigned misses = FRESH_PLAYS, misses_borne = is_crash ? 0 : 1;
    for (int with_care = 0; with_care < 2 && misses > misses_borne && !hunt_is_over(hunt) &&
                            (!with_care || fresh || is_crash);
         with_care++) {
        struct plan shortest = shrink_plan(lab, &whole, fingerprint, shown_at, with_care);
        struct proof *again = NULL;
        if (!is_crash)
            let_timers_run(hunt, &shortest);
        pthread_mutex_lock(&hunt->lock);
        /* Shrinking leaves just enough time for the ticks that show a fault, with luck. */
        int64_t period_us = hunt->known.period_us;
        shortest.repro.wait_us += is_crash                      ? period_us + CRASH_MARGIN_US
                                  : period_us < LONGEST_TICK_US ? SPARE_TICKS * period_us
                                                                : 0;
        pthread_mutex_unlock(&hunt->lock);
        bool refutes = !episode_broke_server(&(*proof)->episode) && !with_care;
        unsigned now = verify(lab,
                              (struct verification){&shortest, fingerprint,
                                                    .plays = is_crash ? CRASH_PLAYS : FRESH_PLAYS,
                                                    .refuting_plays = refutes ? REFUTING_PLAYS : 0},
                              &again);
        bool is_better = again && (!fresh || now < misses);
        proof_free(is_better ? fresh : again);
        fresh = is_better ? again : fresh;
        misses = is_better ? now : misses;
        repro_free(&shortest.repro);
    }
    repro_free(&whole.repro);
    proof_free(*proof);
    *proof = fresh;
    return fresh && (is_crash || misses <= misses_borne) ? NULL
           : hunt_is_over(hunt)                          ? "the hunt ended before its proof did"
                                                         : "it comes back only at times";
}

static struct suspect *suspect_for(struct hunt *hunt, const char *fingerprint)
{
    for (struct suspect *suspect = hunt->suspects; suspect < hunt->suspects + hunt->suspect_count;
         suspect++)
        if (strcmp(suspect->fingerprint, fingerprint) == 0)
            return suspect;
    if (hunt->suspect_count == MOST_SUSPECTS)
        return NULL;
    struct suspect *suspect = &hunt->suspects[hunt->suspect_count++];
    snprintf(suspect->fingerprint, sizeof suspect->fingerprint, "%s", fingerprint);
    return suspect;
}

/* A crash that ordinary actions keep causing would hide other faults, so free play avoids it. */
static void avoid_crash(struct hunt *hunt, const struct repro *proved)
{
    struct knowledge *known = &hunt->known;
    const char *cause = NULL;
    const st_value **names = NULL;
    size_t count = 0;
    for (const struct repro_step *step = proved->steps; step < proved->steps + proved->count;
         step++) {
        if (step->send || step->misbehaviour.kind == MUTATE || step->misbehaviour.kind == GARBAGE)
            return;
        if (step->action && !beliefs_support(&hunt->beliefs, BELIEF_LEAVES, step->action->name))
            cause = step->action->name;
    }
    for (uint64_t i = 0; cause && i < value_size(known->safe_actions); i++)
        if (strcmp(value_at(known->safe_actions, i)->text, cause) != 0)
            ARENA_APPEND(&known->arena, names, count) = value_at(known->safe_actions, i);
    if (count)
        known->safe_actions = value_of_items(&known->arena, names, count);
}

struct sorts {
    uint64_t wide, narrow;
};

/* Suspicions from changes of one kind to one action, with the same refusal, are likely to meet the
 * same fate. That is likelier still after the same action. */
static struct sorts sorts_of(const struct plan *plan, const st_event *evidence,
                             const char *fingerprint)
{
    const struct repro_step *step = plan->repro.steps, *last = step + plan->repro.count - 1;
    while (step < last && !step->control)
        step++;
    const st_action *action = step->action ? step->action : step->control_action;
    uint64_t wide =
        hash_text(hash_text(plan->change_kind * WIDE_GROUP + step->control, fingerprint),
                  step->control && action ? action->name : "");
    for (uint64_t i = 0;
         evidence && evidence->flags & ST_MESSAGE_REFUSAL && i < evidence->field_count; i++)
        if (evidence->fields[i]->player == ST_NOBODY)
            wide = hash_text(wide, or_empty(value_text(evidence->fields[i]->value)));
    bool follows_action = step > plan->repro.steps && step[-1].action;
    return (struct sorts){wide, hash_text(wide + (follows_action && step[-1].agent == step->agent),
                                          follows_action ? step[-1].action->name : "")};
}

/* Most suspicions end at their control. Only those that get past it count against the limit.
 * Returns whether it has come back, now or before. */
static bool examine(struct lab *lab, const struct plan *plan, struct episode *episode,
                    const struct finding *finding, const char *fingerprint)
{
    struct hunt *hunt = lab->hunt;
    pthread_mutex_lock(&hunt->lock);
    struct sorts sorts = sorts_of(plan, evidence_of(episode, finding), fingerprint);
    uint64_t wide = (uint64_t)map_get(&hunt->dismissals, sorts.wide),
             narrow = (uint64_t)map_get(&hunt->dismissals, sorts.narrow);
    struct suspect *suspect = suspect_for(hunt, fingerprint);
    if (suspect && suspect->status == SUSPECT_PROVED && episode->server_died &&
        ++suspect->recurrences == RECURRENCES_BORNE)
        avoid_crash(hunt, &suspect->evidence->plan.repro);
    /* Like deaths may have come from earlier episodes' timers, but one on a fresh server did not.
     */
    uint64_t one_in = episode->server_died && !episode->number
                          ? 1
                          : 1 + narrow * narrow + wide * wide / WIDE_PER_NARROW;
    bool is_due = suspect && suspect->status == SUSPECT_OPEN && suspect->proofs < MOST_PROOFS &&
                  !suspect->is_being_examined && random_below(&lab->random, one_in) == 0;
    if (is_due)
        suspect->is_being_examined = plan_duration_us(plan) > TIMERS_US;
    pthread_mutex_unlock(&hunt->lock);
    struct proof *proof =
        is_due ? controls_find_proof(lab, plan, episode, finding, fingerprint) : NULL;
    if (proof && !outlasts_timers(lab, proof, fingerprint)) {
        proof_free(proof);
        proof = NULL;
    }
    pthread_mutex_lock(&hunt->lock);
    if (is_due && !proof) {
        map_count(&hunt->dismissals, sorts.wide);
        map_count(&hunt->dismissals, sorts.narrow);
    }
    if (is_due)
        suspect->is_being_examined = false;
    is_due = proof && suspect->status == SUSPECT_OPEN;
    if (is_due)
        suspect->status = SUSPECT_IN_PROOF;
    bool has_come_back = suspect && suspect->status != SUSPECT_OPEN;
    pthread_mutex_unlock(&hunt->lock);
    if (!is_due) {
        proof_free(proof);
        return has_come_back;
    }
    bool is_unsure = proof->finding->severity < ST_BUG;
    hunt->proofs_under_way++;
    const char *why = prove(lab, &proof, fingerprint);
    hunt->proofs_under_way--;
    pthread_mutex_lock(&hunt->lock);
    suspect->proofs += is_unsure ? MOST_PROOFS / 2 : 1;
    suspect->status = why ? SUSPECT_OPEN : SUSPECT_PROVED;
    suspect->was_cut_short = why && !is_unsure && hunt_is_over(hunt);
    if (proof) {
        proof_free(suspect->evidence);
        suspect->evidence = proof;
        suspect->why_unproved = why;
        suspect->found_ms = clock_epoch_ms();
    }
    if (!why)
        results_save(hunt, suspect);
    pthread_mutex_unlock(&hunt->lock);
    return true;
}

/* Returns whether the finding of each group is known to be real. */
static bool examine_all(struct lab *lab, const struct plan *plan, struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    pthread_mutex_lock(&hunt->lock);
    struct findings *found = experiment_judge(&hunt->judge, episode, NULL);
    pthread_mutex_unlock(&hunt->lock);
    const char *failure = session_failure(hunt->judge.session);
    if (failure)
        hunt_stop(hunt, failure, true);
    struct findings_list list = findings_list(found);
    bool are_real = true;
    for (size_t i = 0; i < list.group_count && !hunt_is_over(hunt); i++)
        are_real &= examine(lab, plan, episode, list.groups[i].first, list.groups[i].fingerprint);
    findings_list_free(&list);
    findings_free(found);
    return are_real;
}

/* The server may have died of the closes that ended an episode, or of a timer that it left running.
 * So that one is played again, with its players' departures as steps and with a longer wait. */
static void examine_ending(struct lab *lab, struct ended_episode *ended, uint64_t error,
                           int64_t death_us)
{
    struct hunt *hunt = lab->hunt;
    struct episode again = {0};
    pthread_mutex_lock(&hunt->lock);
    int64_t seen = map_count(&hunt->deaths, error);
    pthread_mutex_unlock(&hunt->lock);
    int64_t wait_us = (death_us - ended->last_step_us) * 5 / 4 + DEATH_WAIT_US;
    ended->plan.repro.wait_us = wait_us < LONGEST_TIMER_US ? wait_us : LONGEST_TIMER_US;
    /* One error is followed up ever more rarely: at its 1st, 2nd and 4th time, and so on. */
    if (!(seen & (seen - 1)) && lab_play(lab, &ended->plan, true, &again) && again.server_died)
        examine_all(lab, &ended->plan, &again);
    episode_free(&again);
}

void prove_what_was_found(struct lab *lab, const struct plan *plan, struct episode *episode)
{
    int64_t death_us = clock_steady_us();
    struct ended_episode ended = {0};
    uint64_t error = 0;
    if (episode->server_died || episode->died_afterwards) {
        error = hash_text(0, server_record(lab->server)->last_error);
        ended = lab->ended;
        lab->ended = (struct ended_episode){0};
    }
    bool is_explained = examine_all(lab, plan, episode) && !episode->died_afterwards;
    if (ended.plan.repro.count && !is_explained)
        examine_ending(lab, &ended, error, death_us);
    repro_free(&ended.plan.repro);
}
