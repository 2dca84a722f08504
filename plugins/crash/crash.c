/* Detects connections that drop, fail or fall silent. */
#include <detector.h>

enum { NORMAL = 1000, GOING_AWAY = 1001, NO_CODE = 1005, ABNORMAL = 1006 };
enum { RESTARTING = 1012, BAD_GATEWAY = 1014 };

struct options {
    int64_t silence_us;
    const char *expected_closes;
};

struct agent {
    int64_t heard_awake_us;
};

static void on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    ((struct agent *)ctx->agent)->heard_awake_us = ctx->awake_us;
}

static void on_round_trip(st_ctx *ctx, const st_round_trip *trip)
{
    if (trip->flags & ST_TRIP_WEBSOCKET_PING && ctx->run->game_flags & ST_GAME_MAY_BE_QUIET)
        on_received(ctx, NULL);
}

static void on_connect(st_ctx *ctx)
{
    st_checked(ctx, 1);
    on_received(ctx, NULL);
}

static void check_silence(st_ctx *ctx)
{
    const struct options *options = ctx->options;
    int64_t silent_us = ctx->awake_us - ((struct agent *)ctx->agent)->heard_awake_us;
    uint64_t unasked = ST_GAME_MAY_BE_QUIET | ST_GAME_NO_PINGS;
    if (ctx->catching_up || ctx->view->misbehaved || (ctx->run->game_flags & unasked) == unasked)
        return;
    st_checked(ctx, 1);
    if (silent_us < options->silence_us)
        return;
    st_report(ctx, ST_FINDING(.rule = "silent_server", .cooldown_us = ST_ONCE,
                              .description = st_format(ctx, "Nothing was received for %.1f s",
                                                       (double)silent_us / ST_SECONDS(1)),
                              .metadata =
                                  ST_FIELDS(ctx, {"silentMs", st_int(ctx, silent_us / ST_MS(1))})));
}

static void on_error(st_ctx *ctx, const st_error *error)
{
    if (error->kind != ST_ERROR_CONNECTION)
        return;
    st_checked(ctx, 1);
    st_report(ctx, ST_FINDING(.rule = "connection_error", .kind = error->code,
                              .description = error->text, .cooldown_us = ST_ONCE,
                              .metadata = ST_FIELDS(ctx, {"error", st_text(ctx, error->text)})));
}

static void on_close(st_ctx *ctx, const st_close *close)
{
    unsigned code = close->code;
    if (close->flags & (ST_CLOSE_OURS | ST_CLOSE_EXPECTED) || code == NORMAL ||
        code == GOING_AWAY || code == NO_CODE)
        return;
    const struct options *options = ctx->options;
    if (st_list_has(options->expected_closes, st_format(ctx, "%u", code)))
        return;
    st_finding *finding =
        ST_FINDING(.cooldown_us = ST_ONCE,
                   .metadata = ST_FIELDS(ctx, {"code", st_int(ctx, code)},
                                         {"reason", st_text(ctx, close->reason)}));
    const char *separator = *close->reason ? ": " : "";
    if (code == ABNORMAL) {
        finding->rule = "abnormal_close";
        finding->description = st_format(ctx, "No close frame came%s%s", separator, close->reason);
    } else {
        finding->rule = "unexpected_close";
        finding->kind = st_format(ctx, "%u", code);
        finding->description =
            st_format(ctx, "The server closed with %u%s%s", code, separator, close->reason);
        finding->former_kind = code >= RESTARTING && code <= BAD_GATEWAY ? "1002" : NULL;
    }
    st_report(ctx, finding);
}

static const st_option options[] = {
    {"silence", ST_OPTION_TIME, offsetof(struct options, silence_us), "30s", ST_MS(1),
     ST_SECONDS(86400), "How long a playing agent may receive nothing"},
    {"expected_closes", ST_OPTION_LIST, offsetof(struct options, expected_closes), "", 0, 0,
     "Close codes of ordinary play, beyond 1000, 1001, 1005 and the adapter's"},
    {0},
};

static const st_rule rules[] = {
    {"abnormal_close", "Connection dropped", ST_CRASH, 5},
    {"connection_error", "Connection failed", ST_CRASH, 5},
    {"unexpected_close", "Unexpected close code", ST_BUG, 5},
    {"silent_server", "Server fell silent", ST_JANK, 5},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "crash",
        .version = "1",
        .help = "Connections that drop, fail or fall silent",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .on_connect = on_connect,
        .on_received = on_received,
        .on_round_trip = on_round_trip,
        .on_tick = check_silence,
        .on_sample = check_silence,
        .on_error = on_error,
        .on_close = on_close,
    };
    return &plugin;
}
