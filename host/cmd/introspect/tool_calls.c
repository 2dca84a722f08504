#include "cmd/introspect/tool_calls.h"

#include "base/text.h"
#include "value/json_read.h"

#include <stdlib.h>

enum { MOST_OPEN = 256 };

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->key, ((const struct member *)b)->key);
}

static void sort_keys(const st_value *value)
{
    if (!value)
        return;
    if (value->type == ST_OBJECT && value->size)
        qsort((void *)value->members, value->size, sizeof *value->members, by_key);
    for (uint64_t i = 0; value->type >= ST_ARRAY && i < value->size; i++)
        sort_keys(value_at(value, i));
}

/* Equal JSON is not always spelled alike. */
static const char *normalized(struct arena *arena, const char *text)
{
    const st_value *value = text ? json_parse(arena, text, strlen(text), NULL) : NULL;
    if (value_type(value) < ST_ARRAY)
        return text;
    sort_keys(value);
    return json_to_text(arena, value);
}

static void close_call(struct tool_calls *calls, size_t index, const char *result)
{
    struct arena arena = {0};
    const struct entry *call = &calls->open[index];
    record_tool_call(calls->record,
                     &(st_call){sizeof(st_call), ST_CALL_TOOL, call->is.source, call->tool,
                                normalized(&arena, call->is.content), normalized(&arena, result),
                                .place = call->is.place});
    arena_free(&arena);
    memmove(calls->open + index, calls->open + index + 1, (--calls->count - index) * sizeof *call);
    if (calls->count)
        return;
    arena_free(&calls->arena);
    calls->open = NULL;
}

static bool is_answered_by(const struct entry *call, const struct entry *result)
{
    return call->call_id && result->call_id
               ? strcmp(call->call_id, result->call_id) == 0
               : !result->tool || strcmp(call->tool, result->tool) == 0;
}

void tool_calls_add(struct tool_calls *calls, const struct entry *entry)
{
    if (entry->kind == ENTRY_TOOL_CALL) {
        if (calls->count == MOST_OPEN)
            tool_calls_give_up(calls, NULL);
        calls->open =
            calls->open ? calls->open : arena_alloc(&calls->arena, MOST_OPEN * sizeof *entry);
        calls->open[calls->count++] = entry_copy(&calls->arena, entry);
        return;
    }
    size_t index = 0;
    while (index < calls->count && !is_answered_by(&calls->open[index], entry))
        index++;
    if (index < calls->count)
        close_call(calls, index, entry->is.content);
}

void tool_calls_give_up(struct tool_calls *calls, const char *agent)
{
    for (size_t i = 0; i < calls->count;)
        if (!agent || strcmp(calls->open[i].is.source, agent) == 0)
            close_call(calls, i, NULL);
        else
            i++;
}
