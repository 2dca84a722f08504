/* Checks what happens when two actions come in the same instant. */
#include <experiment.h>

static uint32_t effects_of_type(const st_history *history, const st_step *step, uint32_t agent,
                                const char *type)
{
    uint32_t count = 0;
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        count += history->events[i]->agent == agent && st_is_effect(history->events[i]) &&
                 strcmp(history->events[i]->type, type) == 0;
    return count;
}

static uint32_t everyones_effects_of_type(const st_history *history, const st_step *step,
                                          const char *type)
{
    uint32_t count = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        count += effects_of_type(history, step, agent, type);
    return count;
}

/* Whether the pair brought some message twice as often as one success does. No refusal alone is not
 * enough, since a loser may be ignored. */
static bool doubles(const st_history *history, const st_step *pair, const st_history *control,
                    const st_step *success)
{
    for (uint64_t i = success->first_event; i < success->end_event; i++) {
        const char *type = control->events[i]->type;
        if (st_is_effect(control->events[i]) &&
            everyones_effects_of_type(history, pair, type) >=
                2 * everyones_effects_of_type(control, success, type))
            return true;
    }
    return false;
}

static void check_claims(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
{
    const st_history *history = experiment->history, *control = experiment->control;
    const st_step *first = history->steps[index - 1], *second = history->steps[index];
    if (!st_succeeded(first) || !st_succeeded(second) || strcmp(first->action, second->action) != 0)
        return;
    if (control) {
        const st_step *later = index < control->step_count ? control->steps[index] : NULL;
        if (!later || later->agent != second->agent || strcmp(later->action, second->action) != 0 ||
            st_succeeded(later) || !st_succeeded(control->steps[index - 1]) ||
            !doubles(history, second, control, control->steps[index - 1]))
            return;
        st_learn(ctx, "single_use", second->action, true);
        if (!st_believes(ctx, "single_use", second->action))
            return;
    }
    st_report(
        ctx,
        ST_FINDING(
                .rule = "double_claim", .kind = st_sent_type(history, second),
                .description = st_format(
                    ctx,
                    "Two of %s in the same instant both succeed, but in turn the second does not",
                    second->action),
                .metadata = st_point_at(ctx, second->end_event - 1, NULL)));
}

/* Returns the index of the agent's only copy of a message in this instant, or 0. */
static uint64_t only_copy(st_ctx *ctx, const st_history *history, const st_step *step,
                          uint32_t agent, const st_event *like)
{
    uint64_t found = 0, count = 0;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        if (history->events[i]->agent == agent && st_is_effect(history->events[i]) &&
            st_is_same(ctx, history->events[i]->value, like->value)) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

/* Two steps conflict if they agree on some parameters, such as a place, and differ in another. */
static bool conflict(st_ctx *ctx, const st_step *first, const st_step *second)
{
    uint64_t same = 0, count = st_size_of(ctx, first->params);
    for (uint64_t i = 0; i < count; i++)
        same += st_is_same(ctx, st_at(ctx, first->params, i), st_at(ctx, second->params, i));
    return strcmp(first->action, second->action) == 0 && same && same < count;
}

/* A sender's own echo may come early, which matters only where the order decides what remains. */
static void check_order(st_ctx *ctx, const st_history *history, const st_step *first,
                        const st_step *second)
{
    for (uint64_t i = first->first_event; i < first->end_event; i++) {
        for (uint64_t k = i + 1; st_is_effect(history->events[i]) && k < first->end_event; k++) {
            const st_event *early = history->events[i], *late = history->events[k];
            if (late->agent != early->agent ||
                only_copy(ctx, history, first, early->agent, early) != i ||
                only_copy(ctx, history, first, early->agent, late) != k)
                continue;
            for (uint32_t other = early->agent + 1; other < history->agent_count; other++) {
                uint64_t its_late = only_copy(ctx, history, first, other, late),
                         its_early = only_copy(ctx, history, first, other, early);
                bool has_sender = other == first->agent || other == second->agent ||
                                  early->agent == first->agent || early->agent == second->agent;
                int order = strcmp(early->type, late->type);
                if (its_late && its_late < its_early &&
                    (!has_sender || (!order && conflict(ctx, first, second))))
                    st_report(ctx, ST_FINDING(.rule = "broadcast_order",
                                              .kind = order > 0 ? late->type : early->type,
                                              .cooldown_us = ST_ONCE,
                                              .description = st_format(
                                                  ctx,
                                                  "agent-%u and agent-%u get the same two "
                                                  "messages, \"%s\" and \"%s\", in opposite orders",
                                                  early->agent, other, early->type, late->type),
                                              .metadata = st_point_at(ctx, its_early, NULL)));
            }
        }
    }
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    for (uint64_t i = 1; i < history->step_count; i++) {
        const st_step *first = history->steps[i - 1], *second = history->steps[i];
        if (!(second->flags & ST_STEP_TOGETHER) || first->kind != ST_STEP_ACTS ||
            second->kind != ST_STEP_ACTS)
            continue;
        st_checked(ctx, 1);
        check_claims(ctx, experiment, i);
        if (!(ctx->run->game_flags & ST_GAME_LOSSY))
            check_order(ctx, history, first, second);
    }
}

static const st_rule rules[] = {
    {"double_claim", "Two claims in the same instant both succeed", ST_BUG, 0},
    {"broadcast_order", "Players get the same broadcasts in different orders", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "concurrency",
        .version = "1",
        .help = "In a hunt: two claims that both succeed, and broadcasts in different orders",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
