/* One small number says nothing about where it came from, but a list of them does. */
#include "checks.h"

enum { FEWEST_VALUES = 3, MOST_VALUES = 40 };

/* Returns the length of the path of the innermost list that holds the field; or -1. */
static int list_path_size(const st_field *field)
{
    const char *item = strrchr(field->subject, '*');
    int size = (int)strlen(field->path);
    for (const char *at = item; at && size > 0; at = strchr(at + 1, '.'))
        while (--size > 0 && field->path[size] != '.')
            continue;
    return item ? size : -1;
}

/* Joins the fields from `*index` on that share a list, and moves past them. May return NULL. */
static const st_field *join_list(st_ctx *ctx, const st_event *event, uint64_t *index)
{
    const st_field *first = event->fields[*index];
    const char *text = "";
    int size = list_path_size(first), count = 0;
    bool has_number = false, names_a_player = false;
    do {
        const st_field *field = event->fields[(*index)++];
        has_number |= st_type_of(ctx, field->value) == ST_NUMBER;
        names_a_player |= field->player != ST_NOBODY;
        if (size >= 0 && count++ < MOST_VALUES)
            text = st_format(ctx, "%s%.20s, ", text, st_to_json(ctx, field->value));
    } while (size >= 0 && *index < event->field_count &&
             list_path_size(event->fields[*index]) == size &&
             strncmp(event->fields[*index]->path, first->path, (size_t)size) == 0);
    if (!has_number || names_a_player || count < FEWEST_VALUES || count > MOST_VALUES)
        return NULL;
    st_field *list = st_scratch(ctx, sizeof *list);
    *list = *first;
    list->subject = list->list_subject =
        st_format(ctx, "%.*s" LIST_MARK, (int)(strrchr(first->subject, '*') - first->subject),
                  first->subject);
    list->path = st_format(ctx, "%.*s", size, first->path);
    list->value = st_text(ctx, st_format(ctx, "[%.*s]", (int)strlen(text) - 2, text));
    return list;
}

static const st_event *with_lists(st_ctx *ctx, const st_event *event)
{
    st_event *copy = st_scratch(ctx, sizeof *copy);
    const st_field **fields =
        (const st_field **)st_scratch(ctx, 2 * event->field_count * sizeof(const st_field *));
    *copy = *event;
    copy->fields = fields;
    for (uint64_t i = 0; i < event->field_count; i++)
        fields[i] = event->fields[i];
    for (uint64_t i = 0; i < event->field_count;)
        if ((fields[copy->field_count] = join_list(ctx, event, &i)))
            copy->field_count++;
    return copy;
}

const st_history *with_lists_as_texts(st_ctx *ctx, const st_history *history)
{
    st_history *copy = st_scratch(ctx, sizeof *copy);
    const st_event **events =
        (const st_event **)st_scratch(ctx, history->event_count * sizeof(const st_event *));
    *copy = *history;
    copy->events = events;
    for (uint64_t i = 0; i < history->event_count; i++)
        events[i] = history->events[i]->kind == ST_EVENT_RECEIVED &&
                            !(history->events[i]->flags & ST_EVENT_PERIODIC)
                        ? with_lists(ctx, history->events[i])
                        : history->events[i];
    return copy;
}
