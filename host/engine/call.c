#include "engine/call.h"

void call_fail(struct call *call, const char *format, ...)
{
    struct error why;
    va_list args;
    va_start(args, format);
    vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    error_prefix(&why, "plugin %s failed in %s", call->instance->plugin->label, call->hook);
    session_fail(call->thread->session, why.text);
}

struct agent *agent_of_call(st_ctx *ctx, const char *what)
{
    if (!call_of(ctx)->agent)
        call_fail(call_of(ctx), "%s() is for agent hooks only", what);
    return call_of(ctx)->agent;
}

bool call_is_serial(st_ctx *ctx, const char *what)
{
    if (call_of(ctx)->agent)
        call_fail(call_of(ctx), "%s() is for serial hooks only", what);
    return !call_of(ctx)->agent;
}

/* Detectors only watch, which is what lets any of them judge any run. */
struct agent *played_agent(st_ctx *ctx, const char *what)
{
    if (call_plugin_index(call_of(ctx)) == ADAPTER_INDEX)
        return agent_of_call(ctx, what);
    call_fail(call_of(ctx), "%s() is for adapters only", what);
    return NULL;
}
