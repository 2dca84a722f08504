/* One call into a plugin: its context, and the guard around it. Private to this folder. */
#pragma once

#include "engine/agent.h"
#include "plugin/guard.h"
#include "value/services.h"

struct call {
    union { /* first, so that the host's table finds the call from it */
        st_ctx ctx;
        struct value_ctx values;
    };
    struct thread_context *thread;
    struct agent *agent; /* NULL in a serial hook */
    struct plugin_instance *instance;
    const char *hook;
    struct guarded_call outer;
    struct buffer *sample; /* in on_sample, the batch that is being written */
    /* In check_invariants, the detector that asked. */
    struct call *asker;
    st_violation_fn on_violation;
};

static inline struct call *call_of(st_ctx *ctx)
{
    return (struct call *)ctx;
}

static inline size_t call_plugin_index(const struct call *call)
{
    return (size_t)(call->instance - call->thread->session->instances);
}

static inline void call_begin(struct call *call, struct thread_context *thread, struct agent *agent,
                              size_t plugin_index, const char *hook)
{
    struct plugin_instance *instance = &thread->session->instances[plugin_index];
    /* Field by field, since the compiler would clear the whole struct first, and slowly. */
    call->ctx.struct_size = sizeof(st_ctx);
    call->ctx.catching_up = agent ? agent_is_behind(agent) : thread_catching_up(thread);
    call->ctx.host = thread->session->host;
    call->ctx.run = &thread->session->run;
    call->ctx.options = instance->plugin->options;
    call->ctx.agent = agent ? agent->slots + instance->slot_offset : NULL;
    call->ctx.swarm = agent ? NULL : instance->swarm_slot;
    call->ctx.view = agent ? &agent->view : NULL;
    call->ctx.now_us = thread->now_us;
    call->ctx.awake_us = thread_awake_us(thread);
    call->ctx.thread = thread->slots[plugin_index];
    call->ctx.data = instance->plugin->is.data;
    call->values.scratch = &thread->scratch;
    call->values.reader = &thread->payloads.reader;
    call->values.json = &thread->json;
    call->thread = thread;
    call->agent = agent;
    call->instance = instance;
    call->hook = hook;
    call->outer = guard_enter(thread->guard, instance->plugin->label, hook);
    call->sample = NULL;
    call->asker = NULL;
    call->on_violation = NULL;
    scratch_hold(thread);
}

static inline void call_end(struct call *call)
{
    guard_leave(call->thread->guard, call->outer);
    scratch_release(call->thread);
}

/* Ends the run as an error of this plugin. */
PRINTF_LIKE(2) void call_fail(struct call *call, const char *format, ...);
/* These three fail the plugin if it called the function named `what` from the wrong kind of hook.
 */
struct agent *agent_of_call(st_ctx *ctx, const char *what);
struct agent *played_agent(st_ctx *ctx, const char *what);
bool call_is_serial(st_ctx *ctx, const char *what);

/* Calls one plugin's hook, if it has it. `arguments` are in brackets, and start with &call.ctx.
 */
#define TELL_PLUGIN(thread, agent, plugin_index, hook, arguments)                                  \
    do {                                                                                           \
        const st_plugin *told = &(thread)->session->instances[plugin_index].plugin->is;            \
        if (told->hook) {                                                                          \
            struct call call;                                                                      \
            call_begin(&call, thread, agent, plugin_index, #hook);                                 \
            told->hook arguments;                                                                  \
            call_end(&call);                                                                       \
        }                                                                                          \
    } while (0)

/* The same, for every plugin from `first` on. */
#define TELL(thread, agent, first, hook, arguments)                                                \
    for (uint64_t untold = HOOK_OWNERS((thread)->session, hook) >> (first) << (first); untold;     \
         untold &= untold - 1)                                                                     \
    TELL_PLUGIN(thread, agent, (size_t)__builtin_ctzll(untold), hook, arguments)
