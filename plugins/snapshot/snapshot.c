/* Checks that a player who joins late is told what the others hold. */
#include "checks.h"

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    for (uint64_t joined = 1; joined < history->step_count; joined++) {
        const st_step *join = history->steps[joined];
        if (join->kind != ST_STEP_JOINS || join->flags & (ST_STEP_MISBEHAVES | ST_STEP_REFUSED) ||
            !st_is_present(history, joined, join->agent))
            continue;
        st_checked(ctx, 1);
        for (uint64_t made = 0; made < joined; made++) {
            const st_step *step = history->steps[made];
            if (step->kind != ST_STEP_ACTS || step->flags & ST_STEP_MISBEHAVES ||
                !st_succeeded(step) || !st_is_present(history, joined, step->agent) ||
                !st_are_roommates(ctx, join, step->agent, join->agent))
                continue;
            check_missing(ctx, history, made, joined);
            check_stale(ctx, history, made, joined);
        }
    }
}

static const st_rule rules[] = {
    {"late_snapshot", "A late joiner lacks what the others hold", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "snapshot",
        .version = "1",
        .help = "In a hunt: a late joiner who lacks what the others were told",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
