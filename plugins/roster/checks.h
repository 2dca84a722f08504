#pragma once

#include <experiment.h>

/* A draft that never saw a dropped player removed declares a window at least this long. */
static const int64_t UNKNOWN_WINDOW_US = ST_SECONDS(600);

static inline bool is_first_of_its_list(const st_event *event, uint64_t index)
{
    for (uint64_t k = 0; k < index; k++)
        if (event->fields[k]->player != ST_NOBODY &&
            strcmp(event->fields[k]->list_subject, event->fields[index]->list_subject) == 0)
            return false;
    return event->fields[index]->player != ST_NOBODY;
}

static inline uint32_t players_named(const st_history *history, const st_event *event,
                                     const char *list)
{
    uint32_t count = 0;
    for (uint32_t agent = 0; agent < history->agent_count; agent++)
        count += st_times_named(event, list, agent) > 0;
    return count;
}

void check_overfill(st_ctx *ctx, const st_experiment *experiment);
void check_limit(st_ctx *ctx, const st_history *history);
void check_lost_seat(st_ctx *ctx, const st_experiment *experiment);
void check_shrunken_room(st_ctx *ctx, const st_experiment *experiment);
/* Whether somebody who listed the player has since been told that it is gone. */
bool was_removed(const st_history *history, const st_step *left);
