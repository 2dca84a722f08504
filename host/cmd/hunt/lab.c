#include "cmd/hunt/lab.h"

#include "app/interrupt.h"
#include "base/clock.h"
#include "base/memory.h"
#include "cmd/hunt/cpu.h"
#include "cmd/hunt/plan.h"
#include "cmd/hunt/results.h"
#include "net/net.h"
#include "plugin/guard.h"

#include <stdlib.h>

enum {
    QUICK_STOP_US = 300 * US_PER_MS,
    DEATH_WAIT_US = 300 * US_PER_MS,
    RESTART_US = 600 * US_PER_MS,
    DOWN_US = 10 * US_PER_SECOND,
    WATCH_US = 20 * US_PER_MS,
    SHARE_WAIT_US = 10 * US_PER_MS,
    EPISODES_PER_SERVER = 300, /* lest what they leave behind slow it down */
    FEWEST_OPEN_LABS = 8,
    FITTING_US = 200 * US_PER_MS,
    SPARE_PERCENT = 15,
    SATURATED_PERCENT = 3,
    START_TRIES = 2, /* another program may take the port first */
};

bool labs_create(struct hunt *hunt, size_t count, struct error *error)
{
    struct workspace *workspace = hunt->workspace;
    struct swarm_setup model = live_setup(workspace, &hunt->endpoint);
    struct server_setup server = live_server_setup(workspace, &hunt->endpoint);
    model.death_wait_us = DEATH_WAIT_US;
    server.stop_patience_us = QUICK_STOP_US;
    server.picks_port = true;
    hunt->labs = must_zalloc(hunt->lab_count = count, sizeof *hunt->labs);
    hunt->open_labs = count < FEWEST_OPEN_LABS ? count : FEWEST_OPEN_LABS;
    bool ok = net_reserve_descriptors(count * 4 * WIDE_GROUP, count * 2, error);
    for (struct lab *lab = hunt->labs; ok && lab < hunt->labs + count; lab++) {
        lab->hunt = hunt;
        lab->is_spent = true;
        lab->random = random_stream((uint64_t)workspace->run.seed, (uint64_t)(lab - hunt->labs));
        ok =
            (lab->runner = episode_runner_new(&model, error)) &&
            (!workspace->session->run.watches_server || (lab->server = server_new(&server, error)));
    }
    return ok;
}

void labs_close(struct hunt *hunt)
{
    for (struct lab *lab = hunt->labs; lab < hunt->labs + hunt->lab_count; lab++) {
        server_free(lab->server);
        episode_runner_free(lab->runner);
        coverage_free(&lab->totals.coverage);
        repro_free(&lab->ended.plan.repro);
    }
    free(hunt->labs);
}

struct shared_work {
    void (*job)(struct lab *lab, size_t index, void *user);
    void *user;
    size_t count, taken;
    _Atomic size_t done;
    struct shared_work *next;
};

/* Does one job of `only`, or with NULL of the oldest work. Returns false if none is left. */
static bool take_a_job(struct lab *lab, struct shared_work *only)
{
    struct hunt *hunt = lab->hunt;
    pthread_mutex_lock(&hunt->lock);
    struct shared_work *work = only ? only : hunt->shared;
    while (work && work->taken == work->count)
        work = only ? NULL : work->next;
    size_t index = work ? work->taken++ : 0;
    pthread_mutex_unlock(&hunt->lock);
    if (!work)
        return false;
    work->job(lab, index, work->user);
    work->done++;
    return true;
}

void labs_share(struct lab *lab, size_t count,
                void (*job)(struct lab *lab, size_t index, void *user), void *user)
{
    struct hunt *hunt = lab->hunt;
    struct shared_work work = {.job = job, .user = user, .count = count}, **link = &hunt->shared;
    pthread_mutex_lock(&hunt->lock);
    while (*link)
        link = &(*link)->next;
    *link = &work;
    pthread_mutex_unlock(&hunt->lock);
    while (work.done < count)
        if (!take_a_job(lab, &work))
            clock_sleep_us(SHARE_WAIT_US);
    pthread_mutex_lock(&hunt->lock);
    for (link = &hunt->shared; *link != &work;)
        link = &(*link)->next;
    *link = work.next;
    pthread_mutex_unlock(&hunt->lock);
}

struct stage {
    bool (*job)(struct lab *lab);
    _Atomic size_t running;
    atomic_bool is_ending; /* a lab has found no job left */
};

struct lab_thread {
    struct lab *lab;
    struct stage *stage;
};

static void *work(void *user)
{
    const struct lab_thread *own = user;
    struct hunt *hunt = own->lab->hunt;
    while (!hunt_is_over(hunt) && !own->stage->is_ending) {
        if (own->lab >= hunt->labs + hunt->open_labs)
            clock_sleep_us(WATCH_US);
        else if (!take_a_job(own->lab, NULL) && !own->stage->job(own->lab))
            own->stage->is_ending = true;
    }
    guard_release_thread();
    own->stage->running--;
    return NULL;
}

/* Once the CPU is used up, another server only costs its start and slows every proof. */
static void fit_to_cpu(struct hunt *hunt, struct cpu_times *times)
{
    unsigned idle = cpu_idle_percent(times);
    if (idle > SPARE_PERCENT && hunt->open_labs < hunt->lab_count)
        hunt->open_labs++;
    else if (idle < SATURATED_PERCENT && hunt->open_labs > FEWEST_OPEN_LABS)
        hunt->open_labs--;
}

void labs_run(struct hunt *hunt, bool (*job)(struct lab *lab), void (*watch)(struct hunt *hunt))
{
    struct lab_thread *threads = must_zalloc(hunt->lab_count, sizeof *threads);
    struct stage stage = {.job = job};
    struct cpu_times times = {0};
    size_t started = 0;
    for (; started < hunt->lab_count; started++) {
        threads[started] = (struct lab_thread){&hunt->labs[started], &stage};
        stage.running++;
        if (pthread_create(&hunt->labs[started].thread, NULL, work, &threads[started]) != 0) {
            stage.running--;
            hunt_stop(hunt, "cannot start a thread here", true);
            break;
        }
    }
    cpu_idle_percent(&times);
    for (unsigned watches = 1; stage.running; watches++) {
        watch(hunt);
        clock_sleep_us(WATCH_US);
        if (watches % (FITTING_US / WATCH_US) == 0)
            fit_to_cpu(hunt, &times);
    }
    while (started)
        pthread_join(hunt->labs[--started].thread, NULL);
    free(threads);
}

bool hunt_is_over(const struct hunt *hunt)
{
    return hunt->is_stopped || interrupt_requested() || clock_steady_us() > hunt->end_us;
}

void hunt_stop(struct hunt *hunt, const char *why, bool is_our_failure)
{
    pthread_mutex_lock(&hunt->lock);
    if (!hunt->is_stopped) {
        error_set(&hunt->trouble, "%s", why);
        hunt->is_our_failure = is_our_failure;
    }
    hunt->is_stopped = true;
    pthread_mutex_unlock(&hunt->lock);
}

static bool is_over(void *hunt)
{
    return hunt_is_over(hunt);
}

static bool should_stop(const struct episode *episode)
{
    return hunt_is_over(episode->user);
}

static bool prepare_server(struct lab *lab, bool must_be_fresh)
{
    if (!lab->server || (!lab->is_spent && !(must_be_fresh && lab->episodes) &&
                         lab->episodes < EPISODES_PER_SERVER &&
                         server_poll(lab->server, NULL, 0, 0, false) == SERVER_UP))
        return true;
    lab->episodes = 0;
    lab->ended.plan.repro.count = 0;
    lab->is_spent = true;
    int64_t began_us = clock_steady_us();
    for (int tries = 0; lab->is_spent && tries < START_TRIES && !hunt_is_over(lab->hunt); tries++)
        lab->is_spent = !server_start(lab->server, is_over, lab->hunt);
    lab->hunt->server_starts++;
    lab->hunt->used_us[FOR_STARTS] += clock_steady_us() - began_us;
    if (lab->is_spent && !hunt_is_over(lab->hunt))
        hunt_stop(lab->hunt, server_record(lab->server)->failure.text, false);
    return !lab->is_spent;
}

void lab_rest(struct lab *lab)
{
    prepare_server(lab, false);
    clock_sleep_us(SHARE_WAIT_US);
}

static bool lost_a_connection(const struct history *history)
{
    for (size_t i = 0; i < history->event_count; i++)
        if (history->events[i]->kind == ST_EVENT_CLOSED &&
            !(history->events[i]->flags & ST_CLOSE_OURS))
            return true;
    return false;
}

/* Without --server, nothing restarts a server that an episode has killed. */
static void await_live_server(struct lab *lab, const struct plan *suspect,
                              const struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    struct plan join = plan_new(hunt);
    struct episode probe;
    bool is_up = false;
    plan_add_joins(hunt, &join, 0, hunt->known.players);
    lab->is_probing = true;
    for (int64_t until_us = clock_steady_us() + DOWN_US;
         !is_up && !hunt_is_over(hunt) && clock_steady_us() < until_us; episode_free(&probe))
        if (!(is_up = lab_play(lab, &join, false, &probe)))
            clock_sleep_us(DEATH_WAIT_US);
    lab->is_probing = false;
    repro_free(&join.repro);
    if (is_up || hunt_is_over(hunt))
        return;
    struct plan played = plan_of(hunt, episode->replay.played, episode->history.step_count);
    results_add_outage(hunt, played.repro.count ? &played.repro : &suspect->repro);
    repro_free(&played.repro);
    hunt_stop(hunt,
              "the server went down and stayed down. Without --server, it cannot be started again, "
              "so the cause is not proved",
              false);
}

static void note_ending(struct lab *lab, const struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    const struct history *history = &episode->history;
    int64_t end_us = clock_steady_us();
    repro_free(&lab->ended.plan.repro);
    pthread_mutex_lock(&hunt->lock);
    lab->ended = (struct ended_episode){plan_of(hunt, episode->replay.played, history->step_count),
                                        end_us - episode->repro->wait_us, end_us};
    for (uint32_t agent = 0; history->step_count && agent < history->agent_count; agent++)
        if (history->steps[history->step_count - 1]->views[agent]->phase != ST_OUT)
            plan_add(hunt, &lab->ended.plan, (struct repro_step){agent, .leaves = true});
    pthread_mutex_unlock(&hunt->lock);
}

/* An earlier episode may have left a timer that crashes the server in the same way, which would
 * be blamed on this plan. Returns false if a new server is quicker than waiting for that. */
static bool outwait_timers(const struct lab *lab, const struct plan *plan)
{
    int64_t left_us = lab->ended.end_us + plan->crash_within_us - clock_steady_us();
    if (left_us > 0 && left_us <= RESTART_US && lab->episodes && !lab->is_spent)
        clock_sleep_us(left_us);
    return left_us <= RESTART_US;
}

bool lab_play(struct lab *lab, struct plan *plan, bool on_fresh_server, struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    *episode = (struct episode){.repro = &plan->repro,
                                .server = lab->server,
                                .totals = &lab->totals,
                                .should_stop = should_stop,
                                .user = hunt};
    if (!plan->repro.count)
        return false;
    bool must_be_fresh = on_fresh_server || plan->needs_fresh_server;
    if (!must_be_fresh)
        must_be_fresh = !outwait_timers(lab, plan);
    if (!prepare_server(lab, must_be_fresh))
        return false;
    /* A server that is in use may still know the names that a seed gives. */
    plan->repro.seed = (int64_t)random_below(&lab->random, INT32_MAX);
    episode->number = lab->episodes++;
    episode_play(lab->runner, episode);
    hunt->episodes++;
    hunt->used_us[plan->is_honest     ? FOR_HONEST_PLAY
                  : plan->change_kind ? FOR_EXPERIMENTS
                                      : FOR_PROOFS] += episode->now_us;
    if (lab->server && !episode->server_died)
        note_ending(lab, episode);
    lab->is_spent =
        episode_broke_server(episode) || episode->died_afterwards || *episode->trouble.text;

    if (episode->plugin_failed)
        hunt_stop(hunt, episode->trouble.text, true);
    if (!lab->server && !lab->is_probing && hunt->known.first_gap_us &&
        (*episode->trouble.text || lost_a_connection(&episode->history)))
        await_live_server(lab, plan, episode);
    return !*episode->trouble.text && !hunt_is_over(hunt);
}
