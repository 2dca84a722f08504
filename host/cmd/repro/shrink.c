#include "cmd/repro/stages.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    HASTE = 5,
    TIGHT_GAP_US = 4 * US_PER_MS,
    GAP_US = 20 * US_PER_MS, /* time for a reply on a fast network */
    SAME_INSTANT_US = US_PER_MS,

    MANY_STEPS = 64,

    FIRST_ATTEMPTS = 4,
    MOST_ATTEMPTS = 10,
    FIRST_PLAYS = 3,
    MOST_PLAYS = 6,
};

static bool try_without(struct search *search, step_test is_dropped, const void *what)
{
    struct repro candidate = steps_without(&search->best, is_dropped, what);
    return search_try_packed(search, candidate, candidate.count < search->best.count);
}

static bool try_without_actions(struct search *search, step_test is_dropped, const void *what)
{
    bool differs = false;
    for (size_t i = 0; i < search->best.count; i++)
        differs |= is_dropped(&search->best, i, what) && !step_only_joins(&search->best.steps[i]);
    return search_try_packed(search, actions_without(&search->best, is_dropped, what), differs);
}

struct range {
    size_t from, to;
};

static bool is_in_range(const struct repro *repro, size_t index, const void *what)
{
    (void)repro;
    return index >= ((const struct range *)what)->from && index < ((const struct range *)what)->to;
}

static bool is_by_agent_in_range(const struct repro *repro, size_t index, const void *what)
{
    return repro->steps[index].agent != repro->suspect &&
           is_in_range(repro, repro->steps[index].agent, what);
}

static bool is_alike(const struct repro *repro, size_t index, const void *what)
{
    const struct repro_step *step = &repro->steps[index], *model = what;
    return step->action == model->action && step->misbehaviour.kind == model->misbehaviour.kind &&
           step->leaves == model->leaves;
}

static bool misbehaves(const struct repro *repro, size_t index, const void *what)
{
    (void)what;
    return repro->steps[index].misbehaviour.kind != BEHAVES;
}

static struct repro hastened(struct repro repro)
{
    for (size_t i = repro.count; i-- > 0;)
        repro.steps[i].at_us = (repro.steps[i].at_us - repro.steps[0].at_us) / HASTE;
    return repro;
}

static bool guess(struct search *search, step_test is_dropped, const void *what)
{
    return search_try_packed(search, hastened(steps_without(&search->best, is_dropped, what)),
                             true);
}

/* The cause is usually recent, or lies with those whom the finding names. Such tries are cheap. */
static bool try_guesses(struct search *search)
{
    size_t count = search->best.count;
    search->is_guessing = true;
    bool found =
        count > MANY_STEPS &&
        (guess(search, step_is_by_a_bystander, NULL) || search_try_last_misbehaviours(search) ||
         guess(search, is_in_range, &(struct range){0, count - count / 16}) ||
         guess(search, is_in_range, &(struct range){0, count - count / 4}) ||
         guess(search, NULL, NULL) || search_resynthesize(search, FIRST_ATTEMPTS));
    search->is_guessing = false;
    search->why = (struct error){0};
    return found;
}

static bool resynthesize_if_long(struct search *search, bool as_guesses)
{
    const struct error why = search->why;
    search->is_guessing = as_guesses;
    bool found = search->best.count > MANY_STEPS &&
                 search_resynthesize(search, as_guesses ? MOST_ATTEMPTS : FIRST_ATTEMPTS);
    search->is_guessing = false;
    search->why = why;
    return found;
}

/* The fault is first made to come back, in haste if it will, and then counted. */
static bool measure_flakiness(struct search *search)
{
    int64_t until_us = clock_steady_us() + (search->setup->stop_at_us - clock_steady_us()) / 10;
    unsigned plays = 0, hits = try_guesses(search);
    while (!hits && plays < MOST_PLAYS && !search_is_over(search) &&
           (!plays || !*search->why.text)) {
        struct repro whole = steps_without(&search->best, NULL, NULL);
        hits += search_try(search, plays++ % 3 == 1 ? whole : watched_closely(hastened(whole)));
        if (!hits && plays == 1 && !*search->why.text)
            hits += resynthesize_if_long(search, true);
    }
    for (plays = hits; hits && plays < FIRST_PLAYS && clock_steady_us() < until_us; plays++)
        hits += trial_play(search->setup, &search->best, NULL).end == FAULT_CAME_BACK;
    if (!hits)
        return false;
    double missed = 1 - (double)hits / plays;
    search->plays_per_try =
        hits == plays ? 1 : (unsigned)fmin(MOST_PLAYS, ceil(log(0.2) / log(missed)));
    console_line(&search->progress, STYLE_DIM,
                 "  it came back %u of %u times, so each try gets %u play%s", hits, plays,
                 search->plays_per_try, plural(search->plays_per_try));
    return true;
}

/* Flakiness is often the other agents' doing, and goes with them. */
static void measure_again(struct search *search)
{
    unsigned hits = 0;
    while (search->plays_per_try > 1 && hits < FIRST_PLAYS && !search_is_over(search) &&
           trial_play(search->setup, &search->best, NULL).end == FAULT_CAME_BACK)
        hits++;
    search->plays_per_try = hits == FIRST_PLAYS ? 1 : search->plays_per_try;
}

static void drop_agents(struct search *search)
{
    size_t count = (size_t)search->setup->workspace->run.agents;
    if (!try_without(search, step_is_by_a_bystander, NULL) &&
        !try_without(search, is_by_agent_in_range, &(struct range){0, count}) &&
        search->best.count > 2 * (size_t)MANY_STEPS)
        resynthesize_if_long(search, search->best.wait_us < US_PER_SECOND);
    for (size_t size = (count + 1) / 2; size && !search_is_over(search);
         size = size > 1 ? (size + 1) / 2 : 0)
        for (size_t from = (count - 1) / size * size; from < count; from -= size)
            try_without(search, is_by_agent_in_range, &(struct range){from, from + size});
}

static void drop_kinds(struct search *search)
{
    try_without_actions(search, step_is_marked, search->was_skipped);
    try_without_actions(search, misbehaves, NULL);
    struct repro kinds = steps_without(&search->best, NULL, NULL);
    for (size_t i = 0; i < kinds.count && !search_is_over(search); i++) {
        size_t first = 0;
        while (!is_alike(&kinds, first, &kinds.steps[i]))
            first++;
        if (first == i)
            try_without_actions(search, is_alike, &kinds.steps[i]);
    }
    free(kinds.steps);
}

static void drop_steps(struct search *search)
{
    for (size_t size = (search->best.count + 1) / 2; size && !search_is_over(search);
         size = size > 1 ? (size + 1) / 2 : 0) {
        for (size_t to = search->best.count; to > 0 && !search_is_over(search);) {
            size_t from = to > size ? to - size : 0;
            try_without(search, is_in_range, &(struct range){from, to});
            to = from < search->best.count ? from : search->best.count;
        }
    }
}

static bool is_either(const struct repro *repro, size_t index, const void *what)
{
    (void)repro;
    return index == ((const struct range *)what)->from || index == ((const struct range *)what)->to;
}

/* Some steps can only go together, such as those by which two agents move to one place. */
static void drop_pairs(struct search *search)
{
    size_t count = search->best.count;
    for (size_t to = 2; count <= FEW_STEPS && count > FEW_STEPS / 2 && to < count; to++)
        for (size_t from = 0; from + 1 < to; from++)
            if (try_without(search, is_either, &(struct range){from, to}))
                return;
}

/* The fault may need a second agent only to be there, and not to be this one. */
static void merge_agents(struct search *search)
{
    for (size_t i = 0; search->best.count <= (size_t)2 * FEW_STEPS && i < search->best.count &&
                       search->best.group_size < 2 && !search_is_over(search);
         i++) {
        struct repro candidate = steps_without(&search->best, NULL, NULL);
        uint32_t last = candidate.steps[candidate.count - 1].agent,
                 other = candidate.steps[i].agent;
        bool is_first = other != last;
        for (size_t j = 0; j < candidate.count; j++) {
            is_first &= j >= i || search->best.steps[j].agent != other;
            candidate.steps[j].agent =
                candidate.steps[j].agent == other ? last : candidate.steps[j].agent;
        }
        search_try_packed(search, candidate, is_first);
    }
}

/* A misbehaviour that stayed only for the sake of its action would mislead the reader. */
static void behave(struct search *search)
{
    for (size_t i = 0; search->best.count <= (size_t)2 * FEW_STEPS && i < search->best.count; i++) {
        struct repro candidate = steps_without(&search->best, NULL, NULL);
        bool differs = candidate.steps[i].misbehaviour.kind != BEHAVES;
        candidate.steps[i].misbehaviour = (struct misbehaviour){0};
        search_try_packed(search, candidate, differs);
    }
}

static bool try_gap(struct search *search, int64_t gap_us)
{
    struct repro candidate = steps_without(&search->best, NULL, NULL);
    steps_close_gaps(&candidate, gap_us);
    if (steps_last_time(&candidate) == steps_last_time(&search->best))
        free(candidate.steps);
    else if (!search_try(search, candidate))
        return false;
    search->gap_us = gap_us;
    return true;
}

/* A fault that will not be hurried may need time to pass, so a few steps then keep their times. */
static void drop_waits(struct search *search)
{
    if (search->gap_us != TIGHT_GAP_US && !search_is_over(search) &&
        !try_gap(search, TIGHT_GAP_US) && search->best.count > MANY_STEPS)
        try_gap(search, GAP_US);
}

/* Steps that were apart get time for a reply again, so the result does not hang on our speed. */
static void loosen(struct search *search)
{
    struct repro candidate = steps_without(&search->best, NULL, NULL);
    for (size_t i = 1; i < candidate.count; i++) {
        int64_t gap_us = search->best.steps[i].at_us - search->best.steps[i - 1].at_us;
        candidate.steps[i].at_us =
            candidate.steps[i - 1].at_us +
            (gap_us < SAME_INSTANT_US || gap_us > 2LL * GAP_US ? gap_us : 2LL * GAP_US);
    }
    search->gap_us = 0;
    search_try_packed(search, candidate,
                      candidate.count <= (size_t)4 * FEW_STEPS &&
                          steps_last_time(&candidate) > steps_last_time(&search->best));
}

/* Tries share a server only if the fault comes back after a part of its steps has been played
 * there. */
static void measure_server_reuse(struct search *search)
{
    struct trial_setup *setup = search->setup;
    struct repro first_half = search->best;
    unsigned hits = setup->used_server_hits;
    first_half.count /= 2;
    first_half.wait_us = 0;
    if (!setup->server || !first_half.count || search->best.wait_us > US_PER_SECOND)
        return;
    setup->reuses_server = true;
    trial_play(setup, &first_half, NULL);
    trial_play(setup, &search->best, NULL);
    setup->reuses_server = setup->used_server_hits > hits;
}

static bool descend(struct search *search)
{
    search->best = steps_without(&search->setup->repro, NULL, NULL);
    search->plays_per_try = 1;
    search->gap_us = 0;
    if (!measure_flakiness(search))
        return false;
    drop_agents(search);
    measure_again(search);
    drop_waits(search);
    measure_server_reuse(search);
    for (size_t before = SIZE_MAX; search->best.count < before && !search_is_over(search);) {
        if (search->best.count > FEW_STEPS / 2)
            drop_kinds(search);
        before = search->best.count;
        drop_steps(search);
        measure_again(search);
        if (search->best.count == before)
            merge_agents(search);
        if (search->best.count == before)
            drop_pairs(search);
        /* What earlier tries left in the server may have hidden the fault, so the last round has
         * fresh ones. */
        if (search->best.count == before && search->setup->reuses_server) {
            search->setup->reuses_server = false;
            before++;
        }
    }
    behave(search);
    drop_waits(search);
    search_vary(search);
    loosen(search);
    return true;
}

/* A long result is often a dead end, which other guesses would have passed by. */
bool search_run(struct search *search)
{
    int64_t began_us = clock_steady_us();
    if (!descend(search))
        return false;
    if (search->best.count <= FEW_STEPS ||
        2 * clock_steady_us() - began_us > search->setup->stop_at_us || search_is_over(search))
        return true;
    struct repro first = search->best;
    search->steps_to_beat = first.count;
    console_line(&search->progress, STYLE_DIM, "  there is time for a second start");
    descend(search);
    bool is_better = search->best.count < first.count;
    free(is_better ? first.steps : search->best.steps);
    search->best = is_better ? search->best : first;
    return true;
}
