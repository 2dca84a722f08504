#include "policy/references.h"

#include "base/text.h"
#include "policy/repro.h"

#include <stdlib.h>

enum { LONGEST_SHOWN = 120 };

static const st_value *agent_name(struct arena *arena, uint32_t agent)
{
    return value_of_string(arena, arena_printf(arena, "agent-%u", agent));
}

const st_value *reference_to_player(struct arena *arena, uint32_t agent)
{
    return value_of_members(arena, &(st_member){REPRO_PLAYER_KEY, agent_name(arena, agent)}, 1);
}

const st_value *reference_to_field(struct arena *arena, uint32_t agent, uint32_t event_kind,
                                   const char *type, const char *path)
{
    const st_member members[] = {
        {"$from", agent_name(arena, agent)},
        {event_kind == ST_EVENT_SENT ? "sent" : "received", value_of_string(arena, type)},
        {"path", value_of_string(arena, path)}};
    return value_of_members(arena, members, sizeof members / sizeof *members);
}

/* The host keeps an id as text, and the server may want the number that it gave. */
static const st_value *as_received(const st_value *value, const char *id)
{
    int64_t number = 0;
    if (value_int(value, &number) && (*id == '-' || (*id >= '0' && *id <= '9')) &&
        !id[strspn(id, "-0123456789")] && number == strtoll(id, NULL, 10))
        return value;
    const st_value *found = NULL;
    for (uint64_t i = 0; !found && value_type(value) >= ST_ARRAY && i < value->size; i++)
        found = as_received(value_at(value, i), id);
    return value_text(value) && strcmp(value->text, id) == 0 ? value : found;
}

static const st_value *player_id_of(struct history *history, const struct agent *agent)
{
    const char *id = agent->view.player_id;
    const st_value *found = NULL;
    for (size_t i = history->event_count; *id && i-- > 0 && value_type(found) != ST_TEXT;) {
        const st_value *earlier = history->events[i]->kind == ST_EVENT_RECEIVED
                                      ? as_received(history->events[i]->value, id)
                                      : NULL;
        found = earlier ? earlier : found;
    }
    return found || !*id ? found : value_of_string(&history->arena, id);
}

static const st_value *field_of(const struct history *history, uint32_t agent,
                                const st_value *reference)
{
    const char *sent = value_text(value_get(reference, "sent")),
               *path = or_empty(value_text(value_get(reference, "path"))),
               *type = sent ? sent : or_empty(value_text(value_get(reference, "received")));
    for (size_t i = history->event_count; i-- > 0;) {
        const st_event *event = history->events[i];
        if (event->agent == agent && event->kind == (sent ? ST_EVENT_SENT : ST_EVENT_RECEIVED) &&
            strcmp(event->type, type) == 0 && (!*path || value_at_path(event->value, path)))
            return *path ? value_at_path(event->value, path) : event->value;
    }
    return NULL;
}

const st_value *references_resolve(struct history *history, struct agent *const *agents,
                                   const st_value *value)
{
    const st_value *player = value_get(value, REPRO_PLAYER_KEY), *from = value_get(value, "$from");
    int64_t agent = agent_number_of(player ? player : from);
    if (player || from)
        return agent < 0 || agent >= history->agent_count ? NULL
               : player                                   ? player_id_of(history, agents[agent])
                        : field_of(history, (uint32_t)agent, value);
    if (value_type(value) < ST_ARRAY)
        return value;
    st_member *members = arena_alloc(&history->arena, value->size * sizeof *members);
    const st_value **items = arena_alloc(&history->arena, value->size * sizeof(const st_value *));
    for (uint64_t i = 0; i < value->size; i++) {
        if (!(items[i] = references_resolve(history, agents, value_at(value, i))))
            return NULL;
        members[i] = (st_member){value_key_at(value, i), items[i]};
    }
    return value->type == ST_ARRAY ? value_of_items(&history->arena, items, value->size)
                                   : value_of_members(&history->arena, members, value->size);
}

static void describe(struct buffer *out, const st_value *value)
{
    const char *player = value_text(value_get(value, REPRO_PLAYER_KEY)),
               *from = value_text(value_get(value, "$from"));
    int64_t choice = 0;
    if (player || from) {
        const char *path = or_empty(value_text(value_get(value, "path"))),
                   *last = strrchr(path, '.');
        buffer_printf(out, "%s's %s", player ? player : from,
                      player                  ? "id"
                      : last && last[1] > '9' ? last + 1
                      : *path > '9'           ? path
                                              : "value");
    } else if (value_int(value_get(value, CHOICE_KEY), &choice)) {
        buffer_printf(out, "(number %lld of those on offer)", (long long)choice + 1);
    } else if (value_type(value) < ST_ARRAY) {
        json_value(&(struct json_writer){.out = out}, NULL, value);
    } else {
        buffer_add_char(out, value->type == ST_ARRAY ? '[' : '{');
        for (uint64_t i = 0; i < value->size; i++) {
            const char *key = value_key_at(value, i);
            buffer_printf(out, "%s%s%s", i ? ", " : "", or_empty(key), key ? ": " : "");
            describe(out, value_at(value, i));
        }
        buffer_add_char(out, value->type == ST_ARRAY ? ']' : '}');
    }
}

const char *references_describe(struct arena *arena, const st_value *value)
{
    struct buffer text = {0};
    describe(&text, value);
    size_t size = utf8_cut(text.data, text.size, LONGEST_SHOWN);
    const char *shown =
        arena_printf(arena, "%.*s%s", (int)size, text.data, size < text.size ? "…" : "");
    buffer_free(&text);
    return shown;
}
