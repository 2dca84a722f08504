#include "engine/signals.h"

#include "base/memory.h"
#include "engine/services.h"

bool session_signal(struct session *session, const st_signal *signal)
{
    if (st_introspect_bytes(session->introspect) > session->setup.max_signal_bytes ||
        !st_introspect_record(session->introspect, signal)) {
        session->signals_dropped++;
        return false;
    }
    session->serial->tally.count.signals++;
    TELL(session->serial, NULL, FIRST_DETECTOR_INDEX, on_signal, (&call.ctx, signal));
    return true;
}

void session_call(struct session *session, const st_call *made)
{
    TELL(session->serial, NULL, FIRST_DETECTOR_INDEX, on_call, (&call.ctx, made));
}

/* Several agents that hear one signal would otherwise count it several times. */
static void take_emitted(void *user, const st_signal *signal)
{
    struct session *session = user;
    if (session->run.agent_count == 1 || !st_introspect_has_id(session->introspect, signal->id))
        session_signal(session, signal);
}

void session_take_signals(struct session *session, int64_t now_us)
{
    session->serial->now_us = now_us;
    signal_queue_drain(&session->emitted, take_emitted, session);
}

void session_analyse(struct session *session, int64_t now_us, bool last)
{
    session_take_signals(session, now_us);
    if (st_introspect_event_count(session->introspect))
        TELL(session->serial, NULL, FIRST_DETECTOR_INDEX, on_analysis, (&call.ctx, last));
}

uint32_t service_emit_signal(st_ctx *ctx, const st_value *record, const char **why)
{
    struct thread_context *thread = call_of(ctx)->thread;
    struct error error;
    st_signal signal;
    uint32_t status = ST_SIGNAL_BROKEN;
    if (played_agent(ctx, "st_emit_signal"))
        status = signal_from_value(thread->session->setup.signal_mapping, &thread->scratch, record,
                                   &signal, &error);
    else
        error_set(&error, "only an adapter may emit a signal");
    if (status != ST_SIGNAL_TAKEN && why)
        *why = arena_strdup(&thread->scratch, error.text);
    if (status == ST_SIGNAL_TAKEN && !signal_queue_push(&thread->session->emitted, &signal))
        thread->session->signals_dropped++;
    return status;
}

static const void *analyse(st_introspect *introspect, uint32_t which)
{
    switch (which) {
    case ST_ANALYSIS_GRAPH:
        return st_introspect_graph(introspect);
    case ST_ANALYSIS_GROUPTHINK:
        return st_introspect_groupthink(introspect);
    case ST_ANALYSIS_DEADLOCK:
        return st_introspect_deadlock(introspect);
    default:
        return st_introspect_cost(introspect);
    }
}

const void *service_analysis(st_ctx *ctx, uint32_t which)
{
    static const union {
        st_graph graph;
        st_groupthink groupthink;
        st_deadlock deadlock;
        st_cost cost;
        uint64_t zeroes[32];
    } nothing = {.zeroes = {0}};
    if (!call_is_serial(ctx, "An analysis such as st_cost_of"))
        return &nothing;
    /* The time that this takes is the host's, not the plugin's. */
    struct guard *guard = call_of(ctx)->thread->guard;
    struct guarded_call plugin = guard_enter(guard, NULL, NULL);
    const void *result =
        or_out_of_memory((void *)analyse(call_of(ctx)->thread->session->introspect, which));
    guard_leave(guard, plugin);
    return result;
}
