/* Checks that what belongs to one player, or to one room, reaches nobody else. */
#include "checks.h"

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    st_checked(ctx, !experiment->is_honest);
    check_private_values(ctx, experiment);
    for (uint64_t i = 0; i < experiment->history->event_count; i++)
        check_rooms(ctx, experiment, i);
}

static const st_rule rules[] = {
    {"private_leak", "A private value reaches another player", ST_BUG, 0},
    {"room_leak", "A room's messages reach a player outside it", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "leak",
        .version = "1",
        .help = "In a hunt: private values and a room's messages that reach outsiders",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
