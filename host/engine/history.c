#include "engine/history.h"

enum { MOST_ENTRIES = 100000 };

void history_add(const struct agent *agent, enum history_kind kind, const char *type,
                 const st_value *value, uint32_t flags)
{
    struct history *history = agent->thread->session->history;
    if (history->count < MOST_ENTRIES)
        ARENA_APPEND(&history->arena, history->entries, history->count) =
            (struct history_entry){kind,
                                   agent->view.agent,
                                   flags,
                                   agent->thread->now_us,
                                   type ? arena_strdup(&history->arena, type) : NULL,
                                   value_copy(&history->arena, value)};
}
