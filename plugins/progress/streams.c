/* Periodic messages that stop for one player. */
#include "checks.h"

enum { STREAM_MESSAGES = 4 };

static uint32_t count_from(const st_history *history, uint64_t from, uint64_t end, uint32_t agent,
                           const char *type)
{
    uint32_t count = 0;
    for (uint64_t i = from; i < end; i++)
        count += history->events[i]->agent == agent && st_is_news(history->events[i]) &&
                 (!type || strcmp(history->events[i]->type, type) == 0);
    return count;
}

/* Where a game cannot resume, a player who reconnects is a new one, and may not have been let in.
 */
static bool only_joined(const st_ctx *ctx, const st_history *history, uint32_t agent)
{
    const st_step *move = st_last_move(history, history->step_count - 1, agent);
    if (move && move->kind == ST_STEP_RECONNECTS && !(ctx->run->game_flags & ST_GAME_RESUMES) &&
        !*history->steps[history->step_count - 1]->views[agent]->room)
        return false;
    for (uint64_t i = 0; i < history->step_count; i++)
        if (history->steps[i]->agent == agent &&
            history->steps[i]->flags & (ST_STEP_IS_CHANGE | ST_STEP_MISBEHAVES) &&
            history->steps[i]->kind != ST_STEP_RECONNECTS &&
            !(history->steps[i]->flags & ST_STEP_REFUSED))
            return false;
    return st_is_present(history, history->step_count - 1, agent);
}

/* In honest play, a stream is shared if whenever one player has it, its roommates do too. */
void check_streams(st_ctx *ctx, const st_experiment *experiment)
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
            if (agent == event->agent || !only_joined(ctx, history, agent) ||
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

/* A newcomer gets none of a stream that the first player got while it was alone and idle. */
void check_first_stream(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    const st_step *first = history->steps[0], *last = history->steps[history->step_count - 1],
                  *same = control ? control->steps[control->step_count - 1] : NULL;
    if (first == last || first->kind != ST_STEP_JOINS || last->kind != ST_STEP_JOINS ||
        !only_joined(ctx, history, last->agent) ||
        !count_from(history, last->first_event, last->end_event, last->agent, NULL))
        return;
    for (uint64_t i = first->first_event; i < first->end_event; i++) {
        const st_event *event = history->events[i];
        if (event->flags & ST_EVENT_PERIODIC &&
            count_from(history, first->first_event, i + 1, first->agent, event->type) ==
                STREAM_MESSAGES &&
            event->time_us - first->time_us < history->end_us - last->time_us &&
            !count_from(history, last->first_event, last->end_event, last->agent, event->type) &&
            (!same || count_from(control, same->first_event, same->end_event, last->agent,
                                 event->type) >= STREAM_MESSAGES))
            st_report(ctx, ST_FINDING(.rule = "stalled_stream", .kind = "for a newcomer",
                                      .cooldown_us = ST_ONCE,
                                      .description = st_format(
                                          ctx,
                                          "agent-%u is let in and gets no \"%s\" messages, which "
                                          "the room's first player got from the start",
                                          last->agent, event->type),
                                      .metadata = st_point_at(ctx, last->end_event - 1, NULL)));
    }
}

/* How many messages of a type a player who is still there got in the last second. */
static uint32_t count_at_end(const st_history *history, const char *type)
{
    uint32_t count = 0;
    for (uint64_t i = history->event_count;
         i-- > 0 && history->events[i]->time_us > history->end_us - ST_SECONDS(1);)
        count += strcmp(history->events[i]->type, type) == 0 &&
                 st_is_present(history, history->step_count - 1, history->events[i]->agent);
    return count;
}

/* After the last step, a departure, a stream stops for everybody, and nothing says why. */
void check_stopped_stream(st_ctx *ctx, const st_experiment *experiment)
{
    const st_history *history = experiment->history, *control = experiment->control;
    const st_step *left = history->steps[history->step_count - 1];
    const st_event *tick = NULL;
    /* A stream that begins with an action may rightly end with its player. */
    for (uint64_t i = 0;
         i < left->first_event && history->steps[history->events[i]->step]->kind == ST_STEP_JOINS;
         i++)
        if (history->events[i]->flags & ST_EVENT_PERIODIC &&
            st_is_present(history, history->step_count - 1, history->events[i]->agent))
            tick = history->events[i];
    if (!tick || (left->kind != ST_STEP_LEAVES && left->kind != ST_STEP_DROPS) ||
        history->end_us - left->time_us < ST_SECONDS(2) || count_at_end(history, tick->type) ||
        is_awaited(ctx, history, history->step_count - 1, history->end_us) ||
        (control && (control->step_count != history->step_count ||
                     count_at_end(control, tick->type) < STREAM_MESSAGES)))
        return;
    for (uint64_t i = left->first_event; control && i < left->end_event; i++)
        if (may_tell_of_an_end(ctx, history, left, history->events[i], control) ||
            (st_is_effect(history->events[i]) && history->events[i]->agent != left->agent &&
             has_a_word_of_its_own(ctx, history->events[i], control)))
            return;
    st_report(ctx,
              ST_FINDING(.rule = "stalled_stream", .kind = "for everybody",
                         .description = st_format(
                             ctx,
                             "Once agent-%u has gone, nobody gets \"%s\" messages, and nothing "
                             "says why. When another player goes instead, they go on",
                             left->agent, tick->type),
                         .metadata = st_point_at(ctx, left->end_event - 1, NULL)));
}
