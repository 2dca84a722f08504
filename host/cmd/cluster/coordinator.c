/* The executor of a run under --workers. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/cluster/cluster.h"
#include "cmd/cluster/updates.h"

#include <stdlib.h>

enum {
    POLL_US = 2 * US_PER_MS,
    LEAST_NOTICE_US = 100 * US_PER_MS,
    MOST_NOTICE_US = 5 * US_PER_SECOND,
    LEAST_SPREAD_US = 500 * US_PER_MS,
    STUCK_US = 30 * US_PER_SECOND
};

struct workers {
    struct executor executor;
    struct exchange *exchange;
    struct session *session;
    size_t count;
    struct remote *remotes; /* these three arrays have one entry for each worker */
    struct worker_record *records;
    struct updates *updates;
    struct buffer messages;
    struct error lost; /* the first worker that was lost, and why */
    uint32_t sample_ordered, deaths_told, checks_made, checks_skipped;
    bool down_told, has_started;
};

/* An order to start gives the time by each worker's own clock. */
static void order_all(const struct workers *workers, enum order kind, int64_t first, int64_t second)
{
    for (size_t i = 0; i < workers->count; i++) {
        const struct worker_record *record = &workers->records[i];
        struct buffer message = {0};
        if (record->is_lost)
            continue;
        wire_number(&message, kind);
        wire_number(&message, (uint64_t)first);
        wire_number(&message,
                    (uint64_t)(second + (kind == ORDER_START ? record->clock_offset_us : 0)));
        peer_send(workers->remotes[i].peer, &message);
    }
}

/* A lost worker's counts stay. Its agents have no more samples, so no detector judges them. */
static void mark_lost(struct workers *workers, size_t i, const char *why)
{
    struct worker_record *record = &workers->records[i];
    struct updates *updates = &workers->updates[i];
    struct tally_counts *count = &updates->status.observed.tally.count;
    struct error text;
    record->is_lost = true;
    peer_dismiss(workers->remotes[i].peer);
    buffer_free(&updates->samples);
    updates->status.progress.playing = 0;
    updates->status.progress.ended = record->agents;
    memset(count->in_phase, 0, sizeof count->in_phase);
    count->in_phase[ST_OUT] = count->dialled;
    if (workers->has_started)
        error_set(&text, "worker %s was lost after %s, with its %u agent%s: %s", record->name,
                  time_text(updates->status.progress.now_us).text, record->agents,
                  plural(record->agents), why);
    else
        error_set(&text, "worker %s: %s", record->name, why);
    secrets_mask(workers->session->setup.secrets, text.text, strlen(text.text));
    if (*updates->failure.text)
        session_fail(workers->session, text.text);
    else if (workers->has_started)
        notice("%s", text.text);
    workers->lost = *workers->lost.text ? workers->lost : text;
}

static void take_updates(struct workers *workers, size_t i)
{
    struct worker_record *record = &workers->records[i];
    struct updates *updates = &workers->updates[i];
    struct peer_state state = peer_take(workers->remotes[i].peer, &workers->messages);
    bool makes_sense = updates_take(updates, workers->session,
                                    wire_of(workers->messages.data, workers->messages.size));
    record->bytes = state.bytes;
    if (!workers->has_started) {
        record->clock_offset_us = state.offset_us;
        record->round_trip_us = state.round_trip_us;
    }
    updates->drift_us = state.offset_us - record->clock_offset_us;
    /* A worker's link has its own thread, so it may stay alive while the worker is stuck. */
    if (workers->messages.size || !updates->heard_us ||
        (updates->is_ready && !workers->has_started))
        updates->heard_us = clock_steady_us();
    bool is_stuck = clock_steady_us() - updates->heard_us > STUCK_US;
    const char *why = !makes_sense                 ? "what it sent made no sense"
                      : *updates->failure.text     ? updates->failure.text
                      : *updates->quit_reason.text ? updates->quit_reason.text
                      : updates->is_done           ? NULL
                      : state.has_left             ? "it gave the run up"
                      : state.is_silent            ? "it fell silent"
                      : is_stuck                   ? "it stopped reporting"
                                                   : NULL;
    if (why)
        mark_lost(workers, i, why);
}

static void poll(struct executor *executor)
{
    struct workers *workers = (struct workers *)executor;
    struct control *control = &executor->control;
    uint32_t playing = 0, ended = 0;
    if (workers->deaths_told != control->server_deaths ||
        workers->down_told != control->server_is_down)
        order_all(workers, ORDER_SERVER, workers->deaths_told = control->server_deaths,
                  workers->down_told = control->server_is_down);
    if (workers->sample_ordered != control->sample_wanted)
        order_all(workers, ORDER_SAMPLE, workers->sample_ordered = control->sample_wanted, 0);
    for (size_t i = 0; i < workers->count; i++) {
        const struct progress *progress = &workers->updates[i].status.progress;
        if (!workers->records[i].is_lost && !workers->updates[i].is_done)
            take_updates(workers, i);
        playing += (uint32_t)progress->playing;
        ended += (uint32_t)progress->ended;
        control->awake_us =
            progress->awake_us > control->awake_us ? progress->awake_us : control->awake_us;
    }
    control->playing = playing;
    control->ended = ended;
    control->peak = playing > control->peak ? playing : control->peak;
}

static bool start(struct executor *executor, struct error *error)
{
    struct workers *workers = (struct workers *)executor;
    (void)error;
    workers->has_started = true;
    for (size_t i = 0; i < workers->count; i++)
        workers->updates[i].heard_us = 0;
    order_all(workers, ORDER_START, workers->session->epoch_ms, executor->control.began_us);
    while (clock_steady_us() < executor->control.began_us)
        clock_sleep_us(POLL_US);
    return true;
}

/* Samples taken far apart are skipped, since they would disagree even on a healthy server. */
static bool has_sampled(struct executor *executor)
{
    struct workers *workers = (struct workers *)executor;
    int64_t first_us = INT64_MAX, last_us = 0;
    for (size_t i = 0; i < workers->count; i++) {
        const struct updates *updates = &workers->updates[i];
        executor->samples[i] = updates->samples;
        if (workers->records[i].is_lost || updates->is_done)
            continue;
        if (updates->sample_number != executor->control.sample_wanted)
            return false;
        int64_t sampled_us = updates->status.progress.sampled_us - updates->drift_us;
        first_us = sampled_us < first_us ? sampled_us : first_us;
        last_us = sampled_us > last_us ? sampled_us : last_us;
    }
    bool are_apart = last_us - first_us > LEAST_SPREAD_US + executor->notice_us;
    workers->checks_skipped += are_apart;
    workers->checks_made += !are_apart;
    executor->sampled_us = last_us;
    executor->batch_count = are_apart ? 0 : workers->count;
    return true;
}

static void await_all(struct workers *workers, bool until_done)
{
    for (size_t i = 0; i < workers->count && (until_done || !*workers->lost.text);) {
        poll(&workers->executor);
        if (workers->records[i].is_lost ||
            (until_done ? workers->updates[i].is_done : workers->updates[i].is_ready))
            i++;
        else
            clock_sleep_us(POLL_US);
    }
}

static void finish(struct executor *executor)
{
    order_all((struct workers *)executor, ORDER_LEAVE, 0, 0);
    await_all((struct workers *)executor, true);
}

static void observe(struct executor *executor, struct observed *observed)
{
    const struct workers *workers = (struct workers *)executor;
    size_t lost = 0;
    for (size_t i = 0; i < workers->count; i++) {
        const struct updates *updates = &workers->updates[i];
        tally_merge(&observed->tally, &updates->status.observed.tally);
        trouble_notes_merge(&observed->notes, &updates->status.observed.notes);
        lost += workers->records[i].is_lost;
        if (!workers->records[i].is_lost &&
            updates->status.progress.now_us < observed->heard_until_us)
            observed->heard_until_us = updates->status.progress.now_us;
    }
    observed->notes.lost = workers->lost;
    if (lost > 1)
        error_prefix(&observed->notes.lost, "%zu of %zu workers were lost, first", lost,
                     workers->count);
    observed->workers = workers->records;
    observed->worker_count = workers->count;
    observed->checks_skipped = workers->checks_skipped;
    if (!lost && workers->checks_skipped > workers->checks_made)
        error_set(&observed->notes.lost, "most cross-agent checks were skipped");
}

static void add_coverage(struct executor *executor, struct coverage *coverage)
{
    const struct workers *workers = (struct workers *)executor;
    for (size_t i = 0; i < workers->count; i++)
        coverage_merge(coverage, &workers->updates[i].status.observed.coverage);
}

static void free_workers(struct executor *executor)
{
    struct workers *workers = (struct workers *)executor;
    exchange_free(workers->exchange);
    for (size_t i = 0; i < workers->count; i++)
        updates_free(&workers->updates[i]);
    buffer_free(&workers->messages);
    free(workers->remotes);
    free(workers->records);
    free(workers->updates);
    free(executor->samples);
    free(workers);
}

static bool send_jobs(struct workers *workers, struct workspace *workspace,
                      const struct endpoint *endpoint, const struct tree_pool *pool,
                      struct error *error)
{
    bool ok = true;
    discovery_deal(workers->remotes, workers->count, workspace);
    for (size_t i = 0; ok && i < workers->count; i++) {
        const struct remote *remote = &workers->remotes[i];
        const struct share *share = &remote->share;
        struct buffer job = {0};
        workers->records[i] =
            (struct worker_record){.name = remote->offer.name, .threads = share->count};
        for (uint32_t k = 0; k < share->count; k++)
            workers->records[i].agents +=
                agents_of_thread(&workspace->session->run, share->threads[k], share->all_threads);
        wire_number(&job, ORDER_JOB);
        if ((ok = job_write(&job, workspace, endpoint, pool, share, error)))
            peer_send(remote->peer, &job);
        buffer_free(&job);
    }
    if (ok)
        await_all(workers, false);
    for (size_t i = 0; i < workers->count; i++) {
        int64_t notice_us = LEAST_NOTICE_US + 2 * workers->records[i].round_trip_us;
        if (notice_us > workers->executor.notice_us)
            workers->executor.notice_us = notice_us < MOST_NOTICE_US ? notice_us : MOST_NOTICE_US;
    }
    return ok && (!*workers->lost.text || fail(error, "%s", workers->lost.text));
}

static bool check_options(const struct workspace *workspace, struct error *error)
{
    const struct run_options *run = &workspace->run;
    ST_EACH (key, "bind\0trace\0trace_agent\0") {
        const struct setting *given = settings_find(&workspace->settings, "run", key);
        if (given)
            return fail(error, "%s: %s", given->origin,
                        *key == 'b' ? "with --workers, give --bind to each worker"
                                    : "an agent on a worker cannot be traced; use --record, and "
                                      "then replay --agent");
    }
    return run->agents / run->group_size >= run->workers ||
           fail(error, "--workers: %lld agents in groups of %lld are too few for %lld workers",
                (long long)run->agents, (long long)run->group_size, (long long)run->workers);
}

struct executor *find_workers(struct workspace *workspace, const struct endpoint *endpoint,
                              const struct tree_pool *pool, struct error *error)
{
    static const struct executor_calls calls = {start,   poll,         has_sampled, finish,
                                                observe, add_coverage, free_workers};
    struct workers *workers = must_zalloc(1, sizeof *workers);
    workers->executor.calls = &calls;
    workers->session = workspace->session;
    workers->count = (size_t)workspace->run.workers;
    workers->remotes = must_zalloc(workers->count, sizeof *workers->remotes);
    workers->records = must_zalloc(workers->count, sizeof *workers->records);
    workers->updates = must_zalloc(workers->count, sizeof *workers->updates);
    workers->executor.samples = must_zalloc(workers->count, sizeof *workers->executor.samples);
    if (check_options(workspace, error) &&
        (workers->exchange = exchange_new(workspace, NULL, error)) &&
        discovery(workers->exchange, workers->remotes, workers->count, error) &&
        send_jobs(workers, workspace, endpoint, pool, error))
        return &workers->executor;
    free_workers(&workers->executor);
    return NULL;
}
