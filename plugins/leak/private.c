/* A player's private values that reach another. */
#include "checks.h"

enum {
    SHORTEST_VALUE = 2,
    SHORTEST_TOKEN = 16,
    SHORTEST_UNIQUE = 8,
    SHORTEST_SEALED = 5,
    MOST_PRIVATE = 512,
    LEAST_SUPPORT = 2,
    BURST_US = 150000
};

/* A text that one player got or sent, at a time when nobody else had it. */
struct private_value {
    const st_field *field;
    const st_event *event;
};

static bool had(st_ctx *ctx, const st_history *history, uint64_t end, int64_t agent,
                const st_event *but, const st_value *value)
{
    for (uint64_t i = 0; i < end; i++) {
        const st_event *event = history->events[i];
        if (event != but &&
            (agent < 0 ? event->agent != but->agent || event->kind == ST_EVENT_SENT
                       : event->agent == agent) &&
            st_field_with(ctx, event, value))
            return true;
    }
    return false;
}

/* The end of the messages that went out with this one. A step may last until a timer shows all. */
static uint64_t end_of_burst(const st_history *history, const st_event *event)
{
    const st_step *step = history->steps[event->step];
    uint64_t end = step->first_event;
    while (end < step->end_event && history->events[end]->time_us < event->time_us + BURST_US)
        end++;
    return end;
}

static bool everybody_gets(st_ctx *ctx, const st_history *history, const st_event *event,
                           const st_value *value)
{
    const st_step *step = history->steps[event->step];
    uint64_t end = end_of_burst(history, event);
    for (uint32_t agent = 0; agent < history->agent_count; agent++) {
        bool gets = !st_is_present(history, event->step, agent) ||
                    !st_are_roommates(ctx, step, agent, event->agent);
        for (uint64_t i = step->first_event; !gets && i < end; i++)
            gets = history->events[i]->agent == agent && st_is_news(history->events[i]) &&
                   st_field_with(ctx, history->events[i], value);
        if (!gets)
            return false;
    }
    return true;
}

static bool reaches_another(const st_history *history, const st_step *step, const st_event *like)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (history->events[i]->agent != like->agent &&
            strcmp(history->events[i]->type, like->type) == 0)
            return true;
    return false;
}

/* No refusal is meant to show a secret, so what an honest player gets with one teaches nothing. */
static bool comes_with_a_refusal(const st_history *history, const st_event *event)
{
    const st_step *step = history->steps[event->step];
    return event->flags & ST_MESSAGE_REFUSAL ||
           (step->kind == ST_STEP_ACTS && step->flags & ST_STEP_REFUSED &&
            step->agent == event->agent && st_is_effect(event) &&
            event->time_us - step->time_us < BURST_US && !reaches_another(history, step, event));
}

/* Several messages may give a player one value, so a finding goes by the field's own name. */
static const char *name_of(const st_field *field)
{
    const char *name = field->subject;
    for (const char *at = name; *at; at++)
        if ((*at == ' ' || *at == '.') && at[1] && !strchr("*@[0123456789", at[1]))
            name = at + 1;
    return name;
}

static bool is_a_list(const st_field *field)
{
    return strstr(field->subject, LIST_MARK);
}

/* A list of public things is often new as a whole. It is a hand only if a peer gets its own at
 * once. */
static bool is_dealt(const st_history *history, const st_event *event, const st_field *field)
{
    uint64_t end = end_of_burst(history, event);
    for (uint64_t i = history->steps[event->step]->first_event; i < end; i++)
        for (uint64_t k = 0;
             history->events[i]->agent != event->agent && k < history->events[i]->field_count; k++)
            if (strcmp(history->events[i]->fields[k]->subject, field->subject) == 0)
                return true;
    return false;
}

/* The very message that was meant for the actor reaches another player too. */
static void check_second_copy(st_ctx *ctx, const st_history *history, uint64_t index,
                              const st_field *field)
{
    const st_event *event = history->events[index];
    const st_step *step = history->steps[event->step];
    if (st_believes(ctx, "private", field->subject) < LEAST_SUPPORT ||
        st_believes(ctx, "revealed", field->subject) || is_a_list(field) ||
        st_size_of(ctx, field->value) < SHORTEST_UNIQUE || step->flags & ST_STEP_TOGETHER ||
        step->agent == event->agent || step->views[step->agent]->misbehaved ||
        had(ctx, history, step->first_event, -1, event, field->value) ||
        had(ctx, history, step->first_event, event->agent, NULL, field->value) ||
        (st_is_present(history, event->step, event->agent) &&
         everybody_gets(ctx, history, event, field->value)))
        return;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *own = history->events[i];
        if (own->agent == step->agent && st_is_effect(own) &&
            st_is_same(ctx, own->value, event->value))
            st_report(ctx, ST_FINDING(.rule = "private_leak", .kind = name_of(field),
                                      .key = field->subject, .cooldown_us = ST_ONCE,
                                      .description =
                                          st_format(ctx,
                                                    "agent-%u also gets agent-%u's \"%s\", which "
                                                    "in honest play only one player gets",
                                                    event->agent, own->agent, field->subject),
                                      .metadata = st_point_at(ctx, index, field)));
    }
}

/* Such as a vote or an answer, which the server keeps to itself until all are in. */
static bool may_be_sealed(st_ctx *ctx, const st_history *history, const st_event *event,
                          const st_field *field)
{
    const st_step *step = history->steps[event->step];
    const char *text = st_as_text(ctx, field->value);
    bool is_chosen = false;
    for (uint64_t i = 0; i < st_size_of(ctx, step->params); i++)
        is_chosen |= st_is_same(ctx, st_at(ctx, step->params, i), field->value);
    return is_chosen && step->kind == ST_STEP_ACTS && !(step->flags & ST_STEP_MISBEHAVES) &&
           st_succeeded(step) && text && strlen(text) >= SHORTEST_SEALED &&
           strcmp(text, event->type) != 0 && field->player == ST_NOBODY &&
           !had(ctx, history, end_of_burst(history, event), -1, event, field->value);
}

static size_t find_private(st_ctx *ctx, const st_experiment *experiment,
                           struct private_value *found)
{
    const st_history *history = experiment->history;
    size_t count = 0;
    for (uint64_t i = 0; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        uint32_t roommates = 0;
        if (comes_with_a_refusal(history, event))
            continue;
        for (uint32_t agent = 0; agent < history->agent_count; agent++)
            roommates += agent != event->agent && st_is_present(history, event->step, agent);
        for (uint64_t k = 0;
             event->kind == ST_EVENT_SENT && k < event->field_count && count < MOST_PRIVATE; k++)
            if (may_be_sealed(ctx, history, event, event->fields[k]))
                found[count++] = (struct private_value){event->fields[k], event};
        for (uint64_t k = 0; st_is_effect(event) && k < event->field_count && count < MOST_PRIVATE;
             k++) {
            const st_field *field = event->fields[k];
            const char *text = st_as_text(ctx, field->value);
            if (!text || strlen(text) < SHORTEST_VALUE || field->player != ST_NOBODY ||
                strcmp(text, event->type) == 0 ||
                (is_a_list(field) && !is_dealt(history, event, field)))
                continue;
            bool is_private =
                !had(ctx, history, end_of_burst(history, event), -1, event, field->value);
            /* A short value, such as a card, may have come to another player by chance. */
            bool is_shared =
                !is_private && ((strlen(text) >= SHORTEST_UNIQUE && !is_a_list(field)) ||
                                (roommates && everybody_gets(ctx, history, event, field->value)));
            if (experiment->is_honest && (is_shared || (is_private && roommates)))
                st_learn(ctx, "private", field->subject, is_private);
            if (!experiment->is_honest && !is_private)
                check_second_copy(ctx, history, i, field);
            if (is_private)
                found[count++] = (struct private_value){field, event};
        }
    }
    return count;
}

/* What a latecomer is sent is under test, so it teaches nothing about who may see what. */
static bool is_entering(const st_history *history, const st_event *event)
{
    const st_step *step = history->steps[event->step];
    bool is_under_way = false;
    for (uint64_t i = 0; i < event->step; i++)
        is_under_way |= history->steps[i]->kind == ST_STEP_ACTS;
    return is_under_way && step->agent == event->agent &&
           (step->kind == ST_STEP_JOINS || !st_is_present(history, event->step - 1, event->agent) ||
            !*history->steps[event->step - 1]->views[event->agent]->room !=
                !*step->views[event->agent]->room);
}

static bool was_shown(st_ctx *ctx, const st_history *history, const st_event *event,
                      const struct private_value *own)
{
    for (uint64_t i = 0; i < history->steps[event->step]->first_event; i++)
        if (history->events[i]->agent != own->event->agent &&
            st_field_with(ctx, history->events[i], own->field->value))
            return true;
    return false;
}

/* A showdown follows a move, shows several players' values, or shows those of a player who goes. */
static bool is_no_showdown(st_ctx *ctx, const st_history *history, const st_event *event,
                           const struct private_value *own, const struct private_value *values,
                           size_t count)
{
    const st_step *step = history->steps[event->step];
    if (step->kind == ST_STEP_ACTS || step->agent == own->event->agent ||
        !st_is_present(history, event->step, own->event->agent) ||
        event->time_us - step->time_us > BURST_US)
        return false;
    for (const struct private_value *other = values; other < values + count; other++)
        if (other->event->agent != own->event->agent &&
            strcmp(other->field->subject, own->field->subject) == 0 &&
            had(ctx, history, step->end_event, own->event->agent, NULL, other->field->value))
            return false;
    return true;
}

/* A mutated or raw request may not be known as one, so that its answer comes under another type. */
static bool is_a_garbled_answer(st_ctx *ctx, const st_step *step, const st_event *event,
                                const struct private_value *own)
{
    return (*step->how || step->kind == ST_STEP_SENDS) && step->agent == event->agent &&
           st_is_news(event) && st_believes(ctx, "revealed", own->field->subject);
}

static void check_private(st_ctx *ctx, const st_experiment *experiment, uint64_t index,
                          const struct private_value *values, size_t count)
{
    const st_history *history = experiment->history;
    const st_event *event = history->events[index];
    const st_step *step = history->steps[event->step];
    const st_value *earlier = NULL;
    for (const struct private_value *own = values; own < values + count; own++) {
        const st_value *value = own->field->value;
        const st_field *field = own->event->agent != event->agent && own->event->step < event->step
                                    ? st_field_with(ctx, event, value)
                                    : NULL;
        if (!field || strcmp(field->subject, own->field->subject) == 0)
            continue;
        if (experiment->is_honest && is_entering(history, event))
            continue;
        bool was_sent = own->event->kind == ST_EVENT_SENT;
        if (experiment->is_honest) {
            if (was_sent && everybody_gets(ctx, history, event, value))
                st_learn(ctx, "sealed", own->field->subject, true);
            st_learn(ctx, "reveals", field->subject, true);
            st_learn(ctx, "revealed", own->field->subject, true);
            continue;
        }
        bool is_token = (st_size_of(ctx, value) >= SHORTEST_TOKEN ||
                         (st_size_of(ctx, value) >= SHORTEST_UNIQUE &&
                          strpbrk(st_as_text(ctx, value), "0123456789") &&
                          is_no_showdown(ctx, history, event, own, values, count))) &&
                        !is_a_list(field) && !st_believes(ctx, "revealed", own->field->subject);
        /* The refusal of a bad value may list the words that are allowed. */
        if (was_sent && *step->how && !st_is_news(event))
            continue;
        if (st_believes(ctx, was_sent ? "sealed" : "private", own->field->subject) <
                LEAST_SUPPORT ||
            st_believes(ctx, "reveals", field->subject) ||
            st_believes(ctx, "private", field->subject) ||
            had(ctx, history, index, event->agent, NULL, value) ||
            was_shown(ctx, history, event, own) || is_a_garbled_answer(ctx, step, event, own) ||
            (step->agent == own->event->agent && step->kind == ST_STEP_ACTS) ||
            (!is_token && everybody_gets(ctx, history, event, value)))
            continue;
        /* One short value may match by chance, so it takes two. */
        if (st_size_of(ctx, value) < SHORTEST_UNIQUE && !was_sent &&
            (!earlier || st_is_same(ctx, earlier, value))) {
            earlier = value;
            continue;
        }
        st_report(ctx, ST_FINDING(.rule = "private_leak", .kind = name_of(own->field),
                                  .key = own->field->subject, .cooldown_us = ST_ONCE,
                                  .description = st_format(
                                      ctx,
                                      "agent-%u gets, at \"%s\", what only agent-%u %s at "
                                      "\"%s\". In honest play nobody else gets it that way",
                                      event->agent, field->subject, own->event->agent,
                                      was_sent ? "sent" : "was given", own->field->subject),
                                  .metadata = st_point_at(ctx, index, field)));
    }
}

void check_private_values(st_ctx *ctx, const st_experiment *experiment)
{
    struct private_value values[MOST_PRIVATE];
    st_experiment widened = *experiment;
    widened.history = with_lists_as_texts(ctx, experiment->history);
    size_t count = find_private(ctx, &widened, values);
    for (uint64_t i = 0; i < widened.history->event_count; i++)
        if (widened.history->events[i]->kind == ST_EVENT_RECEIVED &&
            !(experiment->is_honest &&
              comes_with_a_refusal(widened.history, widened.history->events[i])))
            check_private(ctx, &widened, i, values, count);
}
