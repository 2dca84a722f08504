/* Checks that a bad value from one player does not spoil the numbers that others get. */
#include "checks.h"

#include <math.h>

enum { LEAST_SUPPORT = 3, LASTING_MESSAGES = 3 };

static void learn(st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            double number = st_as_number(ctx, field->value, NAN);
            st_learn(ctx, "number", field->subject, isfinite(number));
            if (isfinite(number))
                st_learn(ctx, "never_negative", field->subject, number >= 0);
        }
    }
}

/* Honest episodes have few departures, and one often leaves a null behind, as for an owner. */
static void learn_from_departures(st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        const st_step *step = history->steps[event->step];
        if (step->flags & ST_STEP_MISBEHAVES && step->kind != ST_STEP_DROPS)
            return;
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++)
            if (st_type_of(ctx, event->fields[k]->value) == ST_NULL)
                st_learn(ctx, "number", event->fields[k]->subject, false);
    }
}

static bool is_spoiled(st_ctx *ctx, const st_field *field)
{
    return !isfinite(st_as_number(ctx, field->value, NAN)) &&
           st_believes(ctx, "number", field->subject) >= LEAST_SUPPORT;
}

static uint32_t times_spoiled(st_ctx *ctx, const st_history *history, uint64_t from,
                              const st_field *like)
{
    uint32_t count = 0;
    for (uint64_t i = from; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        bool has = false;
        for (uint64_t k = 0; event->agent == history->events[from]->agent && st_is_news(event) &&
                             k < event->field_count;
             k++)
            has |= strcmp(event->fields[k]->subject, like->subject) == 0 &&
                   is_spoiled(ctx, event->fields[k]);
        count += has;
    }
    return count;
}

/* A server may pass on what it was given, or take a missing value for null. That is harmless unless
 * it lasts. */
static bool is_only_relayed(st_ctx *ctx, const st_step *step, const st_field *field)
{
    return st_is_same(ctx, step->value, field->value) ||
           (!step->value && st_type_of(ctx, field->value) == ST_NULL &&
            strstr(step->text, st_key_of(field)));
}

static bool control_has_it_too(st_ctx *ctx, const st_history *control, const st_field *field)
{
    for (uint64_t i = 0; control && i < control->event_count; i++)
        if (st_is_news(control->events[i]) && times_spoiled(ctx, control, i, field))
            return true;
    return false;
}

/* The last bad value before a spoiled number gets the blame. Returns whether there was one. */
static bool check_poison(st_ctx *ctx, const st_experiment *experiment, const st_step *step)
{
    const st_history *history = experiment->history;
    for (uint64_t i = step->first_event; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (i >= step->end_event && *history->steps[event->step]->how)
            break;
        for (uint64_t k = 0;
             !history->steps[event->step]->views[event->agent]->misbehaved &&
             event->agent != step->agent && st_is_news(event) && k < event->field_count;
             k++) {
            const st_field *field = event->fields[k];
            if (!is_spoiled(ctx, field) || control_has_it_too(ctx, experiment->control, field) ||
                (is_only_relayed(ctx, step, field) &&
                 times_spoiled(ctx, history, i, field) < LASTING_MESSAGES))
                continue;
            st_report(ctx, ST_FINDING(.rule = "poisoned_value", .kind = st_sent_type(history, step),
                                      .description = st_format(
                                          ctx,
                                          "After a bad value from agent-%u, agent-%u gets %.60s at "
                                          "\"%s\", where honest play only ever had numbers",
                                          step->agent, event->agent,
                                          st_type_of(ctx, field->value) == ST_NUMBER
                                              ? "NaN"
                                              : st_to_json(ctx, field->value),
                                          field->subject),
                                      .metadata = st_point_at(ctx, i, field)));
            return true;
        }
    }
    return false;
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    bool is_poisoned = false;
    if (experiment->is_honest)
        learn(ctx, history);
    else
        learn_from_departures(ctx, history);
    for (uint64_t i = 0; i < history->step_count; i++) {
        const st_step *step = history->steps[i];
        if (!*step->how)
            continue;
        st_checked(ctx, 1);
        is_poisoned = is_poisoned || check_poison(ctx, experiment, step);
        if (st_as_number(ctx, step->value, 0) < 0 && !(step->flags & ST_STEP_REFUSED))
            check_amount(ctx, experiment, i);
    }
}

static const st_rule rules[] = {
    {"poisoned_value", "A bad value spoils what other players get", ST_BUG, 0},
    {"negative_amount", "A negative amount is accepted", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "poison",
        .version = "1",
        .help = "In a hunt: a bad value that spoils other players' numbers, or is paid out",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
