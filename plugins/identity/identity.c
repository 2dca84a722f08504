/* Checks that a player cannot act as another by sending that one's id. */
#include "checks.h"

enum { LEAST_SUPPORT = 2 };

static int32_t named_by(const st_field *field)
{
    return field->player != ST_NOBODY ? field->player : field->author;
}

static uint32_t times_named(const st_event *event, const char *list_subject, uint32_t player)
{
    uint32_t count = 0;
    for (uint64_t i = 0; i < event->field_count; i++)
        count += named_by(event->fields[i]) == (int32_t)player &&
                 strcmp(event->fields[i]->list_subject, list_subject) == 0;
    return count;
}

/* Whether a message names a player there more often than the receiver's last one of its type did.
 */
static bool newly_names(const st_history *history, const st_step *step, const st_event *event,
                        const st_field *field, uint32_t player)
{
    uint32_t now = times_named(event, field->list_subject, player);
    for (uint64_t i = step->first_event; strchr(field->subject, '*') && i-- > 0;)
        if (history->events[i]->agent == event->agent && st_is_news(history->events[i]) &&
            strcmp(history->events[i]->type, event->type) == 0)
            return now > times_named(history->events[i], field->list_subject, player);
    return now > 0;
}

/* Returns the player whom a field newly names, or whose entry in a list it changes. */
static int32_t concerned_by(st_ctx *ctx, const st_history *history, const st_step *step,
                            const st_event *event, const st_field *field)
{
    if (named_by(field) != ST_NOBODY)
        return newly_names(history, step, event, field, (uint32_t)named_by(field)) ? named_by(field)
                                                                                   : ST_NOBODY;
    const st_value *earlier = field->owner != ST_NOBODY && strchr(field->subject, '*')
                                  ? st_earlier_value(history, step, event->agent, field)
                                  : NULL;
    return earlier && !st_is_same(ctx, earlier, field->value) ? field->owner : ST_NOBODY;
}

static const char *subject_of(st_ctx *ctx, const st_step *step, const st_field *field)
{
    return st_format(ctx, "%s: %s", step->action, field->subject);
}

static void learn(st_ctx *ctx, const st_history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_effect(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            int32_t player = concerned_by(ctx, history, step, event, field);
            if (player != ST_NOBODY)
                st_learn(ctx, "names_actor", subject_of(ctx, step, field),
                         player == (int32_t)step->agent);
        }
    }
}

/* If anything still names the sender as the one who acted, the peer was taken for a target. */
static void check(st_ctx *ctx, const st_history *history, const st_step *step)
{
    const st_field *blamed = NULL;
    uint64_t told = 0;
    int32_t victim = ST_NOBODY;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_effect(event) && k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            int32_t player = concerned_by(ctx, history, step, event, field);
            if (player == ST_NOBODY ||
                st_believes(ctx, "names_actor", subject_of(ctx, step, field)) < LEAST_SUPPORT)
                continue;
            if (player == (int32_t)step->agent)
                return;
            if (!blamed && event->agent != step->agent) {
                blamed = field;
                victim = player;
                told = i;
            }
        }
    }
    if (blamed)
        st_report(
            ctx,
            ST_FINDING(.rule = "acts_as_another", .kind = st_sent_type(history, step),
                       .description = st_format(
                           ctx,
                           "agent-%u sends %s, and agent-%u is told that agent-%d did it (\"%s\")",
                           step->agent, step->action, history->events[told]->agent, victim,
                           blamed->subject),
                       .metadata = st_point_at(ctx, told, blamed)));
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    for (uint64_t i = 0; i < history->step_count; i++) {
        const st_step *step = history->steps[i];
        if (!*step->action || step->kind == ST_STEP_JOINS)
            continue;
        if (experiment->is_honest && st_succeeded(step))
            learn(ctx, history, step);
        if (strcmp(step->how, "peer") != 0)
            continue;
        st_checked(ctx, 1);
        if (st_succeeded(step))
            check(ctx, history, step);
        else
            check_ticks(ctx, experiment, i);
    }
}

static const st_rule rules[] = {
    {"acts_as_another", "A player can act in another's name", ST_BUG, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "identity",
        .version = "1",
        .help = "In a hunt: a player who acts in another's name",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
