#include "cmd/hunt/search.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/baseline.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/prove.h"
#include "engine/annotate.h"

enum {
    DRAWS = 40,
    SET_ASIDE = 1000000, /* as a count of tries */
    PER_REPEAT = 24,     /* the lateness of a change for each time that it was made */
    MOST_KEYS = 200000,
    MORE_TRIES = 2,
    FAILED_WAY_COST = 2,
    LATENESS_THAT_HALVES = 3, /* a kind's share of the time */
    EPISODES_THAT_HALVE = 40, /* the share of honest play */
    STEP_US = 40 * US_PER_MS, /* a step takes CPU, of which there is less than of waiting time */
    USUAL_STEPS = 8,
    PROOF_PERCENT = 4, /* of the budget, at its end */
    LONGEST_PROOF_US = 10 * US_PER_SECOND,
};

static const char *draw_two(struct draw *draw);

const struct change_kind change_kinds[] = {
    {"a bad value in an action", draw_bad_value, 12},
    {"a bad value in the login", draw_bad_login, 2},
    {"a bad message", draw_bad_message, 1},
    {"a peer's identity", draw_identity, 3},
    {"a login value that is taken", draw_copied_login, 1},
    {"a message out of order", draw_order, 4},
    {"a second entry", draw_second_entry, 3},
    {"two steps in one instant", draw_race, 5},
    {"a departure", draw_departure, 12},
    {"a wait after a departure", draw_pending_timer, 6},
    {"a late join", draw_late_join, 4},
    {"a long absence", draw_ghost, 6},
    {"a full room", draw_seats, 4},
    {"a player who does not read", draw_slow_reader, 1},
    {"two changes", draw_two, 2},
    {0},
};

static const unsigned honest_weights[HONEST_AIMS] = {
    [FOR_BELIEFS] = 4, [FOR_SHORTER_WAYS] = 30, [FOR_NEW_STATES] = 10};

/* The aims of honest play are tallied after the kinds of change. */
enum { KINDS = COUNT_OF(change_kinds) - 1, SHARES = KINDS + HONEST_AIMS };
_Static_assert((int)SHARES <= (int)MOST_KINDS_OF_CHANGE, "raise MOST_KINDS_OF_CHANGE");

/* One experiment, and then the changed steps of another. */
static const char *draw_two(struct draw *draw)
{
    const char *(*const simple[])(struct draw *) = {draw_bad_value, draw_order, draw_race,
                                                    draw_departure, draw_second_entry};
    struct draw second = {draw->hunt, draw->random, .plan = plan_new(draw->hunt)};
    const char *why = simple[pick(draw, COUNT_OF(simple))](draw);
    why = why ? why : simple[pick(draw, COUNT_OF(simple))](&second);
    for (size_t i = 0; !why && i < second.plan.repro.count; i++) {
        struct repro_step step = second.plan.repro.steps[i];
        if (!step.control)
            continue;
        step.control = CONTROL_OMITS;
        add(draw, step);
    }
    plan_add_free_steps(draw->hunt, &draw->plan, 4);
    draw->key = hash_bytes(draw->key, &second.key, sizeof second.key);
    draw->topic_count = 0;
    draw->rank += RANKS;
    repro_free(&second.plan.repro);
    return why;
}

static int64_t times_made(const struct hunt *hunt, const struct draw *draw)
{
    return map_get(&hunt->tried, draw->key) +
           (draw->crash_key ? map_get(&hunt->tried, ~draw->crash_key) : 0);
}

/* A change with a lower lateness is made sooner. */
static int64_t lateness_of(const struct hunt *hunt, const struct draw *draw)
{
    int64_t lateness = draw->rank + draw->detour;
    for (uint32_t i = 0; i < draw->topic_count; i++)
        lateness += map_get(&hunt->topics, draw->topics[i]);
    return times_made(hunt, draw) * PER_REPEAT +
           (lateness < PER_REPEAT ? lateness : PER_REPEAT - 1);
}

static void count_topics(struct hunt *hunt, const struct draw *draw, int64_t more)
{
    for (uint32_t i = 0; i < draw->topic_count; i++)
        map_put(&hunt->topics, draw->topics[i], map_get(&hunt->topics, draw->topics[i]) + more);
}

/* Takes the most promising of several draws. False if there is none. */
static bool draw_best(struct lab *lab, size_t kind, struct draw *best)
{
    struct hunt *hunt = lab->hunt;
    struct change_tally *tally = &hunt->changes[kind];
    int64_t least = SET_ASIDE;
    for (int left = DRAWS; left && least; left--) {
        struct draw draw = {hunt, &lab->random, plan_new(hunt), .key = kind + 1};
        const char *why = change_kinds[kind].draw(&draw);
        int64_t lateness = why ? SET_ASIDE : lateness_of(hunt, &draw);
        tally->never_because = why ? why : tally->never_because;
        repro_free(lateness < least ? &best->plan.repro : &draw.plan.repro);
        if (lateness < least) {
            least = lateness;
            *best = draw;
        }
    }
    if (least == SET_ASIDE)
        return false;
    tally->lateness = (uint32_t)least;
    tally->episodes++;
    tally->distinct += least < PER_REPEAT;
    if (least >= PER_REPEAT || hunt->tried.count < MOST_KEYS)
        map_count(&hunt->tried, best->key);
    count_topics(hunt, best, 1);
    return true;
}

static int64_t spent_per_weight(const struct hunt *hunt, size_t share)
{
    return hunt->changes[share].spent_us /
           (share < KINDS ? change_kinds[share].weight : honest_weights[share - KINDS]);
}

/* Each kind gets its share of the time, which shrinks as its promising changes are used up. */
static size_t next_share(const struct hunt *hunt)
{
    size_t next = 0;
    for (size_t share = 1; share < SHARES; share++)
        next = spent_per_weight(hunt, share) < spent_per_weight(hunt, next) ? share : next;
    return next;
}

static int64_t charge(struct change_tally *tally, int64_t took_us, size_t steps)
{
    int64_t cost_us = (took_us + (int64_t)steps * STEP_US) *
                      (LATENESS_THAT_HALVES + tally->lateness) / LATENESS_THAT_HALVES;
    tally->spent_us += cost_us;
    return cost_us;
}

/* Whether the steps before the change worked, and the change was then made. */
static bool reached_its_change(const struct draw *draw, const struct episode *episode)
{
    for (size_t i = 0; i < episode->history.step_count; i++) {
        const st_step *step = episode->history.steps[i];
        if (step->flags & (ST_STEP_IS_CHANGE | ST_STEP_IS_TRY))
            return true;
        if (step->kind == ST_STEP_ACTS && step->flags & ST_STEP_REFUSED)
            return false;
    }
    return !plan_has_control(&draw->plan);
}

/* A change that the server died right after is set aside. One that a later crash cut short gets
 * another try, and so does one that its way did not lead to, since a way may depend on dice. */
static void note_outcome(struct hunt *hunt, const struct draw *draw, const struct episode *episode)
{
    size_t count = episode->history.step_count;
    bool broke_server = episode_broke_server(episode);
    if (broke_server && count && episode->replay.played[count - 1].control) {
        map_put(&hunt->tried, draw->crash_key ? ~draw->crash_key : draw->key, SET_ASIDE);
    } else if (broke_server) {
        map_put(&hunt->tried, draw->key, map_count(&hunt->setbacks, draw->key) > 1 ? SET_ASIDE : 0);
    } else if (!reached_its_change(draw, episode) && hunt->setbacks.count < MOST_KEYS) {
        if (draw->state)
            hunt->known.states[draw->state - hunt->known.states].cost += FAILED_WAY_COST;
        if (map_count(&hunt->setbacks, draw->key) > MORE_TRIES)
            return;
        map_put(&hunt->tried, draw->key, 0);
        count_topics(hunt, draw, -1);
    }
}

/* What is found in the last seconds could not be proved, so they are left to the proofs under way.
 */
static bool is_late(const struct hunt *hunt)
{
    int64_t left_us = hunt->end_us - clock_steady_us();
    return left_us < LONGEST_PROOF_US &&
           left_us * 100 < (hunt->end_us - hunt->began_us) * PROOF_PERCENT;
}

/* Each episode is charged in advance, or many labs would take the same kind at once. */
static void experiment_once(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    struct draw draw = {0};
    struct episode episode = {0};
    pthread_mutex_lock(&hunt->lock);
    size_t share = next_share(hunt);
    struct change_tally *tally = &hunt->changes[share];
    bool is_drawn = share < KINDS && draw_best(lab, share, &draw);
    int64_t charged_us = charge(tally, plan_duration_us(&draw.plan), USUAL_STEPS);
    pthread_mutex_unlock(&hunt->lock);
    int64_t began_us = clock_steady_us();
    draw.plan.change_kind = share + 1;
    bool was_played = is_drawn && lab_play(lab, &draw.plan, false, &episode);
    size_t steps = share < KINDS ? episode.history.step_count : baseline_extend(lab, share - KINDS);
    pthread_mutex_lock(&hunt->lock);
    if (steps && share >= KINDS)
        tally->lateness =
            share == KINDS + FOR_SHORTER_WAYS
                ? 0
                : (uint32_t)(tally->episodes++ * LATENESS_THAT_HALVES / EPISODES_THAT_HALVE);
    if (steps) {
        tally->spent_us -= charged_us;
        charge(tally, clock_steady_us() - began_us, steps);
    } else {
        tally->lateness++; /* so that a share with nothing to do is asked ever more rarely */
    }
    if (was_played) {
        history_annotate(&episode.history, &hunt->beliefs);
        note_outcome(hunt, &draw, &episode);
    }
    pthread_mutex_unlock(&hunt->lock);
    if (was_played)
        prove_what_was_found(lab, &draw.plan, &episode);
    episode_free(&episode);
    repro_free(&draw.plan.repro);
}

static void work_once(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    if (baseline_extend_until_enough(lab))
        return;
    pthread_mutex_lock(&hunt->lock);
    bool measures_grace = !hunt->has_begun_grace;
    hunt->has_begun_grace = true;
    hunt->learned_us = measures_grace ? clock_steady_us() : hunt->learned_us;
    pthread_mutex_unlock(&hunt->lock);
    if (measures_grace)
        baseline_measure_grace(lab);
    else
        experiment_once(lab);
}

/* A proof is many short plays in turn, so half of the labs stay free for it. */
static bool work_or_wait(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    if (is_late(hunt) && !hunt->busy_labs)
        return false;
    if (is_late(hunt) || (hunt->proofs_under_way && 2 * hunt->busy_labs >= hunt->open_labs)) {
        lab_rest(lab);
        return true;
    }
    hunt->busy_labs++;
    work_once(lab);
    hunt->busy_labs--;
    return true;
}

void search_run(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    labs_run(hunt, work_or_wait, watch);
}
