#include "engine/history.h"

enum { MOST_EVENTS = 20000, LONGEST_TEXT = 2048 };

void history_add(struct history *history, st_event event)
{
    if (history->event_count == MOST_EVENTS)
        return;
    event.struct_size = sizeof event;
    event.step = history->step_count ? history->step_count - 1 : 0;
    event.type = arena_strdup(&history->arena, event.type ? event.type : "");
    event.value = value_copy(&history->arena, event.value, LONGEST_TEXT);
    ARENA_APPEND(&history->arena, history->events, history->event_count) =
        memcpy(arena_alloc(&history->arena, sizeof event), &event, sizeof event);
}

void history_note(const struct agent *agent, uint32_t kind, const char *type, const st_value *value,
                  uint32_t flags)
{
    struct history *history = agent->thread->session->history;
    bool is_message = kind == ST_EVENT_SENT || kind == ST_EVENT_RECEIVED;
    if (history && !(is_message && (history->skips_messages || flags & ST_MESSAGE_HEARTBEAT)))
        history_add(history, (st_event){.kind = kind,
                                        .agent = agent->view.agent,
                                        .flags = flags,
                                        .time_us = agent->thread->now_us,
                                        .type = type,
                                        .value = value});
}

/* The key of an object's only member, or else of its first that holds others. */
static const char *key_that_names(const st_value *message)
{
    for (uint64_t i = 0; value_key_at(message, i); i++)
        if (value_size(message) == 1 || value_type(value_at(message, i)) >= ST_ARRAY)
            return value_key_at(message, i);
    return "";
}

const char *sent_type_of(struct arena *arena, const st_plugin *game, const st_value *message)
{
    if (game->sent_type_path && st_list_has("@\0{}\0", game->sent_type_path))
        return key_that_names(message);
    const st_value *type = game->sent_type_path ? value_at_path(message, game->sent_type_path)
                           : value_type(message) == ST_ARRAY ? value_at(message, 0)
                                                             : value_get(message, "type");
    if (value_type(message) == ST_TEXT)
        return arena_copy(arena, message->text, strcspn(message->text, " "));
    return value_type(type) == ST_TEXT || value_type(type) == ST_NUMBER
               ? signal_text_of(arena, type)
               : "";
}
