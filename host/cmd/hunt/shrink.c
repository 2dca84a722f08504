#include "cmd/hunt/shrink.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/proof.h"

#include <stdlib.h>

enum {
    LONG_GAP_US = 200 * US_PER_MS,
    PLAYS_IN_RESERVE = 4,
    START_US = 500 * US_PER_MS,
    CUTS_AT_ONCE = 10,
    MOST_GUESSED_AGENTS = 3,
    FEWEST_STEPS = 2,
    FEW_STEPS = 4
};

struct shrinker {
    struct lab *lab;
    const char *fingerprint;
    bool with_care, needs_control;
    struct plan best;
    struct candidate {
        struct plan plan;
        bool *is_dropped; /* for each step of the best; NULL if it differs in another way */
        bool works;
    } * candidates;
    size_t count;
};

static bool has_time(const struct shrinker *shrinker)
{
    return !hunt_is_over(shrinker->lab->hunt) &&
           clock_steady_us() + PLAYS_IN_RESERVE * (plan_duration_us(&shrinker->best) + START_US) <
               shrinker->lab->hunt->end_us;
}

static void try_candidate(struct lab *lab, size_t index, void *user)
{
    const struct shrinker *shrinker = user;
    struct candidate *candidate = &shrinker->candidates[index];
    candidate->works = candidate->plan.repro.count && has_time(shrinker) &&
                       (plan_has_control(&candidate->plan) || !shrinker->needs_control);
    for (int plays = shrinker->with_care ? 2 : 1; candidate->works && plays; plays--) {
        struct proof *proof =
            proof_play(lab, &candidate->plan, shrinker->fingerprint, shrinker->with_care);
        candidate->works = proof && proof->finding->severity >= ST_BUG;
        if (candidate->works && proof->episode.server_died)
            plan_end_at_crash(&candidate->plan, &proof->episode);
        proof_free(proof);
    }
}

static struct plan *propose_copy(struct shrinker *shrinker)
{
    struct candidate *candidate = &APPEND(shrinker->candidates, shrinker->count);
    *candidate =
        (struct candidate){.plan = plan_without(shrinker->lab->hunt, &shrinker->best, NULL)};
    return &candidate->plan;
}

/* Takes `is_dropped` over. The dropped steps may only have passed the time until a timer's crash.
 */
static void add_cut(struct shrinker *shrinker, bool *is_dropped)
{
    const struct plan *best = &shrinker->best;
    struct plan cut = plan_without(shrinker->lab->hunt, best, is_dropped);
    if (best->crash_within_us > cut.repro.wait_us &&
        (best->repro.wait_us > LONG_GAP_US || is_dropped[best->repro.count - 1]))
        cut.repro.wait_us = best->crash_within_us;
    APPEND(shrinker->candidates, shrinker->count) = (struct candidate){cut, is_dropped, false};
}

/* The same, unless it drops nothing or is already proposed. */
static void propose_cut(struct shrinker *shrinker, bool *is_dropped)
{
    size_t steps = shrinker->best.repro.count;
    bool is_new = memchr(is_dropped, true, steps);
    for (size_t i = 0; i < shrinker->count; i++)
        is_new = is_new && memcmp(shrinker->candidates[i].is_dropped, is_dropped, steps) != 0;
    if (is_new)
        add_cut(shrinker, is_dropped);
    else
        free(is_dropped);
}

/* Plays the candidates from `first` on. */
static void play_candidates(struct shrinker *shrinker, size_t first)
{
    struct shrinker rest = *shrinker;
    rest.candidates += first;
    labs_share(shrinker->lab, shrinker->count - first, try_candidate, &rest);
}

/* Makes the shortest that works the best, and of those the quickest. */
static bool adopt_shortest(struct shrinker *shrinker)
{
    bool has_adopted = false;
    for (struct candidate *one = shrinker->candidates; one < shrinker->candidates + shrinker->count;
         one++) {
        size_t own = one->plan.repro.count, best = shrinker->best.repro.count;
        bool is_better = one->works &&
                         (own < best ||
                          (own == best && (!has_adopted || plan_duration_us(&one->plan) <
                                                               plan_duration_us(&shrinker->best))));
        repro_free(is_better ? &shrinker->best.repro : &one->plan.repro);
        shrinker->best = is_better ? one->plan : shrinker->best;
        has_adopted |= is_better;
        free(one->is_dropped);
    }
    free(shrinker->candidates);
    shrinker->candidates = NULL;
    shrinker->count = 0;
    return has_adopted;
}

/* Cuts that work one by one mostly work together, so each run of them from the end is tried. */
static void combine_cuts(struct shrinker *shrinker)
{
    size_t single = shrinker->count, steps = shrinker->best.repro.count;
    const bool *before = NULL;
    for (size_t i = single; i-- > 0;) {
        const bool *own = shrinker->candidates[i].is_dropped;
        if (!shrinker->candidates[i].works || !own)
            continue;
        bool *both = must_zalloc(steps, sizeof *both), adds = false;
        for (size_t k = 0; before && k < steps; k++) {
            both[k] = own[k] || before[k];
            adds |= own[k] && !before[k];
        }
        if (adds)
            add_cut(shrinker, both);
        else
            free(both);
        before = adds ? both : before ? before : own;
    }
    play_candidates(shrinker, single);
}

/* The last player's steps may be another's as well, and its join then goes. */
static void propose_merges(struct shrinker *shrinker)
{
    const struct repro *best = &shrinker->best.repro;
    uint32_t gone = 0;
    for (size_t i = 0; i < best->count; i++)
        gone = best->steps[i].agent > gone ? best->steps[i].agent : gone;
    for (uint32_t kept = 0; kept < gone && kept < 2; kept++) {
        struct repro *repro = &propose_copy(shrinker)->repro;
        for (size_t i = 0; i < repro->count; i++)
            repro->steps[i].agent = repro->steps[i].agent == gone ? kept : repro->steps[i].agent;
    }
}

/* An action that stayed only because it brings its agent in would mislead the reader. */
static void propose_plain_joins(struct shrinker *shrinker)
{
    const struct repro *best = &shrinker->best.repro;
    for (size_t i = 0; i + 1 < best->count; i++) {
        const struct repro_step *step = &best->steps[i], *first = best->steps;
        while (first->agent != step->agent)
            first++;
        if (first == step && step->action && !step->control)
            propose_copy(shrinker)->repro.steps[i] =
                (struct repro_step){.agent = step->agent, .at_us = step->at_us};
    }
}

/* Tries without each agent, and without each run of `size` steps. A round takes as long as its
 * slowest play, so the other ways to simplify join the one with single steps. */
static bool drop_steps(struct shrinker *shrinker, size_t size)
{
    const struct repro *best = &shrinker->best.repro;
    for (uint32_t agent = 0; agent < repro_agent_count(best, 1); agent++) {
        bool *is_dropped = must_zalloc(best->count, sizeof *is_dropped);
        size_t count = 0;
        for (size_t i = 0; i < best->count; i++)
            count += is_dropped[i] = best->steps[i].agent == agent && !best->steps[i].tries;
        if (count > 1)
            propose_cut(shrinker, is_dropped);
        else
            free(is_dropped);
    }
    for (size_t from = 0; from < best->count; from += size) {
        bool *is_dropped = must_zalloc(best->count, sizeof *is_dropped);
        for (size_t i = from; i < from + size && i < best->count; i++)
            is_dropped[i] = !best->steps[i].control || size == 1;
        propose_cut(shrinker, is_dropped);
    }
    if (size == 1 && best->count > FEW_STEPS)
        propose_merges(shrinker);
    if (size == 1)
        propose_plain_joins(shrinker);
    play_candidates(shrinker, 0);
    combine_cuts(shrinker);
    return adopt_shortest(shrinker);
}

enum guess { LAST_ALONE, JOINS_TOO, UP_TO_THE_CHANGE, LAST_OF_EACH, FIRST_OF_EACH, ONE_AGENT };

/* A `guess` above ONE_AGENT counts up the agent. */
static bool is_needed(const struct repro *repro, size_t index, uint32_t guess, size_t shown_at)
{
    const struct repro_step *step = &repro->steps[index];
    bool comes_again = false, came_before = false, change_follows = false;
    for (size_t i = 0; i < repro->count; i++) {
        bool is_alike = step->action && repro->steps[i].action == step->action;
        comes_again |= is_alike && i > index;
        came_before |= is_alike && i < index;
        change_follows |= i > index && repro->steps[i].control;
    }
    return step->control || step->tries || index == shown_at ||
           (guess >= ONE_AGENT          ? step->agent == guess - ONE_AGENT
            : guess == UP_TO_THE_CHANGE ? change_follows
            : guess == LAST_OF_EACH     ? !comes_again
            : guess == FIRST_OF_EACH    ? !came_before
                                        : guess == JOINS_TOO && step_only_joins(step));
}

/* Most faults need few of their steps, so bold cuts come first. Those that fail cost no restart. */
static void try_guesses(struct shrinker *shrinker, size_t shown_at)
{
    const struct repro *best = &shrinker->best.repro;
    for (uint32_t guess = 0; guess < ONE_AGENT + MOST_GUESSED_AGENTS; guess++) {
        bool *is_dropped = must_zalloc(best->count, sizeof *is_dropped);
        for (size_t i = 0; i < best->count; i++)
            is_dropped[i] = !is_needed(best, i, guess, shown_at);
        propose_cut(shrinker, is_dropped);
        /* The first two are enough for most crashes, and the others would all crash too. */
        if (guess > JOINS_TOO || shrinker->needs_control || best->wait_us > LONG_GAP_US)
            continue;
        play_candidates(shrinker, 0);
        if (adopt_shortest(shrinker))
            return;
    }
    play_candidates(shrinker, 0);
    adopt_shortest(shrinker);
}

/* A wait after a drop or before a round of tries stays. A mended server needs it for its timers. */
static bool drop_a_wait(struct shrinker *shrinker)
{
    const struct repro *best = &shrinker->best.repro;
    for (size_t i = 1; i < best->count + !shrinker->best.crash_within_us; i++) {
        int64_t saved_us =
            (i < best->count ? best->steps[i].at_us - best->steps[i - 1].at_us : best->wait_us) -
            best->settle_us;
        if (saved_us < LONG_GAP_US ||
            (i < best->count && (best->steps[i].tries || best->steps[i - 1].leaves ||
                                 best->steps[i - 1].misbehaviour.kind == DROP)))
            continue;
        struct repro *repro = &propose_copy(shrinker)->repro;
        for (size_t k = i; k < repro->count; k++)
            repro->steps[k].at_us -= saved_us;
        repro->wait_us -= i < repro->count ? 0 : saved_us;
    }
    size_t waits = shrinker->count;
    play_candidates(shrinker, 0);
    return adopt_shortest(shrinker) && waits > 1;
}

struct plan shrink_plan(struct lab *lab, const struct plan *plan, const char *fingerprint,
                        size_t shown_at, bool with_care)
{
    struct shrinker shrinker = {lab,
                                fingerprint,
                                with_care,
                                plan_has_control(plan),
                                plan_without(lab->hunt, plan, NULL),
                                NULL,
                                0};
    const struct repro *best = &shrinker.best.repro;
    if (!plan->needs_fresh_server)
        try_guesses(&shrinker, shown_at < best->count ? shown_at : best->count - 1);
    while (!plan->needs_fresh_server && drop_a_wait(&shrinker))
        continue;
    for (bool goes_on = true; goes_on &&
                              best->count > (plan->needs_fresh_server ? FEWEST_STEPS : 1) &&
                              has_time(&shrinker);) {
        size_t size = (best->count + CUTS_AT_ONCE - 1) / CUTS_AT_ONCE;
        goes_on = drop_steps(&shrinker, size) || (size > 1 && drop_steps(&shrinker, 1));
    }
    if (plan->needs_fresh_server && best->count == FEWEST_STEPS) {
        propose_plain_joins(&shrinker);
        play_candidates(&shrinker, 0);
        adopt_shortest(&shrinker);
    }
    return shrinker.best;
}
