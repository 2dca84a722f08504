/* A late joiner who is told of a thing as it was before the last change to it. */
#include "checks.h"

enum { SHORTEST_ID = 3 };

/* Under such a key, a change and a snapshot often mean different things. */
#define VAGUE_KEYS "kind\0type\0name\0text\0message\0action\0mode\0value\0"

static bool are_siblings(const st_field *a, const st_field *b)
{
    size_t size = (size_t)(st_key_of(a) - a->path);
    return a != b && size == (size_t)(st_key_of(b) - b->path) &&
           strncmp(a->path, b->path, size) == 0;
}

/* What a message says under the key of `like`, in the only record that has `id`; or NULL. */
static const st_field *said_of(st_ctx *ctx, const st_event *event, const st_field *id,
                               const st_field *like)
{
    const st_field *said = NULL;
    uint32_t count = 0;
    for (uint64_t i = 0; st_is_news(event) && i < event->field_count; i++) {
        const st_field *same = event->fields[i];
        bool is_its_id = strcmp(st_key_of(same), st_key_of(id)) == 0 ||
                         (strcmp(st_key_of(same), "id") == 0 && st_as_text(ctx, id->value));
        for (uint64_t k = 0;
             is_its_id && st_is_same(ctx, same->value, id->value) && k < event->field_count; k++) {
            if (are_siblings(same, event->fields[k]) &&
                strcmp(st_key_of(event->fields[k]), st_key_of(like)) == 0) {
                said = event->fields[k];
                count++;
            }
        }
    }
    return count == 1 ? said : NULL;
}

static bool was_sent(st_ctx *ctx, const st_history *history, const st_step *step,
                     const st_value *value)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (history->events[i]->kind == ST_EVENT_SENT &&
            st_field_with(ctx, history->events[i], value))
            return true;
    return false;
}

/* Whether the last message of the same type about the thing had the stale value. */
static bool was_so_before(st_ctx *ctx, const st_history *history, uint64_t index,
                          const st_field *id, const st_field *stale)
{
    const st_event *now = history->events[index];
    for (uint64_t i = index; i--;) {
        const st_event *event = history->events[i];
        const st_field *said = event->agent == now->agent && strcmp(event->type, now->type) == 0
                                   ? said_of(ctx, event, id, stale)
                                   : NULL;
        if (said)
            return st_is_same(ctx, said->value, stale->value);
    }
    return false;
}

/* The others may since have been told otherwise, and the joiner may get the change as well. */
static void compare(st_ctx *ctx, const st_history *history, uint64_t index, const st_field *id,
                    const st_field *change, const st_step *join)
{
    const st_field *stale = NULL;
    uint64_t place = 0;
    for (uint64_t i = index + 1; i < history->event_count; i++) {
        const st_event *event = history->events[i];
        const st_field *said = said_of(ctx, event, id, change);
        if (said && st_is_same(ctx, said->value, change->value) == (event->agent == join->agent))
            return;
        if (said && event->agent == join->agent) {
            stale = said;
            place = i;
        }
    }
    const st_step *step = history->steps[history->events[index]->step];
    bool was_set = st_as_text(ctx, change->value) && !st_list_has(VAGUE_KEYS, st_key_of(change)) &&
                   was_sent(ctx, history, step, change->value);
    if (!stale || stale->player != ST_NOBODY ||
        !(was_set || was_so_before(ctx, history, index, id, stale)))
        return;
    st_report(ctx, ST_FINDING(.rule = "late_snapshot", .kind = st_sent_type(history, step),
                              .description = st_format(
                                  ctx,
                                  "After %s, the room is told that the %s of %.60s is %.60s, but "
                                  "agent-%u joins and is told that it is %.60s",
                                  step->action, st_key_of(change), st_to_json(ctx, id->value),
                                  st_to_json(ctx, change->value), join->agent,
                                  st_to_json(ctx, stale->value)),
                              .metadata = st_point_at(ctx, place, stale)));
}

/* A thing is what the actor named, what has an id, or the actor itself. */
static bool names_a_thing(st_ctx *ctx, const st_history *history, const st_step *step,
                          const st_field *id)
{
    const char *text = st_as_text(ctx, id->value);
    if (text)
        return id->player != ST_NOBODY ? id->player == (int32_t)step->agent
                                       : strlen(text) >= SHORTEST_ID && strpbrk(text, "0123456789");
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_field *sent = history->events[i]->kind == ST_EVENT_SENT
                                   ? st_field_with(ctx, history->events[i], id->value)
                                   : NULL;
        if (sent && strcmp(st_key_of(sent), st_key_of(id)) == 0 &&
            st_type_of(ctx, id->value) == ST_NUMBER)
            return true;
    }
    return false;
}

/* Numbers and flags often change by themselves, so a change is a text or a null beside a thing. */
void check_stale(st_ctx *ctx, const st_history *history, uint64_t made, uint64_t joined)
{
    const st_step *step = history->steps[made];
    if (made + 1 != joined || !(step->flags & ST_STEP_IS_CHANGE) ||
        history->steps[joined]->time_us - step->time_us > AT_ONCE_US)
        return;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0; st_is_effect(event) && k < event->field_count; k++) {
            const st_field *id = event->fields[k];
            for (uint64_t j = 0; names_a_thing(ctx, history, step, id) && j < event->field_count;
                 j++) {
                const st_field *change = event->fields[j];
                if (are_siblings(id, change) && change->player == ST_NOBODY &&
                    !strchr("0123456789", *st_key_of(change)) &&
                    (st_as_text(ctx, change->value) || st_type_of(ctx, change->value) == ST_NULL))
                    compare(ctx, history, i, id, change, history->steps[joined]);
            }
        }
    }
}
