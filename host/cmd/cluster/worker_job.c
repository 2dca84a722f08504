#include "cmd/cluster/worker_job.h"

#include "app/interrupt.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cmd/cluster/updates.h"
#include "plugin/guard.h"
#include "run/executor.h"

#include <stdlib.h>

enum {
    POLL_US = 5 * US_PER_MS,
    PULSE_US = 50 * US_PER_MS,
    LAST_WORDS_US = US_PER_SECOND,
    EARLIEST_START_US = 10 * US_PER_SECOND,
    BACKLOG_BYTES = 512 << 20,
};

struct worker_job {
    struct recorder recorder;
    struct peer *coordinator;
    struct job *job;
    struct executor *executor;
    _Atomic enum { AWAITS_JOB, AWAITS_START, PLAYS, IS_DONE } stage;
    bool owes_samples;
    int64_t pulsed_us, sampled_us;
    size_t secrets_told;
    struct observed seen, told;

    pthread_mutex_t reporting; /* a rescue reports too */
    pthread_mutex_t lock;
    struct buffer pending; /* from the agents' threads */
};

static int64_t now_us(const struct worker_job *work)
{
    return clock_steady_us() - work->executor->control.began_us;
}

static void on_finding(void *user, const struct finding *finding, bool is_kept)
{
    struct worker_job *work = user;
    pthread_mutex_lock(&work->lock);
    updates_add_finding(&work->pending, finding, is_kept);
    pthread_mutex_unlock(&work->lock);
}

static void on_events(struct recorder *recorder, uint32_t thread, const struct buffer *events)
{
    struct worker_job *work = (struct worker_job *)recorder;
    pthread_mutex_lock(&work->lock);
    wire_number(&work->pending, UPDATE_EVENTS);
    wire_number(&work->pending, thread);
    wire_bytes(&work->pending, events->data, events->size);
    pthread_mutex_unlock(&work->lock);
}

static void send_and_free(const struct worker_job *work, struct buffer *message)
{
    if (message->size)
        peer_send(work->coordinator, message);
    buffer_free(message);
}

static void say(const struct worker_job *work, enum updates_kind kind, const char *why)
{
    struct buffer message = {0};
    wire_number(&message, kind);
    if (why)
        wire_text(&message, why);
    send_and_free(work, &message);
}

/* The secrets are gathered last and sent first, so that none can come after a text that holds it.
 */
static void report(struct worker_job *work, bool with_tally)
{
    struct session *session = work->job->workspace.session;
    struct control *control = &work->executor->control;
    struct buffer secrets = {0};
    pthread_mutex_lock(&work->reporting);
    work->executor->calls->poll(work->executor);
    struct pulse pulse = {work->pulsed_us = now_us(work), control->awake_us, control->playing,
                          control->ended, session->signals_dropped};
    pthread_mutex_lock(&work->lock);
    struct buffer message = work->pending;
    work->pending = (struct buffer){0};
    pthread_mutex_unlock(&work->lock);
    struct step_list steps = step_log_take(&session->steps);
    for (size_t i = 0; i < steps.count; i++)
        updates_add_step(&message, &steps.all[i]);
    step_list_free(&steps);
    signal_queue_drain(&session->emitted, updates_add_signal, &message);
    updates_add_pulse(&message, &pulse);
    if (with_tally) {
        memset(&work->seen, 0, sizeof work->seen);
        work->executor->calls->observe(work->executor, &work->seen);
        updates_add_tally(&message, &work->seen, &work->told);
    }
    secrets_since(session->setup.secrets, &work->secrets_told, updates_add_secret, &secrets);
    send_and_free(work, &secrets);
    send_and_free(work, &message);
    pthread_mutex_unlock(&work->reporting);
}

static void send_samples(struct worker_job *work)
{
    const struct executor *executor = work->executor;
    struct buffer message = {0};
    size_t size = 0;
    report(work, false);
    for (size_t i = 0; i < executor->batch_count; i++)
        size += executor->samples[i].size;
    wire_number(&message, UPDATE_SAMPLES);
    wire_number(&message, executor->control.sample_wanted);
    wire_number(&message, (uint64_t)work->sampled_us);
    wire_number(&message, size + 1);
    for (size_t i = 0; i < executor->batch_count; i++)
        buffer_add(&message, executor->samples[i].data, executor->samples[i].size);
    buffer_add_char(&message, '\0');
    send_and_free(work, &message);
    work->owes_samples = false;
}

/* `why` goes with `kind`, which is UPDATE_DONE for an ordinary end. */
static void end(struct worker_job *work, enum updates_kind kind, const char *why)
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
        send_and_free(work, &message);
        coverage_free(&coverage);
    }
    struct workspace *workspace = &work->job->workspace;
    if (why && workspace->secrets)
        why = finding_clean_text(&workspace->settings.arena, workspace->secrets, why,
                                 sizeof(struct error));
    notice("the run is over%s%s", why ? ": " : "", why ? why : "");
    say(work, kind, why);
    work->stage = IS_DONE;
}

static void rescue(void *user, const char *cause)
{
    struct worker_job *work = user;
    if (work->stage == PLAYS)
        report(work, false);
    say(work, UPDATE_FAILED, cause);
    clock_sleep_us(LAST_WORDS_US);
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
    say(work, UPDATE_READY, NULL);
    work->stage = AWAITS_START;
}

static void start(struct worker_job *work, struct wire *wire)
{
    struct job *job = work->job;
    struct error error;
    job->workspace.session->epoch_ms = wire_take_time(wire);
    work->executor->control.began_us =
        (int64_t)wire_take_below(wire, (uint64_t)(clock_steady_us() + EARLIEST_START_US));
    if (wire->is_broken)
        return;
    while (now_us(work) < 0)
        clock_sleep_us(US_PER_MS);
    work->stage = PLAYS;
    if (work->executor->calls->start(work->executor, &error))
        notice("playing %s at %s on %u thread%s", job->workspace.session->run.game,
               job->endpoint.url.authority, job->share.count, plural(job->share.count));
    else
        end(work, UPDATE_FAILED, error.text);
}

static void obey(struct worker_job *work, struct wire *wire)
{
    uint64_t order = wire_take_number(wire);
    if (order == ORDER_LEAVE) {
        end(work, UPDATE_DONE, NULL);
    } else if (order == ORDER_JOB && work->stage == AWAITS_JOB) {
        prepare(work, wire);
    } else if (order == ORDER_START && work->stage == AWAITS_START) {
        start(work, wire);
    } else if (order == ORDER_SAMPLE && work->stage == PLAYS && !work->owes_samples) {
        work->executor->control.sample_wanted = (uint32_t)wire_take_number(wire);
        work->sampled_us = now_us(work);
        work->owes_samples = true;
    } else if (order == ORDER_SERVER && work->stage == PLAYS) {
        uint32_t deaths = (uint32_t)wire_take_number(wire);
        work->executor->control.server_is_down = wire_take_number(wire);
        work->executor->control.server_deaths = deaths;
    } else {
        wire->is_broken = true;
    }
    if (wire->is_broken)
        end(work, UPDATE_FAILED, "an order made no sense");
}

/* The tally goes midway between the threads' showings, so that the coordinator's laps are even. */
static void play_on(struct worker_job *work)
{
    int64_t now = now_us(work), half_us = PUBLISH_US / 2;
    const char *failure = session_failure(work->job->workspace.session);
    bool tally_is_due = (now + half_us) / PUBLISH_US != (work->pulsed_us + half_us) / PUBLISH_US;
    if (failure)
        end(work, UPDATE_FAILED, failure);
    else if (now / PULSE_US != work->pulsed_us / PULSE_US)
        report(work, tally_is_due);
    else if (work->owes_samples && work->executor->calls->has_sampled(work->executor))
        send_samples(work);
}

void worker_job_work(struct peer *coordinator, struct job *job)
{
    struct worker_job *work = must_alloc(sizeof *work);
    struct buffer orders = {0};
    struct peer_state state = {0};
    *work = (struct worker_job){.recorder.take = on_events,
                                .coordinator = coordinator,
                                .job = job,
                                .reporting = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    guard_set_rescue(rescue, work);
    do {
        for (struct wire all = {buffer_text(&orders), buffer_text(&orders) + orders.size, false};
             wire_has_more(&all);) {
            size_t size = 0;
            const char *order = wire_take_bytes(&all, &size);
            obey(work, &(struct wire){order, order + size, false});
        }
        if (work->stage == PLAYS)
            play_on(work);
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
    free(work);
}
