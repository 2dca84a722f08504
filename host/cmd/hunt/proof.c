#include "cmd/hunt/proof.h"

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
    const char *fingerprint;
    bool on_fresh_server;
    atomic_bool has_failed;
};

/* A used server may die of an earlier episode's timer. That says nothing, so a new one gets a try.
 */
static bool play(struct lab *lab, struct plan *plan, bool on_fresh_server, struct episode *episode)
{
    bool was_played = lab_play(lab, plan, on_fresh_server, episode);
    if (!episode->server_died || !episode->number || plan->crash_within_us)
        return was_played;
    episode_free(episode);
    return lab_play(lab, plan, true, episode);
}

static void play_one_of_pair(struct lab *lab, size_t is_control, void *user)
{
    struct pair *pair = user;
    struct proof *proof = pair->proof;
    bool works = is_control ? !pair->has_failed &&
                                  play(lab, &proof->control_plan, false, &proof->control) &&
                                  !proof->control.server_died
                            : play(lab, &proof->plan, pair->on_fresh_server, &proof->episode) &&
                                  judge(lab->hunt, proof, false, pair->fingerprint);
    if (!works)
        pair->has_failed = true;
}

/* A free lab plays the control beside its experiment. Otherwise it comes after, if it is needed. */
struct proof *proof_play(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool on_fresh_server)
{
    struct proof *proof = must_zalloc(1, sizeof *proof);
    struct pair pair = {proof, fingerprint, on_fresh_server, false};
    proof->plan = plan_without(lab->hunt, plan, NULL);
    proof->control_plan = (struct plan){.repro = experiment_control(&proof->plan.repro),
                                        .needs_fresh_server = plan->needs_fresh_server};
    labs_share(lab, proof->control_plan.repro.count ? 2 : 1, play_one_of_pair, &pair);
    if (!pair.has_failed && proof_holds(lab->hunt, proof, fingerprint))
        return proof;
    proof_free(proof);
    return NULL;
}

bool proof_holds(struct hunt *hunt, struct proof *proof, const char *fingerprint)
{
    bool has_control = proof->control_plan.repro.count;
    return judge(hunt, proof, has_control, fingerprint) &&
           (has_control || !needs_a_control(hunt, proof->finding));
}
