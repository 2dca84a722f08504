/* A worker's part in one run. */
#include "app/interrupt.h"
#include "base/clock.h"
#include "base/text.h"
#include "cmd/cluster/cluster.h"
#include "cmd/cluster/updates.h"
#include "plugin/guard.h"

enum {
    POLL_US = 5 * US_PER_MS,
    REPORT_US = 50 * US_PER_MS,
    FINAL_SEND_US = US_PER_SECOND,
    LATEST_START_US = 10 * US_PER_SECOND,
    BACKLOG_BYTES = 512 << 20,
};

struct worker_job {
    struct recorder recorder;
    struct peer *coordinator;
    struct job *job;
    struct executor *executor;
    _Atomic enum { AWAITS_JOB, AWAITS_START, PLAYS, IS_DONE } stage;
    bool owes_samples;
    int64_t sampled_us;
    size_t secrets_sent;
    struct worker_status status, sent;

    pthread_mutex_t reporting; /* rescue() reports from another thread */
    pthread_mutex_t lock;      /* guards `pending` */
    struct buffer pending;     /* findings and events from the agents' threads */
};

static int64_t now_us(const struct worker_job *work)
{
    return clock_steady_us() - work->executor->control.began_us;
}

static void on_finding(void *user, const struct finding *finding, bool is_kept)
{
    struct worker_job *work = user;
    pthread_mutex_lock(&work->lock);
    updates_add_finding(&work->pending, *finding, is_kept);
    pthread_mutex_unlock(&work->lock);
}

static void on_events(struct recorder *recorder, uint32_t thread, const struct buffer *events)
{
    struct worker_job *work = (struct worker_job *)recorder;
    pthread_mutex_lock(&work->lock);
    updates_add(&work->pending, UPDATE_EVENTS, thread, events->data, events->size);
    pthread_mutex_unlock(&work->lock);
}

static void send_update(const struct worker_job *work, enum update_kind kind, uint32_t number,
                        const char *data, size_t size)
{
    struct buffer message = {0};
    updates_add(&message, kind, number, data, size);
    peer_send(work->coordinator, &message);
}

static void send_secret(void *work, const char *text, size_t size)
{
    send_update(work, UPDATE_SECRET, 0, text, size);
}

/* Secrets are gathered last and sent first, so that none arrives after a text that holds it. */
static void report(struct worker_job *work, bool with_tally)
{
    struct session *session = work->job->workspace.session;
    struct control *control = &work->executor->control;
    pthread_mutex_lock(&work->reporting);
    work->executor->calls->poll(work->executor);
    work->status.progress =
        (struct progress){now_us(work),     control->awake_us > 0 ? control->awake_us : 0,
                          work->sampled_us, control->playing,
                          control->ended,   session->signals_dropped};
    pthread_mutex_lock(&work->lock);
    struct buffer message = work->pending;
    work->pending = (struct buffer){0};
    pthread_mutex_unlock(&work->lock);
    struct buffer steps = step_log_take(&session->steps),
                  signals = signal_queue_take(&session->emitted);
    updates_add(&message, UPDATE_STEPS, 0, steps.data, steps.size);
    updates_add(&message, UPDATE_SIGNALS, 0, signals.data, signals.size);
    buffer_free(&steps);
    buffer_free(&signals);
    if (with_tally) {
        memset(&work->status.observed, 0, sizeof work->status.observed);
        work->executor->calls->observe(work->executor, &work->status.observed);
    }
    updates_add_status(&message, &work->status, &work->sent);
    secrets_since(session->setup.secrets, &work->secrets_sent, send_secret, work);
    peer_send(work->coordinator, &message);
    pthread_mutex_unlock(&work->reporting);
}

static void send_samples(struct worker_job *work)
{
    const struct executor *executor = work->executor;
    struct buffer batch = {0};
    report(work, false);
    for (size_t i = 0; i < executor->batch_count; i++)
        buffer_add(&batch, executor->samples[i].data, executor->samples[i].size);
    send_update(work, UPDATE_SAMPLES, executor->control.sample_wanted, batch.data, batch.size);
    buffer_free(&batch);
    work->owes_samples = false;
}

/* Ends the run: `kind` is UPDATE_DONE, or else UPDATE_FAILED or UPDATE_QUITS with a reason. */
static void end(struct worker_job *work, enum update_kind kind, const char *why)
{
    if (work->stage == IS_DONE)
        return;
    if (work->executor && work->stage == PLAYS) {
        struct coverage coverage = {0};
        struct buffer message = {0};
        work->executor->calls->finish(work->executor);
        report(work, true);
        work->executor->calls->add_coverage(work->executor, &coverage);
        updates_add_coverage(&message, &coverage);
        peer_send(work->coordinator, &message);
        coverage_free(&coverage);
    }
    struct workspace *workspace = &work->job->workspace;
    if (why && workspace->secrets)
        why = finding_clean_text(&workspace->settings.arena, workspace->secrets, why,
                                 sizeof(struct error));
    notice("the run is over%s%s", why ? ": " : "", why ? why : "");
    send_update(work, kind, 0, why, strlen(or_empty(why)));
    work->stage = IS_DONE;
}

static void rescue(void *user, const char *cause)
{
    struct worker_job *work = user;
    if (work->stage == PLAYS)
        report(work, false);
    send_update(work, UPDATE_FAILED, 0, cause, strlen(cause));
    clock_sleep_us(FINAL_SEND_US);
}

static void prepare(struct worker_job *work, struct wire *wire)
{
    struct job *job = work->job;
    struct error error;
    if (!job_read(job, wire, &error) || !endpoint_resolve(&job->endpoint, &error) ||
        !(work->executor = threads_new(&job->setup, &error))) {
        end(work, UPDATE_FAILED, error.text);
        return;
    }
    guard_set_timeout(job->workspace.run.plugin_timeout_us);
    findings_forward(job->workspace.findings, on_finding, work);
    job->workspace.session->recorder = job->records ? &work->recorder : NULL;
    send_update(work, UPDATE_READY, 0, NULL, 0);
    work->stage = AWAITS_START;
}

static void start(struct worker_job *work, int64_t epoch_ms, int64_t began_us)
{
    struct job *job = work->job;
    struct error error;
    job->workspace.session->epoch_ms = epoch_ms;
    work->executor->control.began_us = began_us;
    while (now_us(work) < 0)
        clock_sleep_us(US_PER_MS);
    work->stage = PLAYS;
    if (work->executor->calls->start(work->executor, &error))
        notice("playing %s at %s on %u thread%s", job->workspace.session->run.game,
               job->endpoint.url.authority, job->share.count, plural(job->share.count));
    else
        end(work, UPDATE_FAILED, error.text);
}

/* False if the order is malformed, or out of place at this stage. */
static bool follow_order(struct worker_job *work, struct wire *wire)
{
    uint64_t order = wire_take_number(wire, ORDER_LEAVE);
    if (!wire->is_broken && order == ORDER_JOB && work->stage == AWAITS_JOB) {
        prepare(work, wire);
        return true;
    }
    int64_t first = (int64_t)wire_take_number(wire, WIRE_LARGEST);
    int64_t second = (int64_t)wire_take_number(wire, WIRE_LARGEST);
    if (wire->is_broken)
        return false;
    if (order == ORDER_LEAVE) {
        end(work, UPDATE_DONE, NULL);
    } else if (order == ORDER_START && work->stage == AWAITS_START &&
               second < clock_steady_us() + LATEST_START_US) {
        start(work, first, second);
    } else if (order == ORDER_SAMPLE && work->stage == PLAYS && !work->owes_samples) {
        work->executor->control.sample_wanted = (uint32_t)first;
        work->sampled_us = now_us(work);
        work->owes_samples = true;
    } else if (order == ORDER_SERVER && work->stage == PLAYS) {
        work->executor->control.server_is_down = second;
        work->executor->control.server_deaths = (uint32_t)first;
    } else {
        return false;
    }
    return true;
}

/* The tally is sent midway between the threads' updates of it, so that its intervals are even. */
static void send_what_is_due(struct worker_job *work)
{
    int64_t now = now_us(work), last = work->sent.progress.now_us, half_us = PUBLISH_US / 2;
    const char *failure = session_failure(work->job->workspace.session);
    bool tally_is_due = (now + half_us) / PUBLISH_US != (last + half_us) / PUBLISH_US;
    if (failure)
        end(work, UPDATE_FAILED, failure);
    else if (now / REPORT_US != last / REPORT_US)
        report(work, tally_is_due);
    else if (work->owes_samples && work->executor->calls->has_sampled(work->executor))
        send_samples(work);
}

void worker_job_work(struct peer *coordinator, struct job *job)
{
    struct worker_job *work = &(struct worker_job){.recorder.take = on_events,
                                                   .coordinator = coordinator,
                                                   .job = job,
                                                   .reporting = PTHREAD_MUTEX_INITIALIZER,
                                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    struct buffer orders = {0};
    struct peer_state state = {0};
    guard_set_rescue(rescue, work);
    do {
        for (struct wire wire = wire_of(orders.data, orders.size);
             work->stage != IS_DONE && wire_has_more(&wire);)
            if (!follow_order(work, &wire))
                end(work, UPDATE_FAILED, "an order made no sense");
        if (work->stage == PLAYS)
            send_what_is_due(work);
        if (interrupt_requested() || state.backlog > BACKLOG_BYTES)
            end(work, UPDATE_QUITS,
                interrupt_requested() ? "it was stopped"
                                      : "its news piled up faster than the broker took it");
        clock_sleep_us(POLL_US);
        state = peer_take(coordinator, &orders);
    } while (!state.has_left && !state.is_silent && (work->stage != IS_DONE || state.backlog));
    end(work, UPDATE_QUITS,
        state.has_left ? "the coordinator has left" : "the coordinator has fallen silent");
    guard_set_rescue(NULL, NULL);
    if (work->executor)
        work->executor->calls->free(work->executor);
    buffer_free(&orders);
    buffer_free(&work->pending);
}
