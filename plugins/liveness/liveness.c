/* Detects actions that should get a reply and never do. */
#include <detector.h>

#include <stdlib.h>

enum { MOST_WAITING = 4096 };

struct options {
    int64_t timeout_us;
};

struct waiting {
    const st_action *action;
    int64_t sent_awake_us;
};

struct agent {
    struct waiting *waiting; /* oldest first */
    uint32_t count, capacity;
    int64_t heard_awake_us;
};

static void on_action(st_ctx *ctx, const st_action *action, const st_value *params)
{
    (void)params;
    struct agent *agent = ctx->agent;
    if (!(action->flags & ST_ACTION_GETS_REPLY) || ctx->view->misbehaved ||
        agent->count == MOST_WAITING || ctx->run->game_flags & ST_GAME_LOSSY)
        return;
    if (agent->count == agent->capacity) {
        struct waiting *grown = realloc(agent->waiting, (2 * agent->capacity + 2) * sizeof *grown);
        if (!grown) {
            st_give_up(ctx, "out of memory");
            return;
        }
        agent->waiting = grown;
        agent->capacity = 2 * agent->capacity + 2;
    }
    agent->waiting[agent->count++] = (struct waiting){action, ctx->awake_us};
    st_checked(ctx, 1);
}

static void settle(struct agent *agent, uint32_t index)
{
    memmove(agent->waiting + index, agent->waiting + index + 1,
            (--agent->count - index) * sizeof *agent->waiting);
}

/* A reply that matches no waiting action is counted for the oldest one, so that a wrong guess by
 * the adapter does not cause a finding. */
static void on_received(st_ctx *ctx, const st_message *message)
{
    struct agent *agent = ctx->agent;
    agent->heard_awake_us = ctx->awake_us;
    if (!(message->flags & ST_MESSAGE_ANSWER) || !agent->count)
        return;
    uint32_t index = 0;
    while (message->answers && index < agent->count &&
           strcmp(agent->waiting[index].action->name, message->answers) != 0)
        index++;
    settle(agent, index < agent->count ? index : 0);
}

/* A message that could not be read may have been the reply. */
static void on_error(st_ctx *ctx, const st_error *error)
{
    struct agent *agent = ctx->agent;
    if (error->kind == ST_ERROR_MALFORMED && agent->count)
        settle(agent, 0);
}

static void on_round_trip(st_ctx *ctx, const st_round_trip *trip)
{
    (void)trip;
    ((struct agent *)ctx->agent)->heard_awake_us = ctx->awake_us;
}

/* Skips a connection that has received nothing lately, since `crash` reports those. */
static void on_tick(st_ctx *ctx)
{
    struct agent *agent = ctx->agent;
    int64_t timeout_us = ((const struct options *)ctx->options)->timeout_us;
    if (!agent->count || ctx->catching_up || ctx->view->misbehaved)
        return;
    struct waiting oldest = agent->waiting[0];
    if (ctx->awake_us - oldest.sent_awake_us <= timeout_us ||
        agent->heard_awake_us <= oldest.sent_awake_us + timeout_us / 2)
        return;
    settle(agent, 0);
    st_report(
        ctx, ST_FINDING(.rule = "unanswered_action", .kind = oldest.action->name,
                        .key = oldest.action->name, .cooldown_us = ST_ONCE,
                        .description =
                            st_format(ctx, "%s got no reply in %.1f s, on a live connection",
                                      oldest.action->name, (double)timeout_us / ST_SECONDS(1)),
                        .metadata = ST_FIELDS(ctx, {"action", st_text(ctx, oldest.action->name)})));
}

static void on_close(st_ctx *ctx, const st_close *close)
{
    (void)close;
    ((struct agent *)ctx->agent)->count = 0;
}

static void on_free(st_ctx *ctx)
{
    free(((struct agent *)ctx->agent)->waiting);
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, ctx->run->game_flags & ST_GAME_LOSSY
                            ? "over UDP, a reply may be lost"
                            : "no action was done that the adapter says gets a reply");
}

static const st_option options[] = {
    {"timeout", ST_OPTION_TIME, offsetof(struct options, timeout_us), "5s", ST_MS(1),
     ST_SECONDS(86400), "How long a reply may take"},
    {0},
};

static const st_rule rules[] = {
    {"unanswered_action", "An action got no reply", ST_JANK, 5},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "liveness",
        .version = "1",
        .help = "Actions that the server never answers",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .on_action = on_action,
        .on_received = on_received,
        .on_error = on_error,
        .on_round_trip = on_round_trip,
        .on_tick = on_tick,
        .on_close = on_close,
        .on_free = on_free,
        .on_end = on_end,
    };
    return &plugin;
}
