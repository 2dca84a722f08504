/* The table through which plugins call the host. It only ever grows at its end. */
#include "engine/beliefs.h"
#include "engine/queries.h"
#include "engine/sample.h"
#include "engine/services.h"

static struct session *session_of(st_ctx *ctx)
{
    return call_of(ctx)->thread->session;
}

static void give_up(st_ctx *ctx, const char *why)
{
    call_fail(call_of(ctx), "%s", why ? why : "it gave no reason");
}

static void log_line(st_ctx *ctx, const char *text)
{
    enum { LINE_LIMIT = 4000 };
    const char *who = ctx->view ? st_format(ctx, ", agent-%u", ctx->view->agent) : "";
    notice("%s%s: %s", call_of(ctx)->instance->plugin->is.name, who,
           finding_clean_text(call_of(ctx)->values.scratch, session_of(ctx)->setup.secrets, text,
                              LINE_LIMIT));
}

static void checked(st_ctx *ctx, uint64_t count)
{
    call_of(ctx)->thread->tally.count.checks[call_plugin_index(call_of(ctx))] += count;
}

static void not_checked(st_ctx *ctx, const char *why)
{
    if (call_is_serial(ctx, "st_not_checked") && why && !call_of(ctx)->instance->not_checked)
        call_of(ctx)->instance->not_checked = arena_strdup(&session_of(ctx)->arena, why);
}

static const st_value *state(st_ctx *ctx)
{
    struct agent *agent = agent_of_call(ctx, "st_state");
    return agent ? agent_state(agent) : NULL;
}

static const st_value *fact(st_ctx *ctx, const char *name)
{
    struct agent *agent = agent_of_call(ctx, "st_fact");
    return agent ? agent_fact(agent, name) : NULL;
}

static void add_to_sample(st_ctx *ctx, const void *data, uint64_t size)
{
    struct call *call = call_of(ctx);
    if (!call->sample || size > UINT16_MAX * 256U)
        call_fail(call, "st_add_to_sample() is for on_sample only, and under 16 MiB");
    else
        buffer_add(call->sample, data, size);
}

static const void *sample_of(st_ctx *ctx, uint32_t agent, uint64_t *size)
{
    return call_is_serial(ctx, "st_sample_of") ? sample_share(session_of(ctx)->samples, agent,
                                                              call_plugin_index(call_of(ctx)), size)
                                               : NULL;
}

static const st_view *view_of(st_ctx *ctx, uint32_t agent)
{
    return call_is_serial(ctx, "st_view_of") ? sample_view(session_of(ctx)->samples, agent) : NULL;
}

static const struct plugin *codec_of(st_ctx *ctx, const char *what)
{
    const struct plugin *codec = call_of(ctx)->instance->plugin->codec;
    if (!codec)
        call_fail(call_of(ctx), "%s() is for an adapter with a codec_name", what);
    return codec;
}

/* A codec runs on its adapter's context, but with its own data, and is blamed by its own name. */
#define CALL_CODEC(ctx, hook, ...)                                                                 \
    do {                                                                                           \
        const struct plugin *codec = codec_of(ctx, "st_" #hook);                                   \
        if (!codec)                                                                                \
            return;                                                                                \
        struct call call = *call_of(ctx);                                                          \
        call.ctx.data = codec->is.data;                                                            \
        struct guarded_call outer = guard_enter(call.thread->guard, codec->label, #hook);          \
        codec->as_codec.hook(&call.ctx, __VA_ARGS__);                                              \
        guard_leave(call.thread->guard, outer);                                                    \
    } while (0)

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    CALL_CODEC(ctx, decode, wire, frames, count);
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    CALL_CODEC(ctx, encode, wire, packet);
}

static struct beliefs *beliefs_of(st_ctx *ctx, const char *belief, const char *subject)
{
    struct beliefs *beliefs = ctx->view ? NULL : session_of(ctx)->beliefs;
    if (!beliefs || !belief || !subject)
        call_fail(call_of(ctx),
                  "beliefs are for on_experiment only, and need a name and a subject");
    return belief && subject ? beliefs : NULL;
}

static void learn(st_ctx *ctx, const char *belief, const char *subject, bool holds)
{
    struct beliefs *beliefs = beliefs_of(ctx, belief, subject);
    if (beliefs)
        beliefs_learn(beliefs, call_of(ctx)->instance->plugin->is.name, belief, subject, holds);
}

static uint64_t believes(st_ctx *ctx, const char *belief, const char *subject)
{
    const struct beliefs *beliefs = beliefs_of(ctx, belief, subject);
    return beliefs ? beliefs_support(beliefs, belief, subject) : 0;
}

const st_host host_table = {
    .struct_size = sizeof(st_host),

    VALUE_SERVICES,

    .give_up = give_up,
    .report = service_report,
    .is_cooling_down = service_is_cooling_down,
    .checked = checked,
    .not_checked = not_checked,
    .state = state,
    .violations = service_violations,
    .add_to_sample = add_to_sample,
    .sample_of = sample_of,
    .view_of = view_of,
    .analysis = service_analysis,

    .random = service_random,
    .send = service_send,
    .send_value = service_send_value,
    .deliver = service_deliver,
    .mark = service_mark,
    .pong = service_pong,
    .error = service_error,
    .secret = service_secret,
    .playing = service_playing,
    .set_player_id = service_set_player_id,
    .enter_room = service_enter_room,
    .clear_players = service_clear_players,
    .add_player = service_add_player,
    .remove_player = service_remove_player,
    .emit_signal = service_emit_signal,
    .credentials = service_credentials,
    .connect = service_connect,
    .http = service_http,
    .timer = service_timer,
    .tell_group = service_tell_group,
    .rejoin = service_rejoin,
    .expect_close = service_expect_close,
    .leave = service_leave,
    .log = log_line,
    .fact = fact,
    .confirm = service_confirm,
    .sequence = service_sequence,
    .name_message = service_name_message,
    .answers = service_answers,

    .decode = decode,
    .encode = encode,
    .learn = learn,
    .believes = believes,
};
