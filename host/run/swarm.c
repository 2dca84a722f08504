#include "run/swarm.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/event.h"
#include "engine/signals.h"
#include "net/url.h"
#include "plugin/meter.h"
#include "run/executor.h"
#include "target/machine.h"

#include <stdlib.h>

enum {
    POLL_US = 20 * US_PER_MS,
    SAMPLE_POLL_US = 2 * US_PER_MS,
    QUICK_EXIT_US = 300 * US_PER_MS,
    SLOW_EXIT_US = 2 * US_PER_SECOND,    /* once it has printed an error */
    TIMEOUT_MARGIN_US = 100 * US_PER_MS, /* lets the first agent's own deadline name the cause */
};

struct swarm {
    struct executor *executor;
    struct control *control;
    struct machine_load load;
    pthread_mutex_t lock; /* guards the rest */
    struct presence_time presence;
    struct tally_counts serial_counts;
    int64_t elapsed_us;
    enum early_end early_end;
    struct error lookup_failure;
    struct server_record server_record;
};

static int64_t now_us(const struct swarm *swarm)
{
    return clock_steady_us() - swarm->control->began_us;
}

struct swarm *swarm_new(const struct swarm_setup *setup, struct error *error)
{
    struct executor *executor = setup->executor ? setup->executor : threads_new(setup, error);
    if (!executor)
        return NULL;
    struct swarm *swarm = must_zalloc(1, sizeof *swarm);
    swarm->executor = executor;
    swarm->control = &executor->control;
    if (setup->executor)
        executor->control.setup = *setup;
    pthread_mutex_init(&swarm->lock, NULL);
    return swarm;
}

void swarm_free(struct swarm *swarm)
{
    if (!swarm)
        return;

    swarm->executor->calls->free(swarm->executor);
    pthread_mutex_destroy(&swarm->lock);
    free(swarm);
}

static void publish(struct swarm *swarm, int64_t elapsed_us, enum early_end early_end)
{
    event_flush(swarm->control->setup.session->serial);
    thread_read_meter(swarm->control->setup.session->serial);
    pthread_mutex_lock(&swarm->lock);
    swarm->serial_counts = swarm->control->setup.session->serial->tally.count;
    uint32_t playing = swarm->control->playing;
    if (playing && elapsed_us > swarm->elapsed_us) {
        swarm->presence.anybody_us += elapsed_us - swarm->elapsed_us;
        swarm->presence.in_all_us += playing * (elapsed_us - swarm->elapsed_us);
    }
    swarm->elapsed_us = elapsed_us;
    swarm->early_end = early_end;
    if (swarm->control->setup.server)
        swarm->server_record = *server_record(swarm->control->setup.server);
    pthread_mutex_unlock(&swarm->lock);
}

static enum server_state watch_server(struct swarm *swarm, bool may_restart)
{
    if (!swarm->control->setup.server)
        return SERVER_UP;
    enum server_state state =
        server_poll(swarm->control->setup.server, swarm->control->setup.session, now_us(swarm),
                    swarm->control->playing, may_restart);
    swarm->control->server_is_down = state != SERVER_UP;
    swarm->control->server_deaths = server_record(swarm->control->setup.server)->deaths;
    return state;
}

/* A worker may be seconds late with its samples, and meanwhile the run must still be seen to. */
static void await_samples(struct swarm *swarm)
{
    const struct swarm_setup *setup = &swarm->control->setup;
    struct executor *executor = swarm->executor;
    int64_t attended_us = now_us(swarm);
    swarm->control->sample_wanted++;
    for (executor->calls->poll(executor); !executor->calls->has_sampled(executor);
         executor->calls->poll(executor)) {
        clock_sleep_us(SAMPLE_POLL_US);
        if (!setup->executor || now_us(swarm) - attended_us < POLL_US)
            continue;
        watch_server(swarm, false);
        publish(swarm, attended_us = now_us(swarm), END_ON_TIME);
        setup->should_stop(setup->user);
    }
}

static void check_across_agents(struct swarm *swarm)
{
    struct session *session = swarm->control->setup.session;
    await_samples(swarm);
    if (!swarm->executor->batch_count)
        return;
    session->serial->now_us =
        swarm->executor->sampled_us ? swarm->executor->sampled_us : now_us(swarm);
    event_record(session->serial, (struct event){.kind = EVENT_CHECK});
    event_flush(session->serial);
    session_check(session, session->serial->now_us, swarm->executor->samples,
                  swarm->executor->batch_count);
}

static enum early_end reason_to_end_early(struct swarm *swarm)
{
    const struct swarm_setup *setup = &swarm->control->setup;
    swarm->executor->calls->poll(swarm->executor);
    if (setup->should_stop(setup->user) || session_failure(setup->session))
        return END_STOPPED;
    if (watch_server(swarm, true) == SERVER_GONE ||
        swarm->control->ended == setup->session->setup.agent_count)
        return END_NOBODY_LEFT;
    if (!swarm->control->peak && !swarm->control->server_deaths &&
        swarm->control->awake_us > setup->connect_timeout_us + TIMEOUT_MARGIN_US)
        return END_NOBODY_LEFT;
    return END_ON_TIME;
}

/* Our load matters to a server only if it runs here. */
static void watch_machine(struct swarm *swarm, int64_t now)
{
    const struct swarm_setup *setup = &swarm->control->setup;
    if (!setup->server && !host_is_same(setup->endpoint->url.host, "localhost"))
        return;
    int64_t overloaded_us = machine_sample_load(&swarm->load, now, setup->own_thread_count);
    if (!overloaded_us)
        return;
    setup->session->serial->now_us = now;
    event_tell_thread(setup->session->serial,
                      (struct event){.kind = EVENT_OVERLOADED, .number = overloaded_us});
}

/* The last goodbyes may crash the server, which then takes a moment to exit. */
static void await_last_effects(struct swarm *swarm)
{
    const struct server *server = swarm->control->setup.server;
    uint64_t errors = swarm->server_record.error_lines;
    for (int64_t began_us = now_us(swarm);
         server && watch_server(swarm, false) == SERVER_UP &&
         now_us(swarm) - began_us <
             (server_record(server)->error_lines > errors ? SLOW_EXIT_US : QUICK_EXIT_US);)
        clock_sleep_us(POLL_US);
}

static enum early_end watch(struct swarm *swarm)
{
    const struct swarm_setup *setup = &swarm->control->setup;
    int64_t interval_us = setup->session->setup.check_interval_us, check_us = interval_us;
    for (;;) {
        enum early_end early_end = reason_to_end_early(swarm);
        int64_t now = now_us(swarm);
        session_take_signals(setup->session, now);
        watch_machine(swarm, now);
        publish(swarm, now, early_end);
        if (early_end != END_ON_TIME || now >= setup->duration_us)
            return early_end;
        /* The last check, at the end, stands in for one that would come just before it. */
        if (now >= check_us && now + interval_us / 3 < setup->duration_us) {
            check_across_agents(swarm);
            check_us = (now - check_us > interval_us / 2 ? now : check_us) + interval_us;
        } else {
            int64_t left_us = (check_us > now ? check_us : setup->duration_us) - now;
            left_us = left_us < setup->duration_us - now ? left_us : setup->duration_us - now;
            clock_sleep_us(left_us < POLL_US ? left_us : POLL_US);
        }
    }
}

bool swarm_run(struct swarm *swarm, struct error *error)
{
    const struct swarm_setup *setup = &swarm->control->setup;
    struct executor *executor = swarm->executor;
    /* Workers look the server up for themselves, and may be the only ones who can. */
    bool is_ready =
        (setup->endpoint->address_count || (setup->executor && !swarm->control->setup.server) ||
         endpoint_resolve(setup->endpoint, &swarm->lookup_failure)) &&
        (!swarm->control->setup.server ||
         server_start(swarm->control->setup.server, setup->should_stop, setup->user));
    session_start(setup->session, clock_epoch_ms() + executor->notice_us / US_PER_MS);
    event_record(setup->session->serial,
                 (struct event){.kind = EVENT_START, .number = setup->session->epoch_ms});
    event_flush(setup->session->serial);
    swarm->control->began_us = clock_steady_us() + (is_ready ? executor->notice_us : 0);
    meter_start(setup->session->serial->guard);
    bool ok = !is_ready || executor->calls->start(executor, error);
    enum early_end early_end = END_NOBODY_LEFT;
    int64_t elapsed_us = 0;
    if (is_ready && ok) {
        early_end = watch(swarm);
        check_across_agents(swarm);
        watch_server(swarm, false);
        elapsed_us = now_us(swarm);
    }
    executor->calls->finish(executor);
    await_last_effects(swarm);
    session_end(setup->session, now_us(swarm));
    publish(swarm, elapsed_us, early_end);
    meter_stop();
    return ok;
}

void swarm_observe(struct swarm *swarm, struct observed *observed)
{
    memset(observed, 0, sizeof *observed);
    pthread_mutex_lock(&swarm->lock);
    observed->tally.count = swarm->serial_counts;
    observed->elapsed_us = swarm->elapsed_us;
    observed->early_end = swarm->early_end;
    observed->presence = swarm->presence;
    observed->notes.first_failure = swarm->lookup_failure;
    observed->server = swarm->server_record;
    pthread_mutex_unlock(&swarm->lock);
    observed->peak = swarm->control->peak;
    observed->heard_until_us = INT64_MAX;
    swarm->executor->calls->observe(swarm->executor, observed);
}

void swarm_add_coverage(const struct swarm *swarm, struct coverage *coverage)
{
    swarm->executor->calls->add_coverage(swarm->executor, coverage);
}
