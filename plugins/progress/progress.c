/* Checks that the game goes on for the others, whatever one player does. */
#include "checks.h"

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    check_streams(ctx, experiment);
    if (experiment->is_honest) {
        learn_gates(ctx, experiment->history);
        return;
    }
    st_checked(ctx, 1);
    check_hang(ctx, experiment->history);
    check_first_stream(ctx, experiment);
    check_stopped_stream(ctx, experiment);
    check_stuck(ctx, experiment);
    check_memory(ctx, experiment);
}

static const st_option options[] = {
    {"hang", ST_OPTION_TIME, offsetof(struct options, hang_us), "5s", ST_MS(1), ST_SECONDS(86400),
     "How long the server must have been silent to all, at the end of a run, to have hung"},
    {0},
};

static const st_rule rules[] = {
    {"hang", "The server stops answering", ST_CRASH, 0},
    {"stalled_stream", "A player's periodic messages stop", ST_BUG, 0},
    {"stuck_room", "A room is stuck after a player leaves", ST_BUG, 0},
    {"unbounded_memory", "A player that does not read grows the server", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "progress",
        .version = "1",
        .help = "A server that hangs. In a hunt: a stuck room or stream, and unbounded memory",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .swarm_size = sizeof(struct swarm),
        .on_connect = hang_on_connect,
        .on_received = hang_on_received,
        .on_round_trip = hang_on_round_trip,
        .on_sample = hang_on_sample,
        .on_check = hang_on_check,
        .on_end = hang_on_end,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
