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

bool is_still_listed(const st_history *history, uint64_t left, uint64_t last)
{
    const st_step *step = history->steps[left];
    const char *id = history->steps[left - 1]->views[step->agent]->player_id;
    for (uint32_t agent = 0; *id && !*step->action && agent < history->agent_count; agent++)
        if (st_is_present(history, last, agent) &&
            st_list_has(history->steps[last]->views[agent]->players, id))
            return true;
    return false;
}
