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

static int64_t now_us(const struct worker_job *shift)
{
    return clock_steady_us() - shift->executor->control.began_us;
}

static void on_finding(void *user, const struct finding *finding, bool is_kept)
{
    struct worker_job *shift = user;
    pthread_mutex_lock(&shift->lock);
    updates_add_finding(&shift->pending, finding, is_kept);
    pthread_mutex_unlock(&shift->lock);
}

static void on_events(struct recorder *recorder, uint32_t thread, const struct buffer *events)
{
    struct worker_job *shift = (struct worker_job *)recorder;
    pthread_mutex_lock(&shift->lock);
    wire_number(&shift->pending, UPDATE_EVENTS);
    wire_number(&shift->pending, thread);
    wire_bytes(&shift->pending, events->data, events->size);
    pthread_mutex_unlock(&shift->lock);
}

static void send_and_free(const struct worker_job *shift, struct buffer *message)
{
    if (message->size)
        peer_send(shift->coordinator, message);
    buffer_free(message);
}

static void say(const struct worker_job *shift, enum updates_kind kind, const char *why)
{
    struct buffer message = {0};
    wire_number(&message, kind);
    if (why)
        wire_text(&message, why);
    send_and_free(shift, &message);
}

/* The secrets are gathered last and sent first, so that none can come after a text that holds it.
 */
static void report(struct worker_job *shift, bool with_tally)
{
    struct session *session = shift->job->workspace.session;
    struct control *control = &shift->executor->control;
    struct buffer secrets = {0};
    pthread_mutex_lock(&shift->reporting);
    shift->executor->calls->poll(shift->executor);
    struct pulse pulse = {shift->pulsed_us = now_us(shift), control->awake_us, control->playing,
                          control->ended, session->signals_dropped};
    pthread_mutex_lock(&shift->lock);
    struct buffer message = shift->pending;
    shift->pending = (struct buffer){0};
    pthread_mutex_unlock(&shift->lock);
    struct step_list steps = step_log_take(&session->steps);
    for (size_t i = 0; i < steps.count; i++)
        updates_add_step(&message, &steps.all[i]);
    step_list_free(&steps);
    signal_queue_drain(&session->emitted, updates_add_signal, &message);
    updates_add_pulse(&message, &pulse);
    if (with_tally) {
        memset(&shift->seen, 0, sizeof shift->seen);
        shift->executor->calls->observe(shift->executor, &shift->seen);
        updates_add_tally(&message, &shift->seen, &shift->told);
    }
    secrets_since(session->setup.secrets, &shift->secrets_told, updates_add_secret, &secrets);
    send_and_free(shift, &secrets);
    send_and_free(shift, &message);
    pthread_mutex_unlock(&shift->reporting);
}

static void send_samples(struct worker_job *shift)
{
    const struct executor *executor = shift->executor;
    struct buffer message = {0};
    size_t size = 0;
    report(shift, false);
    for (size_t i = 0; i < executor->batch_count; i++)
        size += executor->samples[i].size;
    wire_number(&message, UPDATE_SAMPLES);
    wire_number(&message, executor->control.sample_wanted);
    wire_number(&message, (uint64_t)shift->sampled_us);
    wire_number(&message, size + 1);
    for (size_t i = 0; i < executor->batch_count; i++)
        buffer_add(&message, executor->samples[i].data, executor->samples[i].size);
    buffer_add_char(&message, '\0');
    send_and_free(shift, &message);
    shift->owes_samples = false;
}

/* `why` goes with `kind`, which is UPDATE_DONE for an ordinary end. */
static void end(struct worker_job *shift, enum updates_kind kind, const char *why)
{
    if (shift->stage == IS_DONE)
        return;
    if (shift->executor && shift->stage == PLAYS) {
        struct coverage coverage = {0};
        struct buffer message = {0};
        shift->executor->calls->finish(shift->executor);
        report(shift, true);
        shift->executor->calls->add_coverage(shift->executor, &coverage);
        updates_add_coverage(&message, &coverage);
        send_and_free(shift, &message);
        coverage_free(&coverage);
    }
    struct workspace *workspace = &shift->job->workspace;
    if (why && workspace->secrets)
        why = finding_clean_text(&workspace->settings.arena, workspace->secrets, why,
                                 sizeof(struct error));
    notice("the run is over%s%s", why ? ": " : "", why ? why : "");
    say(shift, kind, why);
    shift->stage = IS_DONE;
}

static void rescue(void *user, const char *cause)
{
    struct worker_job *shift = user;
    if (shift->stage == PLAYS)
        report(shift, false);
    say(shift, UPDATE_FAILED, cause);
    clock_sleep_us(LAST_WORDS_US);
}

static void prepare(struct worker_job *shift, struct wire *wire)
{
    struct job *job = shift->job;
    struct error error;
    if (!job_read(job, wire, &error) || !endpoint_resolve(&job->endpoint, &error) ||
        !(shift->executor = threads_new(&job->setup, &error))) {
        end(shift, UPDATE_FAILED, error.text);
        return;
    }
    guard_set_timeout(job->workspace.run.plugin_timeout_us);
    findings_forward(job->workspace.findings, on_finding, shift);
    job->workspace.session->recorder = job->records ? &shift->recorder : NULL;
    say(shift, UPDATE_READY, NULL);
    shift->stage = AWAITS_START;
}

static void start(struct worker_job *shift, struct wire *wire)
{
    struct job *job = shift->job;
    struct error error;
    job->workspace.session->epoch_ms = wire_take_time(wire);
    shift->executor->control.began_us =
        (int64_t)wire_take_below(wire, (uint64_t)(clock_steady_us() + EARLIEST_START_US));
    if (wire->is_broken)
        return;
    while (now_us(shift) < 0)
        clock_sleep_us(US_PER_MS);
    shift->stage = PLAYS;
    if (shift->executor->calls->start(shift->executor, &error))
        notice("playing %s at %s on %u thread%s", job->workspace.session->run.game,
               job->endpoint.url.authority, job->share.count, plural(job->share.count));
    else
        end(shift, UPDATE_FAILED, error.text);
}

static void obey(struct worker_job *shift, struct wire *wire)
{
    uint64_t order = wire_take_number(wire);
    if (order == ORDER_LEAVE) {
        end(shift, UPDATE_DONE, NULL);
    } else if (order == ORDER_JOB && shift->stage == AWAITS_JOB) {
        prepare(shift, wire);
    } else if (order == ORDER_START && shift->stage == AWAITS_START) {
        start(shift, wire);
    } else if (order == ORDER_SAMPLE && shift->stage == PLAYS && !shift->owes_samples) {
        shift->executor->control.sample_wanted = (uint32_t)wire_take_number(wire);
        shift->sampled_us = now_us(shift);
        shift->owes_samples = true;
    } else if (order == ORDER_SERVER && shift->stage == PLAYS) {
        uint32_t deaths = (uint32_t)wire_take_number(wire);
        shift->executor->control.server_is_down = wire_take_number(wire);
        shift->executor->control.server_deaths = deaths;
    } else {
        wire->is_broken = true;
    }
    if (wire->is_broken)
        end(shift, UPDATE_FAILED, "an order made no sense");
}

/* The tally goes midway between the threads' showings, so that the coordinator's laps are even. */
static void play_on(struct worker_job *shift)
{
    int64_t now = now_us(shift), half_us = PUBLISH_US / 2;
    const char *failure = session_failure(shift->job->workspace.session);
    bool tally_is_due = (now + half_us) / PUBLISH_US != (shift->pulsed_us + half_us) / PUBLISH_US;
    if (failure)
        end(shift, UPDATE_FAILED, failure);
    else if (now / PULSE_US != shift->pulsed_us / PULSE_US)
        report(shift, tally_is_due);
    else if (shift->owes_samples && shift->executor->calls->has_sampled(shift->executor))
        send_samples(shift);
}

void worker_job_work(struct peer *coordinator, struct job *job)
{
    struct worker_job *shift = must_alloc(sizeof *shift);
    struct buffer orders = {0};
    struct peer_state state = {0};
    *shift = (struct worker_job){.recorder.take = on_events,
                                 .coordinator = coordinator,
                                 .job = job,
                                 .reporting = PTHREAD_MUTEX_INITIALIZER,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    guard_set_rescue(rescue, shift);
    do {
        for (struct wire all = {buffer_text(&orders), buffer_text(&orders) + orders.size, false};
             wire_has_more(&all);) {
            size_t size = 0;
            const char *order = wire_take_bytes(&all, &size);
            obey(shift, &(struct wire){order, order + size, false});
        }
        if (shift->stage == PLAYS)
            play_on(shift);
        if (interrupt_requested() || state.backlog > BACKLOG_BYTES)
            end(shift, UPDATE_QUITS,
                interrupt_requested() ? "it was stopped"
                                      : "its news piled up faster than the broker took it");
        clock_sleep_us(POLL_US);
        state = peer_take(coordinator, &orders);
    } while (!state.has_left && !state.is_silent && (shift->stage != IS_DONE || state.backlog));
    end(shift, UPDATE_QUITS,
        state.has_left ? "the coordinator has left" : "the coordinator has fallen silent");
    guard_set_rescue(NULL, NULL);
    if (shift->executor)
        shift->executor->calls->free(shift->executor);
    buffer_free(&orders);
    buffer_free(&shift->pending);
    free(shift);
}
