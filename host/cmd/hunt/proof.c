#include "cmd/hunt/proof.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"

#include <stdlib.h>

enum { LONG_GAP_US = 200 * US_PER_MS, PLAYS_IN_RESERVE = 7, START_US = 500 * US_PER_MS };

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

struct proof *proof_play(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool on_fresh_server)
{
    struct proof *proof = must_zalloc(1, sizeof *proof);
    proof->plan = plan_without(lab->hunt, plan, NULL);
    proof->control_plan = (struct plan){.repro = experiment_control(&proof->plan.repro),
                                        .needs_fresh_server = plan->needs_fresh_server};
    bool is_found = lab_play(lab, &proof->plan, on_fresh_server, &proof->episode) &&
                    judge(lab->hunt, proof, false, fingerprint);
    if (is_found && proof->control_plan.repro.count)
        is_found = lab_play(lab, &proof->control_plan, on_fresh_server, &proof->control) &&
                   !proof->control.server_died && judge(lab->hunt, proof, true, fingerprint);
    if (is_found)
        return proof;
    proof_free(proof);
    return NULL;
}

struct shrinker {
    struct lab *lab;
    const char *fingerprint;
    bool with_care, needs_control;
    struct plan best;
};

static bool has_control(const struct plan *plan)
{
    for (size_t i = 0; i < plan->repro.count; i++)
        if (plan->repro.steps[i].control)
            return true;
    return false;
}

static bool has_time(const struct shrinker *shrinker)
{
    const struct repro *best = &shrinker->best.repro;
    int64_t play_us = best->steps[best->count - 1].at_us + best->wait_us + START_US;
    return !hunt_is_over(shrinker->lab->hunt) &&
           clock_steady_us() + PLAYS_IN_RESERVE * play_us < shrinker->lab->hunt->end_us;
}

/* Takes `candidate` over. With care it must work twice on fresh servers, so that luck is not taken
 * for a result. */
static bool try_plan(struct shrinker *shrinker, struct plan candidate)
{
    bool works = candidate.repro.count && has_time(shrinker) &&
                 (has_control(&candidate) || !shrinker->needs_control);
    for (int plays = shrinker->with_care ? 2 : 1; works && plays; plays--) {
        struct proof *proof =
            proof_play(shrinker->lab, &candidate, shrinker->fingerprint, shrinker->with_care);
        works = proof && proof->finding->severity >= ST_BUG;
        proof_free(proof);
    }
    repro_free(works ? &shrinker->best.repro : &candidate.repro);
    shrinker->best = works ? candidate : shrinker->best;
    return works;
}

/* Drops the steps from `from` up to `to`, of one agent or with a negative `agent` of all. */
static bool try_without(struct shrinker *shrinker, size_t from, size_t to, int64_t agent)
{
    const struct repro *best = &shrinker->best.repro;
    bool *is_dropped = must_zalloc(best->count, sizeof *is_dropped), drops_any = false;
    for (size_t i = from; i < to; i++)
        drops_any |= is_dropped[i] =
            agent < 0 || (best->steps[i].agent == agent && !best->steps[i].tries);
    bool works = drops_any &&
                 try_plan(shrinker, plan_without(shrinker->lab->hunt, &shrinker->best, is_dropped));
    free(is_dropped);
    return works;
}

static void drop_steps(struct shrinker *shrinker)
{
    for (size_t size = (shrinker->best.repro.count + 1) / 2; size;
         size = size > 1 ? (size + 1) / 2 : 0) {
        for (size_t to = shrinker->best.repro.count; to > 0;) {
            size_t from = to > size ? to - size : 0;
            try_without(shrinker, from, to, -1);
            to = from;
        }
    }
}

/* The last player's steps may be another's as well, and its join then goes. */
static void merge_agents(struct shrinker *shrinker, uint32_t gone)
{
    for (uint32_t kept = 0; kept < gone && kept < 2; kept++) {
        struct plan candidate = plan_without(shrinker->lab->hunt, &shrinker->best, NULL);
        bool has_gone = false;
        for (size_t i = 0; i < candidate.repro.count; i++) {
            has_gone |= candidate.repro.steps[i].agent == gone;
            candidate.repro.steps[i].agent =
                candidate.repro.steps[i].agent == gone ? kept : candidate.repro.steps[i].agent;
        }
        if (!has_gone)
            repro_free(&candidate.repro);
        if (!has_gone || try_plan(shrinker, candidate))
            return;
    }
}

/* The wait before a round of tries stays, since it is there to let the server's timers run. */
static void drop_waits(struct shrinker *shrinker)
{
    for (size_t i = 1; i <= shrinker->best.repro.count; i++) {
        struct plan candidate = plan_without(shrinker->lab->hunt, &shrinker->best, NULL);
        struct repro *repro = &candidate.repro;
        int64_t saved_us = (i < repro->count ? repro->steps[i].at_us - repro->steps[i - 1].at_us
                                             : repro->wait_us) -
                           repro->settle_us;
        for (size_t k = i; k < repro->count; k++)
            repro->steps[k].at_us -= saved_us;
        repro->wait_us -= i < repro->count ? 0 : saved_us;
        if (saved_us >= LONG_GAP_US && !(i < repro->count && repro->steps[i].tries))
            try_plan(shrinker, candidate);
        else
            repro_free(repro);
    }
}

struct plan proof_shrink(struct lab *lab, const struct plan *plan, const char *fingerprint,
                         bool with_care)
{
    enum { FEW_STEPS = 4 };
    struct shrinker shrinker = {lab, fingerprint, with_care, has_control(plan),
                                plan_without(lab->hunt, plan, NULL)};
    drop_waits(&shrinker);
    for (size_t before = SIZE_MAX; shrinker.best.repro.count < before && has_time(&shrinker);) {
        before = shrinker.best.repro.count;
        for (uint32_t agent = repro_agent_count(&shrinker.best.repro, 1); agent-- > 1;)
            try_without(&shrinker, 0, shrinker.best.repro.count, agent);
        drop_steps(&shrinker);
        if (shrinker.best.repro.count > FEW_STEPS)
            merge_agents(&shrinker, repro_agent_count(&shrinker.best.repro, 1) - 1);
        before = shrinker.best.repro.count <= FEW_STEPS ? 0 : before;
    }
    return shrinker.best;
}
