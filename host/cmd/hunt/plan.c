#include "cmd/hunt/plan.h"

#include "base/clock.h"
#include "base/memory.h"

enum { PERIODS_WATCHED = 7, LONGEST_WATCH_US = 2 * US_PER_SECOND };

struct plan plan_new(const struct hunt *hunt)
{
    const struct run_options *options = &hunt->workspace->run;
    return (struct plan){.repro = {.game = hunt->game->name,
                                   .seed = options->seed,
                                   .suspect = -1,
                                   .group_size = hunt->known.group_size,
                                   .tick_us = options->tick_us,
                                   .ping_interval_us = options->ping_interval_us,
                                   .check_interval_us = options->check_interval_us,
                                   .wait_us = hunt->known.settle_us,
                                   .settle_us = hunt->known.settle_us}};
}

struct repro_step step_copy(struct arena *arena, struct repro_step step)
{
    static const st_value no_params = {.type = ST_OBJECT};
    step.params = step.params ? value_copy(arena, step.params, SIZE_MAX) : &no_params;
    step.send = value_copy(arena, step.send, SIZE_MAX);
    step.tries = value_copy(arena, step.tries, SIZE_MAX);
    step.misbehaviour.value = value_copy(arena, step.misbehaviour.value, SIZE_MAX);
    step.misbehaviour.keeps_variant = true;
    return step;
}

struct repro_step *plan_add(const struct hunt *hunt, struct plan *plan, struct repro_step step)
{
    struct repro *repro = &plan->repro;
    int64_t delay_us = step.action && !step.misbehaviour.kind
                           ? hunt->known.facts[step.action - hunt->game->actions].delay_us
                           : 0;
    step.at_us = repro->count ? repro->steps[repro->count - 1].at_us + plan->next_gap_us : 0;
    plan->next_gap_us = delay_us ? delay_us : repro->settle_us;
    APPEND(repro->steps, repro->count) = step_copy(&repro->arena, step);
    return &repro->steps[repro->count - 1];
}

void plan_add_joins(const struct hunt *hunt, struct plan *plan, uint32_t first, uint32_t count)
{
    for (uint32_t agent = first; agent < first + count && agent < hunt->known.most_agents; agent++)
        plan_add(hunt, plan, (struct repro_step){.agent = agent});
}

void plan_add_free_steps(const struct hunt *hunt, struct plan *plan, unsigned count)
{
    while (count--)
        plan_add(hunt, plan,
                 (struct repro_step){.tries = hunt->known.safe_actions, .is_free = true});
}

struct plan plan_of(const struct hunt *hunt, const struct repro_step *steps, size_t count)
{
    struct plan plan = plan_new(hunt);
    for (size_t i = 0; i < count; i++)
        plan_add(hunt, &plan, steps[i])->at_us = steps[i].at_us;
    return plan;
}

struct plan plan_without(const struct hunt *hunt, const struct plan *plan, const bool *is_dropped)
{
    struct plan copy = plan_new(hunt);
    int64_t gap_us = 0;
    for (size_t i = 0; i < plan->repro.count; i++) {
        const struct repro_step *step = &plan->repro.steps[i];
        int64_t own_us = i ? step->at_us - step[-1].at_us : 0;
        gap_us = own_us > gap_us ? own_us : gap_us;
        if (is_dropped && is_dropped[i])
            continue;
        copy.next_gap_us = gap_us;
        plan_add(hunt, &copy, *step);
        gap_us = 0;
    }
    copy.repro.wait_us = plan->repro.wait_us;
    copy.repro.seed = plan->repro.seed;
    copy.needs_fresh_server = plan->needs_fresh_server;
    copy.crash_within_us = plan->crash_within_us;
    return copy;
}

void plan_await_crash(struct plan *plan, const struct episode *crashed)
{
    const struct history *history = &crashed->history;
    int64_t took_us = history->step_count
                          ? crashed->now_us - history->steps[history->step_count - 1]->time_us
                          : 0;
    plan->repro.wait_us = took_us + took_us / 2 + 2 * plan->repro.settle_us;
    plan->crash_within_us = crashed->now_us;
}

void plan_end_at_crash(struct plan *plan, const struct episode *crashed)
{
    const struct history *history = &crashed->history;
    const st_step *last = history->step_count ? history->steps[history->step_count - 1] : NULL;
    /* A try, or the join that brings an agent in, is part of a step that is not done yet. */
    size_t begun = crashed->replay.done +
                   (last && (last->flags & ST_STEP_IS_TRY || last->kind == ST_STEP_JOINS));
    if (begun && begun < plan->repro.count)
        plan->repro.count = begun;
    plan_await_crash(plan, crashed);
}

void plan_watch_streams(const struct hunt *hunt, struct plan *plan)
{
    int64_t wait_us = PERIODS_WATCHED * hunt->known.period_us;
    plan->repro.wait_us += wait_us < LONGEST_WATCH_US ? wait_us : LONGEST_WATCH_US;
}

int64_t plan_duration_us(const struct plan *plan)
{
    const struct repro *repro = &plan->repro;
    return (repro->count ? repro->steps[repro->count - 1].at_us : 0) + repro->wait_us;
}

bool plan_has_control(const struct plan *plan)
{
    for (size_t i = 0; i < plan->repro.count; i++)
        if (plan->repro.steps[i].control)
            return true;
    return false;
}
