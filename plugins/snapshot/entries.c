/* An entry of a snapshot that contradicts what the room was just told about the same thing. */
#include "checks.h"

enum { SHORTEST_ID = 5, FEWEST_KEYS = 3, MOST_IDS = 16, LARGEST_NEWS = 100 };

/* One field of a message. Its record is the fields beside it. */
struct place {
    const st_event *event;
    const st_field *field;
};

static bool is_beside(const st_field *field, const st_field *other)
{
    size_t size = (size_t)(st_key_of(field) - field->path);
    return (size_t)(st_key_of(other) - other->path) == size &&
           strncmp(field->path, other->path, size) == 0;
}

static const st_field *field_beside(struct place place, const char *key)
{
    for (uint64_t i = 0; i < place.event->field_count; i++)
        if (is_beside(place.field, place.event->fields[i]) &&
            strcmp(st_key_of(place.event->fields[i]), key) == 0)
            return place.event->fields[i];
    return NULL;
}

static bool is_a_name(const char *key)
{
    return *key > '9';
}

static bool is_the_type(st_ctx *ctx, const st_event *event, const st_field *field)
{
    const char *text = st_as_text(ctx, field->value);
    return text && strcmp(text, event->type) == 0;
}

static uint32_t record_size(struct place place)
{
    uint32_t size = 0;
    for (uint64_t i = 0; i < place.event->field_count; i++)
        size += is_beside(place.field, place.event->fields[i]);
    return size;
}

/* A short value may match by chance. The records must then have the same keys, and agree on all
 * that the player sent, or else on all but one value, and on one that the server chose. */
static bool is_the_same_thing(st_ctx *ctx, const st_event *sent, struct place told,
                              struct place held)
{
    const char *id = st_as_text(ctx, told.field->value);
    uint32_t keys = 0, differing = 0, differing_sent = 0, agreeing_unsent = 0;
    if (id && strlen(id) >= SHORTEST_ID && strpbrk(id, "0123456789") && !strchr(id, ' ') &&
        *id != '#')
        return true;
    for (uint64_t i = 0; i < told.event->field_count; i++) {
        const st_field *own = told.event->fields[i];
        if (!is_beside(told.field, own) || is_the_type(ctx, told.event, own))
            continue;
        const st_field *twin = field_beside(held, st_key_of(own));
        if (!twin && own->player != ST_NOBODY)
            continue;
        if (!twin)
            return false;
        bool differs = !st_is_same(ctx, own->value, twin->value),
             was_sent = st_field_with(ctx, sent, own->value);
        keys++;
        differing += differs;
        differing_sent += differs && was_sent;
        agreeing_unsent += !differs && !was_sent && own->player == ST_NOBODY;
    }
    return keys >= FEWEST_KEYS && strcmp(st_key_of(told.field), st_key_of(held.field)) == 0 &&
           (!differing_sent || (differing == 1 && agreeing_unsent && keys == record_size(held)));
}

/* Counts the fields that the joiner got, or those of them with the value of `like`. */
static uint64_t count_fields(st_ctx *ctx, const st_history *history, const st_step *join,
                             const st_field *like)
{
    uint64_t count = 0;
    for (uint64_t i = join->first_event; i < join->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0;
             event->agent == join->agent && st_is_effect(event) && k < event->field_count; k++)
            count += !like || (st_is_same(ctx, like->value, event->fields[k]->value) &&
                               (st_type_of(ctx, like->value) == ST_TEXT ||
                                strcmp(st_key_of(like), st_key_of(event->fields[k])) == 0));
    }
    return count;
}

/* The action may have shown in another part of the snapshot. Not if the control's is the same. */
static bool leaves_no_trace(st_ctx *ctx, const st_experiment *experiment, const st_step *join,
                            const st_field *told, struct place held)
{
    const st_history *history = experiment->history, *control = experiment->control;
    for (uint64_t i = 0; i < control->step_count; i++) {
        const st_step *same = control->steps[i];
        for (uint64_t k = same->first_event;
             same->kind == ST_STEP_JOINS && same->agent == join->agent && k < same->end_event;
             k++) {
            const st_field *twin =
                field_beside((struct place){control->events[k], held.field}, st_key_of(held.field));
            if (twin && control->events[k]->agent == join->agent &&
                strcmp(control->events[k]->type, held.event->type) == 0)
                return st_is_same(ctx, twin->value, held.field->value) &&
                       count_fields(ctx, history, join, NULL) ==
                           count_fields(ctx, control, same, NULL) &&
                       count_fields(ctx, history, join, told) ==
                           count_fields(ctx, control, same, told);
        }
    }
    return false;
}

static bool was_told_since(st_ctx *ctx, const st_history *history, uint64_t from,
                           const st_step *join, const st_field *held)
{
    for (uint64_t i = from + 1; i < join->end_event; i++) {
        const st_event *event = history->events[i];
        const st_field *field = event->agent == history->events[from]->agent && st_is_news(event) &&
                                        strcmp(event->type, history->events[from]->type) == 0
                                    ? st_field_with(ctx, event, held->value)
                                    : NULL;
        if (field && strcmp(st_key_of(field), st_key_of(held)) == 0)
            return true;
    }
    return false;
}

static void compare_records(st_ctx *ctx, const st_experiment *experiment, uint64_t joined,
                            uint64_t told_at, const st_field *id, uint64_t held_at,
                            const st_field *twin_id)
{
    const st_history *history = experiment->history;
    const st_step *step = history->steps[joined - 1], *join = history->steps[joined];
    const st_event *news = history->events[told_at], *snapshot = history->events[held_at];
    for (uint64_t i = 0; i < news->field_count; i++) {
        const st_field *told = news->fields[i],
                       *held = field_beside((struct place){snapshot, twin_id}, st_key_of(told));
        if (!held || !is_beside(id, told) || !is_a_name(st_key_of(told)) ||
            is_the_type(ctx, news, told) || told->player != ST_NOBODY ||
            told->author != ST_NOBODY || held->player != ST_NOBODY ||
            st_is_same(ctx, told->value, held->value) ||
            was_told_since(ctx, history, told_at, join, held) ||
            (experiment->control &&
             !leaves_no_trace(ctx, experiment, join, told, (struct place){snapshot, held})))
            continue;
        st_report(ctx,
                  ST_FINDING(.rule = "late_snapshot", .kind = st_sent_type(history, step),
                             .cooldown_us = ST_ONCE,
                             .description = st_format(
                                 ctx,
                                 "After %s the room is told that \"%s\" is %.60s, but agent-%u "
                                 "joins and gets %.60s, as if nothing had happened",
                                 step->action, st_key_of(told), st_to_json(ctx, told->value),
                                 join->agent, st_to_json(ctx, held->value)),
                             .metadata = st_point_at(ctx, held_at, held)));
    }
}

static void find_in_snapshot(st_ctx *ctx, const st_experiment *experiment, uint64_t joined,
                             const st_event *sent, uint64_t told_at, const st_field *id)
{
    const st_history *history = experiment->history;
    const st_step *join = history->steps[joined];
    for (uint64_t i = join->first_event; i < join->end_event; i++) {
        const st_event *event = history->events[i];
        const st_field *found = NULL;
        uint32_t count = 0;
        for (uint64_t k = 0; event->agent == join->agent && st_is_effect(event) &&
                             k < event->field_count && count < 2;
             k++) {
            const st_field *field = event->fields[k];
            if (!strchr(field->subject, '*') || !st_is_same(ctx, field->value, id->value) ||
                !is_the_same_thing(ctx, sent, (struct place){history->events[told_at], id},
                                   (struct place){event, field}))
                continue;
            found = field;
            count++;
        }
        if (count == 1)
            compare_records(ctx, experiment, joined, told_at, id, i, found);
    }
}

/* Whether both messages hold what the player sent, such as a slot's number, in the same places. */
static bool are_about_one_thing(st_ctx *ctx, const st_event *sent, const st_event *news,
                                const st_event *older)
{
    uint32_t shared = 0;
    for (uint64_t i = 0; i < news->field_count; i++) {
        const st_field *field = news->fields[i],
                       *twin = field_beside((struct place){older, field}, st_key_of(field));
        if (field->player != ST_NOBODY || is_the_type(ctx, news, field) ||
            !st_field_with(ctx, sent, field->value))
            continue;
        if (!twin || !st_is_same(ctx, twin->value, field->value))
            return false;
        shared++;
    }
    return shared;
}

static bool had_it_there(st_ctx *ctx, const st_history *history, uint64_t end, struct place held)
{
    for (uint64_t i = 0; i < end; i++) {
        const st_field *twin =
            field_beside((struct place){history->events[i], held.field}, st_key_of(held.field));
        if (twin && strcmp(history->events[i]->type, held.event->type) == 0 &&
            st_is_same(ctx, twin->value, held.field->value))
            return true;
    }
    return false;
}

/* The joiner gets a text that came with event `older_at`, and that the action has replaced. */
static void find_replaced(st_ctx *ctx, const st_experiment *experiment, uint64_t joined,
                          uint64_t older_at, const st_field *gone)
{
    const st_history *history = experiment->history;
    const st_step *step = history->steps[joined - 1], *join = history->steps[joined];
    for (uint64_t i = join->first_event; i < join->end_event; i++) {
        const st_event *event = history->events[i];
        for (uint64_t k = 0;
             event->agent == join->agent && st_is_effect(event) && k < event->field_count; k++) {
            struct place held = {event, event->fields[k]};
            if (!st_is_same(ctx, held.field->value, gone->value) ||
                had_it_there(ctx, history, older_at, held) ||
                (experiment->control && !leaves_no_trace(ctx, experiment, join, NULL, held)))
                continue;
            st_report(ctx, ST_FINDING(.rule = "late_snapshot", .kind = st_sent_type(history, step),
                                      .cooldown_us = ST_ONCE,
                                      .description = st_format(
                                          ctx,
                                          "After %s the room's \"%s\" no longer has %.60s, but "
                                          "agent-%u joins and gets it, as if nothing had happened",
                                          step->action, history->events[older_at]->type,
                                          st_to_json(ctx, gone->value), join->agent),
                                      .metadata = st_point_at(ctx, i, held.field)));
        }
    }
}

static void compare_with_older(st_ctx *ctx, const st_experiment *experiment, uint64_t joined,
                               const st_event *sent, const st_event *news)
{
    const st_history *history = experiment->history;
    for (uint64_t i = history->steps[joined - 1]->first_event; i-- > 0;) {
        const st_event *older = history->events[i];
        if (older->agent != news->agent || !st_is_effect(older) ||
            strcmp(older->type, news->type) != 0 || !are_about_one_thing(ctx, sent, news, older))
            continue;
        /* A message that only adds an event has as many fields each time. */
        for (uint64_t k = 0;
             news->field_count < older->field_count && k < older->field_count && k < LARGEST_NEWS;
             k++)
            if (st_as_text(ctx, older->fields[k]->value) && older->fields[k]->player == ST_NOBODY &&
                strchr(older->fields[k]->subject, '*') &&
                !st_field_with(ctx, news, older->fields[k]->value))
                find_replaced(ctx, experiment, joined, i, older->fields[k]);
        return;
    }
}

/* Every field is compared with every other, so only news about a few things is looked at. */
void check_stale_entry(st_ctx *ctx, const st_experiment *experiment, uint64_t joined)
{
    const st_history *history = experiment->history;
    const st_step *step = history->steps[joined - 1];
    const st_event *sent = history->events[step->first_event];
    uint32_t ids = 0;
    for (uint64_t i = step->first_event; sent->kind == ST_EVENT_SENT && i < step->end_event; i++) {
        const st_event *event = history->events[i];
        if (event->agent == step->agent || !st_is_effect(event) ||
            event->field_count > LARGEST_NEWS)
            continue;
        compare_with_older(ctx, experiment, joined, sent, event);
        for (uint64_t k = 0; k < event->field_count; k++) {
            const st_field *id = event->fields[k];
            if (id->player == ST_NOBODY && is_a_name(st_key_of(id)) &&
                !is_the_type(ctx, event, id) && st_field_with(ctx, sent, id->value) &&
                ids++ < MOST_IDS)
                find_in_snapshot(ctx, experiment, joined, sent, i, id);
        }
    }
}
