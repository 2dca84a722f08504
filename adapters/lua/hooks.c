#include "hooks.h"
#include "analyses.h"

#include "host_calls.h"
#include "values.h"

/* Most hooks pass the same three arguments, each of which may be missing. */
static int push_usual(lua_State *lua, const struct lua_call *call)
{
    push_handle(lua, call->pointer);
    lua_pushstring(lua, call->text);
    lua_pushinteger(lua, call->number);
    return 3;
}

static void tell(st_ctx *ctx, const char *hook, const st_value *value, const char *text,
                 int64_t number)
{
    vm_call(
        ctx,
        &(struct lua_call){
            .hook = hook, .push = push_usual, .pointer = value, .text = text, .number = number});
}

static void tell_message(st_ctx *ctx, const char *hook, const st_message *message)
{
    vm_call(ctx, &(struct lua_call){.hook = hook,
                                    .push = push_usual,
                                    .pointer = message->value,
                                    .number = message->flags,
                                    .message = message});
}

static void take_value(lua_State *lua, struct lua_call *call)
{
    call->result = value_take_leniently(lua, -1);
}

static const st_value *ask(st_ctx *ctx, const char *hook, const char *text, int64_t number)
{
    struct lua_call call = {
        .hook = hook, .push = push_usual, .take = take_value, .text = text, .number = number};
    vm_call(ctx, &call);
    return call.result;
}

bool hook_offered(st_ctx *ctx, const st_action *action)
{
    return st_as_bool(ctx, ask(ctx, "offered", action->name, ctx->view && ctx->view->insists));
}

void hook_perform(st_ctx *ctx, const st_action *action, const st_value *params)
{
    tell(ctx, "perform", params, action->name, 0);
}

const st_value *hook_choices(st_ctx *ctx, const st_param *param)
{
    for (const st_action *action = ((const struct script *)ctx->data)->plugin.actions; action->name;
         action++)
        for (int64_t i = 0; action->params[i].name; i++)
            if (&action->params[i] == param)
                return ask(ctx, "choices", action->name, i + 1);
    return NULL;
}

#define PLAIN_HOOK(name)                                                                           \
    static void name(st_ctx *ctx)                                                                  \
    {                                                                                              \
        tell(ctx, #name, NULL, NULL, 0);                                                           \
    }

PLAIN_HOOK(on_start)
PLAIN_HOOK(on_end)
PLAIN_HOOK(on_prepare)
PLAIN_HOOK(on_connect)
PLAIN_HOOK(on_tick)
PLAIN_HOOK(on_sample)
PLAIN_HOOK(leave)
PLAIN_HOOK(check_invariants)

static void on_sent(st_ctx *ctx, const st_message *message)
{
    tell_message(ctx, "on_sent", message);
}

static void decode(st_ctx *ctx, const st_message *frame)
{
    if (frame->value && ((const struct script *)ctx->data)->type_key)
        st_deliver(ctx, frame->data, frame->size, frame->value);
    else
        tell_message(ctx, "decode", frame);
}

static void note_if_ignored(lua_State *lua, struct lua_call *call)
{
    struct instance *instance = vm_of(lua)->ctx->agent;
    size_t size = strlen(call->text) + 1;
    if (lua_toboolean(lua, -1) && size <= sizeof instance->ignored_type)
        memcpy(instance->ignored_type, call->text, size);
}

/* Fast path: a JSON message with its type under a plain key goes straight to on_typed. */
static void on_received(st_ctx *ctx, const st_message *message)
{
    const char *key = ((const struct script *)ctx->data)->type_key,
               *type = st_get_text(ctx, message->value, key);
    /* The host reads the usual key by itself. */
    if (type && strcmp(key, "type") != 0)
        st_name_message(ctx, type);
    if (type && *type && strcmp(type, ((const struct instance *)ctx->agent)->ignored_type) == 0)
        return;
    if (type)
        vm_call(ctx, &(struct lua_call){.hook = "on_typed",
                                        .push = push_usual,
                                        .take = note_if_ignored,
                                        .pointer = message->value,
                                        .text = type,
                                        .message = message,
                                        .uncounted = true});
    else
        tell_message(ctx, "on_received", message);
}

static void on_check(st_ctx *ctx, const st_check *check)
{
    if (!check->too_soon)
        tell(ctx, "on_check", NULL, NULL, 0);
}

static void on_signal(st_ctx *ctx, const st_signal *signal)
{
    const st_value **targets = st_scratch(ctx, signal->target_count * sizeof(const st_value *));
    for (uint64_t i = 0; i < signal->target_count; i++)
        targets[i] = st_text(ctx, signal->targets[i]);
    tell(ctx, "on_signal",
         ST_FIELDS(ctx, {"signalId", st_text(ctx, signal->id)},
                   {"type", st_text(ctx, signal->type)}, {"source", st_text(ctx, signal->source)},
                   {"targets", st_array(ctx, targets, signal->target_count)},
                   {"replyTo", st_text(ctx, signal->reply_to)},
                   {"stance", st_text(ctx, signal->stance)},
                   {"content", st_text(ctx, signal->content)},
                   {"timestamp", st_int(ctx, signal->timestamp_ms)},
                   {"model", st_text(ctx, signal->model)}, USAGE_FIELDS(ctx, signal->usage),
                   {"cachedTokens", st_number(ctx, signal->cached_tokens)}),
         NULL, 0);
}

static void on_call(st_ctx *ctx, const st_call *call)
{
    tell(ctx, "on_call",
         ST_FIELDS(ctx, {"agent", st_text(ctx, call->agent)},
                   {call->kind == ST_CALL_TOOL ? "tool" : "model", st_text(ctx, call->name)},
                   {"arguments", st_text(ctx, call->arguments)},
                   {"result", st_text(ctx, call->result)}, USAGE_FIELDS(ctx, call->usage),
                   {"cachedTokens", st_number(ctx, call->cached_tokens)}),
         NULL, 0);
}

static void on_analysis(st_ctx *ctx, bool last)
{
    tell(ctx, "on_analysis", NULL, NULL, last);
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    tell(ctx, "on_experiment", experiment_value(ctx, experiment), NULL, 0);
}

static void on_action(st_ctx *ctx, const st_action *action, const st_value *params)
{
    tell(ctx, "on_action", params, action->name, 0);
}

static void on_round_trip(st_ctx *ctx, const st_round_trip *trip)
{
    if (!(trip->flags & ST_TRIP_STALLED))
        tell(ctx, "on_round_trip", NULL, NULL, trip->elapsed_us);
}

static void on_error(st_ctx *ctx, const st_error *error)
{
    tell(ctx, "on_error", st_text(ctx, error->code), error->text, error->kind);
}

static void on_close(st_ctx *ctx, const st_close *close)
{
    tell(ctx, "on_close", st_bool(ctx, close->flags & ST_CLOSE_OURS), close->reason, close->code);
}

static void on_response(st_ctx *ctx, const st_response *response)
{
    const st_value *whole = ST_FIELDS(
        ctx, {"status", st_int(ctx, response->status)}, {"headers", response->headers},
        {"text", st_text_sized(ctx, response->data, response->size)}, {"json", response->value});
    st_message body = {.struct_size = sizeof body, .data = response->data, .size = response->size};
    vm_call(ctx, &(struct lua_call){.hook = "on_response",
                                    .push = push_usual,
                                    .pointer = whole,
                                    .number = response->id,
                                    .message = &body});
}

static void on_timer(st_ctx *ctx, int64_t id)
{
    tell(ctx, "on_timer", NULL, NULL, id);
}

static void on_group(st_ctx *ctx, const char *key, const st_value *value)
{
    tell(ctx, "on_group", value, key, 0);
}

static void encode(st_ctx *ctx, const st_value *value, uint32_t flags)
{
    tell(ctx, "encode", value, NULL, flags);
}

static void ping(st_ctx *ctx, int64_t id)
{
    tell(ctx, "ping", NULL, NULL, id);
}

static const st_value *state(st_ctx *ctx)
{
    return ask(ctx, "state", NULL, 0);
}

static const st_value *fact(st_ctx *ctx, const char *name)
{
    return ask(ctx, "fact", name, 0);
}

static const char *waiting_for(st_ctx *ctx)
{
    return st_as_text(ctx, ask(ctx, "waiting_for", NULL, 0));
}

static bool is_named(lua_State *lua, const char *hook)
{
    lua_getfield(lua, -1, hook);
    bool named = lua_toboolean(lua, -1);
    lua_pop(lua, 1);
    return named;
}

#define SET(name) plugin->name = is_named(lua, #name) ? (name) : NULL

void hooks_set(lua_State *lua, st_plugin *plugin)
{
    SET(on_start), SET(on_check), SET(on_signal), SET(on_analysis), SET(on_end);
    SET(on_connect), SET(on_received), SET(on_sent), SET(on_action), SET(on_tick);
    SET(on_round_trip), SET(on_error), SET(on_close), SET(on_sample);
    SET(decode), SET(encode), SET(ping), SET(leave), SET(state), SET(check_invariants);
    SET(on_prepare), SET(on_response), SET(on_timer), SET(on_group), SET(waiting_for), SET(fact);
    SET(on_experiment), SET(on_call);
}
