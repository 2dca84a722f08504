/* Tells a game that has rightly ended, or rightly waits, from one that has stopped. */
#include "checks.h"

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

bool may_tell_of_an_end(st_ctx *ctx, const st_history *history, const st_step *left,
                        const st_event *event, const st_history *control)
{
    if (!st_is_news(event) || event->agent == left->agent)
        return false;
    if (!has_message_like(ctx, control, event, NULL))
        return true;
    for (uint64_t k = 0; k < event->field_count; k++) {
        const st_field *field = event->fields[k];
        bool is_old = false;
        for (uint64_t j = 0; j < left->first_event && !is_old; j++)
            is_old = st_field_with(ctx, history->events[j], field->value);
        if (st_as_text(ctx, field->value) && field->player == ST_NOBODY && !is_old &&
            !has_message_like(ctx, control, event, field))
            return true;
    }
    return false;
}

bool is_awaited(const st_ctx *ctx, const st_history *history, uint64_t left, int64_t now_us)
{
    const st_step *step = history->steps[left];
    const char *id = history->steps[left - 1]->views[step->agent]->player_id;
    int64_t window_us = ctx->run->reconnect_window_us;
    bool is_listed = false;
    for (uint32_t agent = 0; *id && !*step->action && agent < history->agent_count; agent++)
        is_listed |=
            st_is_present(history, history->step_count - 1, agent) &&
            st_list_has(history->steps[history->step_count - 1]->views[agent]->players, id);
    return is_listed && (now_us - step->time_us < ST_SECONDS(6) ||
                         (window_us < ST_SECONDS(600) && now_us - step->time_us < window_us));
}

bool has_a_word_of_its_own(st_ctx *ctx, const st_event *event, const st_history *control)
{
    const st_step *last = control->steps[control->step_count - 1];
    for (uint64_t k = 0; k < event->field_count; k++) {
        const st_field *field = event->fields[k];
        bool is_shared = st_type_of(ctx, field->value) == ST_NUMBER || field->player != ST_NOBODY ||
                         field->owner != ST_NOBODY ||
                         strpbrk(st_to_json(ctx, field->value), "0123456789");
        for (uint64_t i = last->first_event; !is_shared && i < last->end_event; i++)
            is_shared = strcmp(control->events[i]->type, event->type) == 0 &&
                        st_field_with(ctx, control->events[i], field->value);
        if (!is_shared)
            return true;
    }
    return false;
}
