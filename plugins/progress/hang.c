/* A server that stops answering. */
#include "checks.h"

enum { MISSED_PINGS = 3, CANNOT_TELL = -1 };

static bool answered_anybody(const st_history *history, uint64_t silence)
{
    for (uint64_t i = silence;
         i-- > 0 &&
         history->events[silence]->time_us - history->events[i]->time_us < ST_SECONDS(1);)
        if (history->events[i]->kind == ST_EVENT_RECEIVED)
            return true;
    return false;
}

void check_hang(st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (event->kind != ST_EVENT_SILENCE ||
            history->steps[event->step]->views[event->agent]->misbehaved ||
            answered_anybody(history, i))
            continue;
        st_report(
            ctx, ST_FINDING(.rule = "hang",
                            .description = st_format(
                                ctx, "The server stops answering agent-%u, which did nothing wrong",
                                event->agent),
                            .metadata = st_point_at(ctx, i, NULL)));
        return;
    }
}

void hang_on_connect(st_ctx *ctx)
{
    *(struct agent *)ctx->agent = (struct agent){.heard_us = ctx->awake_us};
}

void hang_on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    ((struct agent *)ctx->agent)->heard_us = ctx->awake_us;
}

void hang_on_round_trip(st_ctx *ctx, const st_round_trip *trip)
{
    (void)trip;
    struct agent *agent = ctx->agent;
    agent->trip_gap_us = agent->last_trip_us ? ctx->awake_us - agent->last_trip_us + 1 : 0;
    agent->heard_us = agent->last_trip_us = ctx->awake_us;
}

/* Silence says something only where the server used to answer pings. */
void hang_on_sample(st_ctx *ctx)
{
    const struct agent *agent = ctx->agent;
    int64_t silent_us = ctx->awake_us - agent->heard_us;
    bool is_long = silent_us >= ((const struct options *)ctx->options)->hang_us;
    if (is_long && (!agent->trip_gap_us || silent_us < MISSED_PINGS * agent->trip_gap_us ||
                    ctx->view->misbehaved || ctx->catching_up))
        silent_us = CANNOT_TELL;
    st_checked(ctx, agent->trip_gap_us && !ctx->run->episode);
    st_add_to_sample(ctx, &silent_us, sizeof silent_us);
}

void hang_on_check(st_ctx *ctx, const st_check *check)
{
    (void)check;
    struct swarm *swarm = ctx->swarm;
    *swarm = (struct swarm){.silent_us = INT64_MAX};
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        uint64_t size = 0;
        const int64_t *silent_us = st_sample_of(ctx, agent, &size);
        if (size != sizeof *silent_us || *silent_us == CANNOT_TELL)
            continue;
        swarm->agents++;
        swarm->silent_us = *silent_us < swarm->silent_us ? *silent_us : swarm->silent_us;
    }
}

/* A pause that ends is left to `latency` and `crash`. */
void hang_on_end(st_ctx *ctx)
{
    const struct swarm *swarm = ctx->swarm;
    st_not_checked(ctx, "the server answered too few pings");
    if (!swarm->agents || ctx->run->episode ||
        swarm->silent_us < ((const struct options *)ctx->options)->hang_us)
        return;
    st_report(ctx,
              ST_FINDING(.rule = "hang",
                         .description = st_format(
                             ctx,
                             "The server hung: for the last %.1f s it sent nothing to any agent, "
                             "and answered no ping",
                             (double)swarm->silent_us / ST_SECONDS(1)),
                         .metadata = ST_FIELDS(
                             ctx, {"silentMs", st_int(ctx, swarm->silent_us / ST_MS(1))})));
}
