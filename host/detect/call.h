/* One call into a plugin: its context, and the guard around it. Private to this folder. */
#pragma once

#include "detect/agent.h"
#include "plugin/guard.h"
#include "value/services.h"

struct call {
    union { /* first, so that the host's table finds the call from it */
        st_ctx ctx;
        struct value_ctx values;
    };
    struct lane *lane;
    struct agent *agent; /* NULL in a serial hook */
    struct seat *seat;
    const char *hook;
    struct guarded_call outer;
    struct buffer *sample; /* in on_sample, the batch that is being written */
    /* In check_invariants, the detector that asked. */
    struct call *asker;
    st_violation_fn on_violation;
};

extern const st_host host_table;

static inline struct call *call_of(st_ctx *ctx)
{
    return (struct call *)ctx;
}

static inline size_t call_seat_index(const struct call *call)
{
    return (size_t)(call->seat - call->lane->session->seats);
}

static inline void call_begin(struct call *call, struct lane *lane, struct agent *agent,
                              size_t seat_index, const char *hook)
{
    struct seat *seat = &lane->session->seats[seat_index];
    /* Field by field, since the compiler would clear the whole struct first, and slowly. */
    call->ctx.struct_size = sizeof(st_ctx);
    call->ctx.catching_up = agent ? agent_is_behind(agent) : lane_catching_up(lane);
    call->ctx.host = &host_table;
    call->ctx.run = &lane->session->run;
    call->ctx.options = seat->plugin->options;
    call->ctx.agent = agent ? agent->slots + seat->slot_offset : NULL;
    call->ctx.swarm = agent ? NULL : seat->swarm_slot;
    call->ctx.view = agent ? &agent->view : NULL;
    call->ctx.now_us = lane->now_us;
    call->ctx.awake_us = lane_awake_us(lane);
    call->ctx.thread = lane->slots[seat_index];
    call->ctx.data = seat->plugin->is.data;
    call->values.scratch = &lane->scratch;
    call->values.reader = &lane->payloads.reader;
    call->values.json = &lane->json;
    call->lane = lane;
    call->agent = agent;
    call->seat = seat;
    call->hook = hook;
    call->outer = guard_enter(lane->guard, seat->plugin->label, hook);
    call->sample = NULL;
    call->asker = NULL;
    call->on_violation = NULL;
    lane_hold(lane);
}

static inline void call_end(struct call *call)
{
    guard_leave(call->lane->guard, call->outer);
    lane_release(call->lane);
}

/* Ends the run as an error of this plugin. */
PRINTF_LIKE(2) void call_fail(struct call *call, const char *format, ...);

/* Calls one seat's hook, if it has it. `arguments` are in brackets, and start with &call.ctx. */
#define TELL_SEAT(lane, agent, seat_index, hook, arguments)                                        \
    do {                                                                                           \
        const st_plugin *told = &(lane)->session->seats[seat_index].plugin->is;                    \
        if (told->hook) {                                                                          \
            struct call call;                                                                      \
            call_begin(&call, lane, agent, seat_index, #hook);                                     \
            told->hook arguments;                                                                  \
            call_end(&call);                                                                       \
        }                                                                                          \
    } while (0)

/* The same, for every seat from `first` on. */
#define TELL(lane, agent, first, hook, arguments)                                                  \
    for (size_t told_seat = (first); told_seat < (lane)->session->seat_count; told_seat++)         \
    TELL_SEAT(lane, agent, told_seat, hook, arguments)
