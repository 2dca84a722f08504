/* Checks that the game goes on for the others, whatever one player does. */
#include <experiment.h>

enum { STREAM_MESSAGES = 4, BYTES_PER_MIB = 1 << 20, LEAST_GROWTH_MIB = 10, TIMES_THE_CONTROL = 3 };

static bool answered_anybody(const st_history *history, uint64_t silence)
{
    for (uint64_t i = silence;
         i-- > 0 &&
         history->events[silence]->time_us - history->events[i]->time_us < ST_SECONDS(1);)
        if (history->events[i]->kind == ST_EVENT_RECEIVED)
            return true;
    return false;
}

static void check_hang(st_ctx *ctx, const st_history *history)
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

static uint32_t count_from(const st_history *history, uint64_t from, uint64_t end, uint32_t agent,
                           const char *type)
{
    uint32_t count = 0;
    for (uint64_t i = from; i < end; i++)
        count += history->events[i]->agent == agent && st_is_news(history->events[i]) &&
                 (!type || strcmp(history->events[i]->type, type) == 0);
    return count;
}

static bool only_joined(const st_history *history, uint32_t agent)
{
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->agent == agent &&
            history->steps[i]->flags & (ST_STEP_IS_CHANGE | ST_STEP_MISBEHAVES) &&
            history->steps[i]->kind != ST_STEP_RECONNECTS &&
            !(history->steps[i]->flags & ST_STEP_REFUSED))
            return false;
    return st_is_present(history, history->step_count - 1, agent);
}

/* In honest play, a stream is shared if whenever one player has it, its roommates do too. */
static void check_streams(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    const st_step *last = history->steps[history->step_count - 1];
    uint64_t middle = last->first_event + (last->end_event - last->first_event) / 4;
    for (uint64_t i = middle; i < last->end_event; i++) {
        const st_event *event = history->events[i];
        if (!st_is_news(event) || !(event->flags & ST_EVENT_PERIODIC) ||
            count_from(history, i, last->end_event, event->agent, event->type) != STREAM_MESSAGES)
            continue;
        for (uint32_t agent = 0; agent < history->agent_count; agent++) {
            if (agent == event->agent || !only_joined(history, agent) ||
                !st_are_roommates(ctx, last, agent, event->agent))
                continue;
            bool goes_on = count_from(history, middle, last->end_event, agent, event->type) > 0;
            st_checked(ctx, 1);
            if (experiment->is_honest)
                st_learn(ctx, "shared_stream", event->type, goes_on);
            else if (!goes_on && st_believes(ctx, "shared_stream", event->type))
                st_report(ctx, ST_FINDING(.rule = "stalled_stream", .cooldown_us = ST_ONCE,
                                          .description = st_format(
                                              ctx,
                                              "agent-%u gets no more \"%s\" messages, while "
                                              "agent-%u in the same room still does",
                                              agent, event->type, event->agent),
                                          .metadata = st_point_at(ctx, i, NULL)));
        }
    }
}

static bool can_do(const st_history *history, const char *action)
{
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->flags & ST_STEP_IS_TRY &&
            strcmp(history->steps[i]->action, action) == 0 && st_succeeded(history->steps[i]))
            return true;
    return false;
}

/* Such as chat that only a drawing player is refused. It shows nothing about whose turn it is. */
static bool is_open_to_all(const st_history *history, const char *action)
{
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->flags & ST_STEP_IS_TRY &&
            st_is_present(history, i, history->steps[i]->agent) &&
            strcmp(history->steps[i]->action, action) == 0 && !st_succeeded(history->steps[i]))
            return false;
    return true;
}

/* An action is gated if it is refused to one player and then, with nothing done between, allowed to
 * another. */
static void learn_gates(st_ctx *ctx, const st_history *history)
{
    for (uint64_t i = 1; i < history->step_count; i++) {
        const st_step *step = history->steps[i], *before = history->steps[i - 1];
        if (step->flags & before->flags & ST_STEP_IS_TRY &&
            strcmp(step->action, before->action) == 0 && st_succeeded(step) &&
            !st_succeeded(before) && st_is_present(history, i, before->agent) &&
            st_are_roommates(ctx, step, step->agent, before->agent) &&
            st_is_same(ctx, step->params, before->params))
            st_learn(ctx, "gated", step->action, true);
    }
}

/* Returns the last departure before the tries, as an index; or 0. */
static uint64_t departure_in(const st_history *history)
{
    uint64_t found = 0;
    for (uint64_t i = 0; i < history->step_count && !(history->steps[i]->flags & ST_STEP_IS_TRY);
         i++)
        found =
            history->steps[i]->kind == ST_STEP_LEAVES || history->steps[i]->kind == ST_STEP_DROPS
                ? i
                : found;
    return found;
}

static bool has_message_like(st_ctx *ctx, const st_history *history, const st_event *like,
                             const st_field *field)
{
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        if (st_is_news(event) && strcmp(event->type, like->type) == 0 &&
            (!field || st_field_with(ctx, event, field->value)))
            return true;
    }
    return false;
}

/* A game that is rightly over says so: by a type of message, or a word, that the control never has.
 */
static bool tells_of_an_end(st_ctx *ctx, const st_history *history, uint64_t left,
                            const st_history *control)
{
    for (uint64_t i = history->steps[left]->first_event;
         i < history->event_count &&
         !(history->steps[history->events[i]->step]->flags & ST_STEP_IS_TRY);
         i++) {
        const st_event *event = history->events[i];
        if (!st_is_news(event) || event->agent == history->steps[left]->agent)
            continue;
        if (!has_message_like(ctx, control, event, NULL))
            return true;
        for (uint64_t k = 0; k < event->field_count; k++) {
            const st_field *field = event->fields[k];
            bool is_old = false;
            for (uint64_t j = 0; j < history->steps[left]->first_event && !is_old; j++)
                is_old = st_field_with(ctx, history->events[j], field->value);
            if (st_as_text(ctx, field->value) && field->player == ST_NOBODY && !is_old &&
                !has_message_like(ctx, control, event, field))
                return true;
        }
    }
    return false;
}

static void check_stuck(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    uint64_t left = departure_in(history), last = history->step_count - 1, refusal = 0;
    const char *blocked = NULL;
    uint32_t remaining = 0;
    while (last && !(history->steps[last]->flags & ST_STEP_IS_TRY))
        last--;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        remaining += st_is_present(history, last, agent);
    for (uint64_t i = left; left && remaining > 1 && i <= last; i++) {
        const st_step *step = history->steps[i];
        if (!(step->flags & ST_STEP_IS_TRY) || !st_believes(ctx, "gated", step->action) ||
            is_open_to_all(history, step->action))
            continue;
        if (st_succeeded(step))
            return;
        if (!control || can_do(control, step->action)) {
            blocked = step->action;
            refusal = step->end_event - 1;
        }
    }
    if (blocked &&
        !(control && (!departure_in(control) || tells_of_an_end(ctx, history, left, control))))
        st_report(
            ctx, ST_FINDING(.rule = "stuck_room",
                            .description = st_format(
                                ctx,
                                "Once agent-%u has gone, none of the %u others can %s, and nothing "
                                "tells them why. When another player goes instead, they can",
                                history->steps[left]->agent, remaining, blocked),
                            .metadata = st_point_at(ctx, refusal, NULL)));
}

/* In MiB, from the second reading after the last step. */
static double steady_growth(st_ctx *ctx, const st_history *history, uint64_t *last_reading)
{
    double first = 0, last = 0;
    uint32_t readings = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        if (history->events[i]->kind != ST_EVENT_MEMORY ||
            history->events[i]->step + 1 < history->step_count)
            continue;
        double now = st_as_number(ctx, history->events[i]->value, 0) / BYTES_PER_MIB;
        /* The first seconds also fill the socket's buffers. */
        first = ++readings <= 2 ? now : first;
        last = now;
        *last_reading = i;
    }
    return last - first;
}

static void check_memory(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history;
    const st_step *last = history->steps[history->step_count - 1];
    uint64_t reading = 0;
    double growth = last->kind == ST_STEP_STOPS_READING ? steady_growth(ctx, history, &reading) : 0,
           usual =
               experiment->control ? steady_growth(ctx, experiment->control, &(uint64_t){0}) : 0;
    if (growth >= LEAST_GROWTH_MIB && growth >= TIMES_THE_CONTROL * usual)
        st_report(ctx, ST_FINDING(.rule = "unbounded_memory",
                                  .description =
                                      st_format(ctx,
                                                "While agent-%u does not read, the server grows by "
                                                "%.0f MiB in %.0f s. While it reads, by %.0f MiB",
                                                last->agent, growth,
                                                (double)(history->end_us - last->time_us) / 1e6,
                                                usual > 0 ? usual : 0),
                                  .metadata = st_point_at(ctx, reading, NULL)));
}

static void on_experiment(st_ctx *ctx, const st_experiment *experiment)
{
    check_streams(ctx, experiment);
    if (experiment->is_honest) {
        learn_gates(ctx, experiment->history);
        return;
    }
    st_checked(ctx, 1);
    check_hang(ctx, experiment->history);
    check_stuck(ctx, experiment);
    check_memory(ctx, experiment);
}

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
        .help =
            "In a hunt: a server that hangs, a room or a stream that sticks, and unbounded memory",
        .rules = rules,
        .on_experiment = on_experiment,
    };
    return &plugin;
}
