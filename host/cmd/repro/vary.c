/* A random walk among short reproductions, by steps that the original run really made. */
#include "base/clock.h"
#include "base/hash.h"
#include "cmd/repro/stages.h"

#include <stdlib.h>

enum {
    LONGEST_VARIED = 32,
    SHORTEST_VARIED = 5, /* steps of one agent */
    FRUITLESS_PLAYS = 800,
    DRAWS = 200,
    SLOWEST_PLAY_US = 500 * US_PER_MS,
};

static bool is_plain(const struct repro_step *step)
{
    return step->action && !step->misbehaviour.kind;
}

/* What some agent did just after `action` is likely to be on offer after it again. */
static const struct repro_step *draw_follower(const struct repro *run, const st_action *action,
                                              struct random *random)
{
    for (int draw = 0; draw < DRAWS; draw++) {
        const struct repro_step *first = &run->steps[random_below(random, run->count)];
        for (const struct repro_step *next = first + 1;
             first->action == action && next < run->steps + run->count; next++) {
            if (next->agent == first->agent && is_plain(next))
                return next;
            if (next->agent == first->agent)
                break;
        }
    }
    return NULL;
}

static bool is_at(const struct repro *repro, size_t index, const void *what)
{
    (void)repro;
    return index == *(const size_t *)what;
}

/* Either a step takes another's place, or one is put in and another taken out. */
static void change_a_step(struct repro *repro, const struct repro *run, struct random *random)
{
    size_t at = 1 + random_below(random, repro->count - 1),
           gone = random_below(random, 2) ? at : 1 + random_below(random, repro->count - 1);
    struct repro_step *steps = repro->steps;
    const struct repro_step *model = draw_follower(run, steps[at - 1].action, random);
    if (!model)
        return;
    struct repro_step made = {
        .agent = steps[at - 1].agent, .action = model->action, .params = model->params};
    at -= gone < at;
    if (gone > at)
        memmove(&steps[at + 1], &steps[at], (gone - at) * sizeof *steps);
    else
        memmove(&steps[gone], &steps[gone + 1], (at - gone) * sizeof *steps);
    steps[at] = made;
}

static bool is_worth_varying(const struct search *search)
{
    const struct repro *best = &search->best;
    size_t own = 0;
    for (size_t i = 0; i < best->count; i++)
        own += best->steps[i].agent == best->steps[best->count - 1].agent;
    return search->gap_us && search->plays_per_try == 1 && own >= SHORTEST_VARIED &&
           best->count <= LONGEST_VARIED &&
           (best->wait_us < SLOWEST_PLAY_US || best->count <= FEW_STEPS);
}

void search_vary(struct search *search)
{
    struct random random = random_stream((uint64_t)search->best.seed, 0);
    struct repro walker = steps_without(&search->best, NULL, NULL);
    int64_t now_us = clock_steady_us(),
            until_us = now_us + (search->setup->stop_at_us - now_us) / 8 * 7;
    for (unsigned plays = 0; plays < FRUITLESS_PLAYS && is_worth_varying(search) &&
                             clock_steady_us() < until_us && !search_is_over(search);
         plays++) {
        bool was_skipped[LONGEST_VARIED] = {0};
        size_t gone = random_below(&random, 3 * walker.count);
        struct repro varied = steps_without(&walker, is_at, &gone);
        for (uint64_t left = 1 + random_below(&random, 2); left; left--)
            change_a_step(&varied, &search->setup->repro, &random);
        for (size_t i = 0; i < varied.count; i++)
            varied.steps[i].at_us = (int64_t)i * search->gap_us;
        struct trial trial = trial_play(search->setup, &varied, was_skipped);
        search->tries++;
        if (trial.end == FAULT_CAME_BACK) {
            varied.count = trial.steps_done ? trial.steps_done : varied.count;
            struct repro done = steps_without(&varied, step_is_marked, was_skipped);
            size_t count = done.count;
            if (count < search->best.count && !search_try(search, steps_without(&done, NULL, NULL)))
                count = 0;
            plays = count && count < walker.count ? 0 : plays;
            free(count ? walker.steps : done.steps);
            walker = count ? done : walker;
        }
        free(varied.steps);
    }
    free(walker.steps);
}
