#include "cmd/hunt/controls.h"

#include "base/memory.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/proof.h"
#include "cmd/hunt/results.h"

#include <stdlib.h>

enum { SLOW_PLAY_US = 2 * US_PER_SECOND };

enum control {
    ITS_OWN,
    WITH_A_THIRD_PLAYER,
    WITH_A_GOODBYE,
    WITHOUT_THE_CHANGE,
    WITHOUT_THE_REFUSED_STEP,
    CONTROLS
};

struct suspicion {
    const struct plan *plan;
    struct episode *episode;
    const st_event *evidence;
    const char *fingerprint;
    bool needs_tries; /* it rests on a whole round of tries, and not on one of them */
};

static void set_controls(struct plan *plan, enum step_control control)
{
    for (size_t i = 0; i < plan->repro.count; i++) {
        plan->repro.steps[i].control = plan->repro.steps[i].control ? control : CONTROL_SAME;
        plan->repro.steps[i].control_action = NULL;
    }
}

/* Free steps would not come out the same again. */
static bool can_keep_its_tries(const struct plan *plan)
{
    bool has_tries = false;
    for (size_t i = 0; i < plan->repro.count; i++) {
        if (plan->repro.steps[i].is_free)
            return false;
        has_tries |= plan->repro.steps[i].tries != NULL;
    }
    return has_tries;
}

static struct plan copy_of(const struct hunt *hunt, const struct suspicion *suspicion,
                           bool keeps_tries)
{
    const struct episode *episode = suspicion->episode;
    struct plan copy = keeps_tries
                           ? plan_without(hunt, suspicion->plan, NULL)
                           : plan_of(hunt, episode->replay.played, episode->history.step_count);
    copy.repro.wait_us = suspicion->plan->repro.wait_us;
    copy.needs_fresh_server = suspicion->plan->needs_fresh_server;
    return copy;
}

/* A crash is a fault whatever led to it, so it needs no control. Only a fresh server shows that
 * these steps did. */
static struct proof *repeat_crash(struct lab *lab, const struct suspicion *suspicion)
{
    struct proof *proof = NULL;
    for (int keeps_tries = 0; keeps_tries <= can_keep_its_tries(suspicion->plan) && !proof;
         keeps_tries++) {
        struct plan copy = copy_of(lab->hunt, suspicion, keeps_tries);
        bool has_died = suspicion->episode->server_died;
        if (has_died)
            plan_await_crash(&copy, suspicion->episode);
        set_controls(&copy, CONTROL_SAME);
        proof = proof_play(lab, &copy, suspicion->fingerprint, has_died);
        repro_free(&copy.repro);
    }
    return proof;
}

/* Whether the finding goes when the tries are taken for ordinary steps. */
static bool rests_on_tries(struct hunt *hunt, struct episode *episode, const char *fingerprint)
{
    const struct history *history = &episode->history;
    bool *was_try = must_zalloc(history->step_count + 1, sizeof *was_try);
    for (size_t i = 0; i < history->step_count; i++) {
        was_try[i] = history->steps[i]->flags & ST_STEP_IS_TRY;
        history->steps[i]->flags &= ~(uint32_t)ST_STEP_IS_TRY;
    }
    if (!memchr(was_try, true, history->step_count)) {
        free(was_try);
        return false;
    }
    pthread_mutex_lock(&hunt->lock);
    struct findings *found = experiment_confirm(&hunt->judge, episode, NULL, fingerprint);
    pthread_mutex_unlock(&hunt->lock);
    for (size_t i = 0; i < history->step_count; i++)
        history->steps[i]->flags |= was_try[i] ? ST_STEP_IS_TRY : 0;
    free(was_try);
    findings_free(found);
    return !found;
}

static bool is_in_a_refusal(const struct suspicion *suspicion)
{
    const st_event *evidence = suspicion->evidence;
    const st_step *step = evidence ? suspicion->episode->history.steps[evidence->step] : NULL;
    return step && step->kind == ST_STEP_ACTS && step->flags & ST_STEP_REFUSED &&
           evidence->agent == step->agent && !(evidence->flags & ST_EVENT_PERIODIC);
}

/* Returns false if these steps can have no such control. */
static bool give_control(const struct knowledge *known, struct plan *plan, enum control control,
                         const struct suspicion *suspicion)
{
    struct repro_step *steps = plan->repro.steps, *change = steps;
    uint32_t players = 0;
    for (; change < steps + plan->repro.count && !change->control; change++)
        players += step_only_joins(change);
    bool is_changed = change < steps + plan->repro.count,
         is_a_departure = is_changed && change->control >= CONTROL_LEAVES;
    if (control == WITH_A_THIRD_PLAYER && is_changed && change->control == CONTROL_SWAPS &&
        suspicion->needs_tries && players > 2) {
        change->control_agent = (change->agent + players - 1) % players;
    } else if (control == WITH_A_GOODBYE && is_a_departure && suspicion->needs_tries &&
               !change->action && !change->agent && known->exit_count) {
        change->control = CONTROL_LEAVES;
        change->control_action = known->exits[0];
    } else if (control == WITHOUT_THE_CHANGE && is_a_departure && !suspicion->needs_tries) {
        set_controls(plan, CONTROL_OMITS);
    } else if (control == WITHOUT_THE_REFUSED_STEP && !suspicion->needs_tries &&
               is_in_a_refusal(suspicion)) {
        set_controls(plan, CONTROL_SAME);
        plan->repro.count = suspicion->evidence->step + 1;
        steps[suspicion->evidence->step].control = CONTROL_OMITS;
    } else {
        return control == ITS_OWN;
    }
    return true;
}

/* Most suspicions end here, at the cost of the control alone. A slow one is played beside its
 * experiment instead. */
static bool is_confirmed(struct lab *lab, const struct plan *plan,
                         const struct suspicion *suspicion)
{
    struct plan control = {.repro = experiment_control(&plan->repro)};
    struct episode played = {0};
    struct findings *found = NULL;
    bool needs_no_look =
        !control.repro.count || (plan_duration_us(plan) > SLOW_PLAY_US && !suspicion->needs_tries);
    if (!needs_no_look && lab_play(lab, &control, false, &played) && !played.server_died) {
        pthread_mutex_lock(&lab->hunt->lock);
        found = experiment_confirm(&lab->hunt->judge, suspicion->episode, &played,
                                   suspicion->fingerprint);
        pthread_mutex_unlock(&lab->hunt->lock);
    }
    findings_free(found);
    episode_free(&played);
    free(control.repro.steps);
    return found || needs_no_look;
}

struct proof *controls_find_proof(struct lab *lab, const struct plan *plan, struct episode *episode,
                                  const struct finding *finding, const char *fingerprint)
{
    struct suspicion suspicion = {plan, episode, evidence_of(episode, finding), fingerprint, false};
    if (episode_broke_server(episode))
        return repeat_crash(lab, &suspicion);
    struct proof *proof = NULL;
    suspicion.needs_tries = rests_on_tries(lab->hunt, episode, fingerprint);
    for (enum control control = 0;
         control < CONTROLS && !proof && (!suspicion.needs_tries || can_keep_its_tries(plan));
         control++) {
        struct plan copy = copy_of(lab->hunt, &suspicion, suspicion.needs_tries);
        if (give_control(&lab->hunt->known, &copy, control, &suspicion) &&
            is_confirmed(lab, &copy, &suspicion))
            proof = proof_play(lab, &copy, fingerprint, false);
        repro_free(&copy.repro);
    }
    return proof;
}
