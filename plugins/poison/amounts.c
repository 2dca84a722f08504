/* A negative amount that the server pays out. */
#include "checks.h"

#include <math.h>

static double earlier_number(st_ctx *ctx, const st_history *history, const st_step *step,
                             const st_event *now, const st_field *field)
{
    return st_as_number(ctx, st_earlier_value(history, step, now->agent, field), NAN);
}

/* Whether one of the sender's own numbers rose by that much, which a position that went negative
 * would not explain. */
static bool sender_gains(st_ctx *ctx, const st_history *history, const st_step *step, double least)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            double now = st_as_number(ctx, field->value, NAN),
                   before = earlier_number(ctx, history, step, event, field);
            bool is_own = field->owner == (int32_t)step->agent ||
                          (field->owner == ST_NOBODY && event->agent == step->agent);
            if (is_own && field->player == ST_NOBODY &&
                now - (isnan(before) ? 0 : before) >= least && now < least * least &&
                !(event->flags & ST_EVENT_PERIODIC && isnan(before)))
                return true;
        }
    }
    return false;
}

/* The value that was sent may only come back, as a request's id does. Under another name, it is a
 * count that was zero. */
static bool is_echo(st_ctx *ctx, const st_history *history, const st_step *step,
                    const st_field *field)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_field *sent = history->events[i]->kind == ST_EVENT_SENT
                                   ? st_field_with(ctx, history->events[i], field->value)
                                   : NULL;
        if (sent)
            return strcmp(st_key_of(sent), st_key_of(field)) == 0 ||
                   strchr("0123456789", *st_key_of(field));
    }
    return false;
}

static bool check_debt(st_ctx *ctx, const st_history *history, const st_step *step, double sent)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_news(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            double now = st_as_number(ctx, field->value, NAN);
            bool is_a_peers =
                field->owner == ST_NOBODY ? false : field->owner != (int32_t)step->agent;
            bool peer_pays =
                is_a_peers && now - earlier_number(ctx, history, step, event, field) == sent;
            if ((now == sent && (is_a_peers || is_echo(ctx, history, step, field))) ||
                !(now < 0 || peer_pays) || !st_believes(ctx, "never_negative", field->subject) ||
                !((is_a_peers && now < 0) || sender_gains(ctx, history, step, -sent)))
                continue;
            st_report(
                ctx,
                ST_FINDING(.rule = "negative_amount", .kind = st_sent_type(history, step),
                           .description = st_format(
                               ctx, "The server accepts %.15g from agent-%u, and \"%s\"%s %s %.15g",
                               sent, step->agent, field->subject,
                               is_a_peers ? st_format(ctx, " of agent-%d", field->owner) : "",
                               now < 0 ? "goes below zero, which it never does in honest play, to"
                                       : "falls to",
                               now),
                           .metadata = st_point_at(ctx, i, field)));
            return true;
        }
    }
    return false;
}

static bool is_own(const st_event *event, const st_field *field, uint32_t agent)
{
    return event->agent == agent && st_is_news(event) && field->player == ST_NOBODY &&
           (field->owner == ST_NOBODY || field->owner == (int32_t)agent);
}

/* The sender's latest own number under a key, among the events from `first` up to `end`. */
static double own_number(st_ctx *ctx, const st_history *history, uint32_t agent, const char *key,
                         uint64_t first, uint64_t end)
{
    for (uint64_t i = end; i-- > first;)
        for (uint64_t k = 0; k < history->events[i]->field_count; k++)
            if (is_own(history->events[i], history->events[i]->fields[k], agent) &&
                strcmp(st_key_of(history->events[i]->fields[k]), key) == 0)
                return st_as_number(ctx, history->events[i]->fields[k]->value, NAN);
    return NAN;
}

/* How much the sender's number under `key` falls for each unit that it sent at `path`. A clock
 * rises whatever is sent, so the control's amount must be positive. */
static double price_of(st_ctx *ctx, const st_history *history, const st_step *step,
                       const char *path, const char *key)
{
    const st_event *sent =
        step->first_event < step->end_event ? history->events[step->first_event] : NULL;
    for (uint64_t i = 0; sent && i < sent->field_count; i++)
        if (strcmp(sent->fields[i]->path, path) == 0 &&
            (*step->how || st_as_number(ctx, sent->fields[i]->value, 0) > 0))
            return (own_number(ctx, history, step->agent, key, 0, step->first_event) -
                    own_number(ctx, history, step->agent, key, step->first_event,
                               step->end_event)) /
                   st_as_number(ctx, sent->fields[i]->value, NAN);
    return NAN;
}

/* What the action costs in the control, it now pays at the same rate. Nothing goes below zero. */
static void check_refund(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
{
    const st_history *history = experiment->history, *control = experiment->control;
    const st_step *step = history->steps[index];
    const st_field *sent = st_field_with(ctx, history->events[step->first_event], step->value);
    for (uint64_t i = step->first_event; sent && i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            if (!is_own(event, field, step->agent) ||
                (field->owner == ST_NOBODY && event->flags & ST_EVENT_PERIODIC) ||
                !st_believes(ctx, "never_negative", field->subject))
                continue;
            double price = price_of(ctx, history, step, sent->path, st_key_of(field));
            if (!(price >= 1) || (control && (index >= control->step_count ||
                                              price_of(ctx, control, control->steps[index],
                                                       sent->path, st_key_of(field)) != price)))
                continue;
            double amount = st_as_number(ctx, step->value, 0);
            st_report(ctx,
                      ST_FINDING(.rule = "negative_amount", .kind = st_sent_type(history, step),
                                 .description = st_format(
                                     ctx,
                                     "The server accepts %.15g from agent-%u, and its \"%s\" "
                                     "rises by %.15g. An honest amount lowers it",
                                     amount, step->agent, field->subject, -amount * price),
                                 .metadata = st_point_at(ctx, i, field)));
            return;
        }
    }
}

void check_amount(st_ctx *ctx, const st_experiment *experiment, uint64_t index)
{
    const st_step *step = experiment->history->steps[index];
    if (!check_debt(ctx, experiment->history, step, st_as_number(ctx, step->value, 0)))
        check_refund(ctx, experiment, index);
}
