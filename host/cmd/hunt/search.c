#include "cmd/hunt/search.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/baseline.h"
#include "cmd/hunt/lab.h"
#include "cmd/hunt/prove.h"

enum {
    DRAWS = 40,
    SET_ASIDE = 1000000, /* as a count of tries */
    MOST_KEYS = 200000,
    MORE_TRIES = 2,
    HONEST_WEIGHT = 5,
    EXPLORING_WEIGHT = 14, /* of honest play, while some action has never worked */
    REPEATS_COST = 3,      /* a kind with nothing new left gets less time in each round */
    USUAL_EPISODE_US = 300 * US_PER_MS,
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

enum { KINDS = COUNT_OF(change_kinds) - 1, HONEST = KINDS };
_Static_assert((int)HONEST < (int)MOST_KINDS_OF_CHANGE, "raise MOST_KINDS_OF_CHANGE");

/* One experiment, and then the changed steps of another. */
static const char *draw_two(struct draw *draw)
{
    const char *(*const simple[])(struct draw *) = {draw_bad_value, draw_order, draw_race,
                                                    draw_departure, draw_second_entry};
    struct draw second = {draw->hunt, draw->random, plan_new(draw->hunt), 0, 0, 0};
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
    repro_free(&second.plan.repro);
    return why;
}

/* Counts RANKS for each time that it was tried. */
static int64_t lateness(const struct hunt *hunt, const struct draw *draw)
{
    int64_t alike = draw->crash_key ? map_get(&hunt->tried, ~draw->crash_key) : 0;
    return (map_get(&hunt->tried, draw->key) + alike) * RANKS + draw->rank;
}

/* Draws until it has a change that was never made, or else takes the least tried. False if there is
 * none. */
static bool draw_least_tried(struct lab *lab, size_t kind, struct draw *best)
{
    struct hunt *hunt = lab->hunt;
    struct change_tally *tally = &hunt->changes[kind];
    int64_t fewest = SET_ASIDE;
    for (int left = DRAWS; left && fewest; left--) {
        struct draw draw = {hunt, &lab->random, plan_new(hunt), kind + 1, 0, 0};
        const char *why = change_kinds[kind].draw(&draw);
        bool is_better = !why && lateness(hunt, &draw) < fewest;
        tally->never_because = why ? why : tally->never_because;
        repro_free(is_better ? &best->plan.repro : &draw.plan.repro);
        if (is_better) {
            fewest = lateness(hunt, &draw);
            *best = draw;
        }
    }
    tally->rounds = fewest < SET_ASIDE ? (uint32_t)(fewest / RANKS) : 1;
    if (fewest == SET_ASIDE)
        return false;
    tally->episodes++;
    tally->distinct += fewest < RANKS;
    if (fewest >= RANKS || hunt->tried.count < MOST_KEYS)
        map_count(&hunt->tried, best->key);
    return true;
}

/* Each kind gets its share of the time. One is charged when it starts, so that labs do not all take
 * the same. */
static size_t next_kind(struct hunt *hunt)
{
    size_t next = HONEST;
    unsigned honest_weight = states_lack_an_action(&hunt->known) ? EXPLORING_WEIGHT : HONEST_WEIGHT;
    for (size_t kind = 0; kind < KINDS; kind++)
        if (hunt->changes[kind].spent_us / change_kinds[kind].weight <
            hunt->changes[next].spent_us /
                (next == HONEST ? honest_weight : change_kinds[next].weight))
            next = kind;
    hunt->changes[next].spent_us += USUAL_EPISODE_US;
    return next;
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

/* A change that the server died right after is set aside. One that a later crash cut short gets a
 * second try. */
static void note_crash(struct hunt *hunt, const struct draw *draw, const struct episode *episode)
{
    size_t count = episode->history.step_count;
    const struct repro_step *played = episode->replay.played;
    if (count && played[count - 1].control)
        map_put(&hunt->tried, draw->crash_key ? ~draw->crash_key : draw->key, SET_ASIDE);
    else
        map_put(&hunt->tried, draw->key,
                map_count(&hunt->tried, draw->key + 1) > 1 ? SET_ASIDE : 0);
}

/* What is found in the last seconds could not be proved, so they are left to the proofs under way.
 */
static bool is_late(const struct hunt *hunt)
{
    int64_t left_us = hunt->end_us - clock_steady_us();
    return left_us < LONGEST_PROOF_US &&
           left_us * 100 < (hunt->end_us - hunt->began_us) * PROOF_PERCENT;
}

static void experiment_once(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    struct draw draw = {0};
    struct episode episode = {0};
    if (baseline_extend_until_enough(lab))
        return;
    pthread_mutex_lock(&hunt->lock);
    bool measures_grace = !hunt->has_begun_grace;
    hunt->has_begun_grace = true;
    hunt->learned_us = measures_grace ? clock_steady_us() : hunt->learned_us;
    size_t kind = next_kind(hunt);
    bool is_drawn = kind != HONEST && draw_least_tried(lab, kind, &draw);
    /* A long one is charged in advance, or many labs would start it before the first has ended. */
    int64_t charged_us = USUAL_EPISODE_US + plan_duration_us(&draw.plan);
    hunt->changes[kind].spent_us += plan_duration_us(&draw.plan);
    pthread_mutex_unlock(&hunt->lock);
    if (measures_grace)
        baseline_measure_grace(lab);
    int64_t began_us = clock_steady_us();
    if (kind == HONEST)
        baseline_extend(lab);
    draw.plan.change_kind = kind + 1;
    bool was_played = is_drawn && lab_play(lab, &draw.plan, false, &episode);
    pthread_mutex_lock(&hunt->lock);
    if (kind == HONEST || is_drawn)
        hunt->changes[kind].spent_us +=
            (clock_steady_us() - began_us) * (1 + REPEATS_COST * hunt->changes[kind].rounds) -
            charged_us;

    if (was_played && episode_broke_server(&episode))
        note_crash(hunt, &draw, &episode);
    pthread_mutex_unlock(&hunt->lock);
    if (was_played)
        prove_what_was_found(lab, &draw.plan, &episode);
    pthread_mutex_lock(&hunt->lock);
    /* A way may depend on dice or timers, so a change that it did not lead to gets more tries. */
    if (was_played && !episode_broke_server(&episode) && !reached_its_change(&draw, &episode) &&
        hunt->tried.count < MOST_KEYS && map_count(&hunt->tried, draw.key + 2) <= MORE_TRIES)
        map_put(&hunt->tried, draw.key, 0);
    pthread_mutex_unlock(&hunt->lock);
    episode_free(&episode);
    repro_free(&draw.plan.repro);
}

/* A proof is many short plays in turn, so half of the labs stay free for it. */
static bool work_or_wait(struct lab *lab)
{
    struct hunt *hunt = lab->hunt;
    if (is_late(hunt) && !hunt->busy_labs)
        return false;
    if (is_late(hunt) || (hunt->proofs_under_way && 2 * hunt->busy_labs >= hunt->lab_count)) {
        lab_rest(lab);
        return true;
    }
    hunt->busy_labs++;
    experiment_once(lab);
    hunt->busy_labs--;
    return true;
}

void search_run(struct hunt *hunt, void (*watch)(struct hunt *hunt))
{
    labs_run(hunt, work_or_wait, watch);
}
