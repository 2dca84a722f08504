#include "cmd/hunt/proof.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"

#include <stdlib.h>

void proof_free(struct proof *proof)
{
    if (!proof)
        return;
    findings_free(proof->findings);
    episode_free(&proof->episode);
    episode_free(&proof->control);
    repro_free(&proof->plan.repro);
    free(proof->control_plan.repro.steps);
    free(proof);
}

static bool judge(struct hunt *hunt, struct proof *proof, bool with_control,
                  const char *fingerprint)
{
    findings_free(proof->findings);
    pthread_mutex_lock(&hunt->lock);
    proof->findings = experiment_confirm(&hunt->judge, &proof->episode,
                                         with_control ? &proof->control : NULL, fingerprint);
    pthread_mutex_unlock(&hunt->lock);
    proof->finding = proof->findings ? findings_first_of(proof->findings, fingerprint) : NULL;
    return proof->finding;
}

/* With nothing changed, the play is honest, and what it shows is a rule of the game. */
static bool needs_a_control(const struct hunt *hunt, const struct finding *finding)
{
    return experiment_finder(&hunt->judge, finding)->on_experiment && finding->severity < ST_CRASH;
}

struct pair {
    struct proof *proof;
    bool on_fresh_server, was_played[2];
};

/* A used server may die of an earlier episode's timer. That says nothing, so a new one gets a try.
 */
static void play_one_of_pair(struct lab *lab, size_t is_control, void *user)
{
    struct pair *pair = user;
    struct plan *plan = is_control ? &pair->proof->control_plan : &pair->proof->plan;
    struct episode *episode = is_control ? &pair->proof->control : &pair->proof->episode;
    pair->was_played[is_control] =
        lab_play(lab, plan, pair->on_fresh_server && !is_control, episode);
    if (episode->server_died && episode->number && !plan->crash_within_us) {
        episode_free(episode);
        pair->was_played[is_control] = lab_play(lab, plan, true, episode);
    }
}

/* A quick control is played only when it is needed, and a slow one beside its experiment. */
struct proof *proof_play(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool on_fresh_server)
{
    struct proof *proof = must_zalloc(1, sizeof *proof);
    struct pair pair = {proof, on_fresh_server, {false, false}};
    proof->plan = plan_without(lab->hunt, plan, NULL);
    proof->control_plan = (struct plan){.repro = experiment_control(&proof->plan.repro),
                                        .needs_fresh_server = plan->needs_fresh_server};
    bool has_control = proof->control_plan.repro.count,
         at_once = has_control && plan_duration_us(plan) > SLOW_PLAY_US;
    if (at_once)
        labs_share(lab, 2, play_one_of_pair, &pair);
    else
        play_one_of_pair(lab, false, &pair);
    bool is_found = pair.was_played[0] && judge(lab->hunt, proof, false, fingerprint);
    is_found = is_found && (has_control || !needs_a_control(lab->hunt, proof->finding));
    if (is_found && has_control) {
        if (!at_once)
            play_one_of_pair(lab, true, &pair);
        is_found = pair.was_played[1] && !proof->control.server_died &&
                   judge(lab->hunt, proof, true, fingerprint);
    }
    if (is_found)
        return proof;
    proof_free(proof);
    return NULL;
}
