/* In a crowd, the server's dice and who meets whom hang on every step. So these start afresh. */
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "cmd/repro/stages.h"

enum {
    GAP_US = 6 * US_PER_MS,
    LONGEST_SOLO = 300,
    LONGEST_EXCERPT = 7,
    NEWCOMERS = 8,
    RAREST_KINDS = 3,
    LAST_MISBEHAVIOURS = 3
};

static uint32_t suspect_of(const struct repro *repro)
{
    return repro->suspect < 0 ? repro->steps[repro->count - 1].agent : (uint32_t)repro->suspect;
}

static struct repro empty_like(const struct repro *repro)
{
    struct repro empty = *repro;
    empty.steps = NULL;
    empty.count = 0;
    return empty;
}

static void add_step(struct repro *repro, struct repro_step step, uint32_t agent)
{
    step.agent = agent;
    step.at_us = (int64_t)repro->count * GAP_US;
    APPEND(repro->steps, repro->count) = step;
}

/* The suspect does its own steps, and then the others'. */
static bool try_solo(struct search *search, uint32_t agents)
{
    const struct repro *best = &search->best;
    struct repro solo = empty_like(best);
    for (uint32_t turn = 0; turn < agents; turn++)
        for (size_t i = 0; i < best->count && solo.count < LONGEST_SOLO; i++)
            if (best->steps[i].agent == (suspect_of(best) + turn) % agents &&
                best->steps[i].action && !(turn && best->steps[i].misbehaviour.kind))
                add_step(&solo, best->steps[i], suspect_of(best));
    return search_try_packed(search, solo, solo.count && solo.count < best->count);
}

/* The `length` steps of one agent that end at `last`. */
static void add_excerpt(struct repro *to, const struct repro *from, size_t last, size_t length,
                        uint32_t stand_in)
{
    size_t first = last;
    for (size_t i = last, found = 1; found < length && i-- > 0;) {
        first = from->steps[i].agent == from->steps[last].agent ? i : first;
        found += first == i;
    }
    for (size_t i = first; i <= last; i++)
        if (from->steps[i].agent == from->steps[last].agent)
            add_step(to, from->steps[i], stand_in);
}

/* What an agent is in the midst of hangs on its latest action of each kind, however long ago. These
 * are up to `kinds` of them before `last`, newest first. */
static size_t latest_of_each_kind(const struct repro *repro, size_t last, size_t kinds,
                                  const struct repro_step *latest[NEWCOMERS])
{
    size_t found = 0;
    for (size_t i = last; found < kinds && i-- > 0;) {
        const struct repro_step *step = &repro->steps[i];
        bool is_new = step->action && step->agent == repro->steps[last].agent;
        for (size_t j = 0; j < found; j++)
            is_new &= latest[j]->action != step->action;
        if (is_new)
            latest[found++] = step;
    }
    return found;
}

static struct repro_step done_properly(const struct repro_step *step)
{
    return (struct repro_step){.action = step->action, .params = step->params};
}

/* The step at `last`, after the latest of `kinds` other actions. */
static void add_digest(struct repro *to, const struct repro *from, size_t last, size_t kinds,
                       uint32_t stand_in)
{
    const struct repro_step *latest[NEWCOMERS];
    for (size_t found = latest_of_each_kind(from, last, kinds, latest); found--;)
        add_step(to, done_properly(latest[found]), stand_in);
    add_step(to, from->steps[last], stand_in);
}

bool search_try_last_misbehaviours(struct search *search)
{
    const struct repro *best = &search->best;
    struct repro candidate = empty_like(best);
    uint32_t agents = (uint32_t)search->setup->workspace->run.agents, used = 0;
    size_t taken = 0;
    for (size_t last = best->count; best->group_size < 2 && taken < LAST_MISBEHAVIOURS && last--;) {
        if (!best->steps[last].action || best->steps[last].misbehaviour.kind == BEHAVES)
            continue;
        const struct repro_step *latest[NEWCOMERS];
        size_t found = latest_of_each_kind(best, last, NEWCOMERS, latest);
        for (size_t i = 0; i < found && used < agents; i++, used++) {
            add_step(&candidate, done_properly(latest[i]), used);
            add_step(&candidate, best->steps[last], used);
        }
        taken++;
    }
    return search_try_packed(search, candidate, candidate.count && candidate.count < best->count);
}

static const struct repro_step *draw_plain(const struct repro *repro, const st_action *action,
                                           struct random *random)
{
    size_t from = random_below(random, repro->count);
    for (size_t i = 0; i < repro->count; i++) {
        const struct repro_step *step = &repro->steps[(from + i) % repro->count];
        if (step->action == action && !step->misbehaviour.kind)
            return step;
    }
    return NULL;
}

static bool is_suspicious(const struct repro *repro, size_t index, unsigned kind)
{
    return repro->steps[index].misbehaviour.kind == kind &&
           !step_is_by_a_bystander(repro, index, NULL);
}

/* One of that kind by those whom the finding names, each as likely as another; or SIZE_MAX. */
static size_t draw_misbehaviour(const struct repro *repro, unsigned kind, struct random *random)
{
    size_t drawn = SIZE_MAX, seen = 0;
    for (size_t i = 0; i < repro->count; i++)
        if (is_suspicious(repro, i, kind) && !random_below(random, ++seen))
            drawn = i;
    return drawn;
}

/* A common misbehaviour would have shown the fault sooner, so the rarest has rank 0. */
static unsigned kind_by_rarity(const struct repro *repro, unsigned rank)
{
    size_t counts[MISBEHAVIOURS] = {0};
    for (unsigned kind = BEHAVES + 1; kind < MISBEHAVIOURS; kind++)
        for (size_t i = 0; i < repro->count; i++)
            counts[kind] += is_suspicious(repro, i, kind);
    unsigned rarest = BEHAVES;
    for (unsigned taken = 0; taken <= rank; taken++) {
        counts[rarest] = 0;
        rarest = BEHAVES;
        for (unsigned kind = BEHAVES + 1; kind < MISBEHAVIOURS; kind++)
            rarest = counts[kind] && (!rarest || counts[kind] < counts[rarest]) ? kind : rarest;
    }
    return rarest;
}

/* The suspect only watches. Newcomers each redo what led up to a misbehaviour, and then some of the
 * actions. They all take `only_kind`, or without one a kind each. */
static bool try_newcomers(struct search *search, uint32_t agents, unsigned only_kind)
{
    const struct repro *run = &search->setup->repro;
    struct repro candidate = empty_like(&search->best);
    struct random random = random_stream((uint64_t)run->seed, search->tries);
    uint32_t suspect = suspect_of(run), used = 1;
    add_step(&candidate, (struct repro_step){0}, suspect);
    for (unsigned turn = 1; (only_kind ? turn <= NEWCOMERS : turn < MISBEHAVIOURS) && used < agents;
         turn++) {
        size_t last = draw_misbehaviour(run, only_kind ? only_kind : turn, &random);
        if (only_kind)
            add_digest(&candidate, run, last, turn, (suspect + used++) % agents);
        else if (last != SIZE_MAX)
            add_excerpt(&candidate, run, last, 2 + random_below(&random, LONGEST_EXCERPT - 1),
                        (suspect + used++) % agents);
    }
    for (const st_action *action = search->setup->workspace->adapter->is.actions;
         action && action->name; action++) {
        for (uint32_t i = 1; i < used; i++) {
            const struct repro_step *step = draw_plain(run, action, &random);
            if (step && random_below(&random, 2))
                add_step(&candidate, *step, (suspect + i) % agents);
        }
    }
    return search_try_packed(search, candidate, used > 1 && candidate.count < search->best.count);
}

bool search_resynthesize(struct search *search, unsigned attempts)
{
    uint32_t agents = (uint32_t)search->setup->workspace->run.agents;
    bool found = search->best.group_size < 2 && try_solo(search, agents);
    for (; search->best.group_size < 2 && !found && attempts--; search->attempts++) {
        unsigned turn = search->attempts % (RAREST_KINDS + 1);
        found = try_newcomers(search, agents,
                              turn < RAREST_KINDS ? kind_by_rarity(&search->setup->repro, turn)
                                                  : BEHAVES);
    }
    return found;
}
