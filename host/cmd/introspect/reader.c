#include "cmd/introspect/reader.h"

#include "base/text.h"
#include "value/json_read.h"

#include <inttypes.h>

static void go_to_run(struct read_context *context, uint64_t key, const char *name,
                      bool is_streamed)
{
    struct log_facts facts = {name, context->reader->name, .title = context->reader->title};
    context->run = runs_find(context->runs, key, &facts, is_streamed);
}

struct run *read_run(struct read_context *context)
{
    if (!context->run)
        go_to_run(context, hash_text(0, context->place.file), context->place.file,
                  context->reader->is_streamed);
    return context->run;
}

void read_run_named(struct read_context *context, const char *id, bool in_any_file)
{
    go_to_run(
        context,
        hash_text(hash_text(1, in_any_file ? context->reader->name : context->place.file), id),
        arena_printf(&context->scratch, "%s, %.80s", context->place.file, id), false);
}

void read_new_run(struct read_context *context)
{
    read_run_named(context,
                   arena_printf(&context->scratch, "run %" PRIu64, ++context->runs_in_file), false);
}

void read_entry(struct read_context *context, struct entry entry)
{
    entry.is.place = entry.is.place.file ? entry.is.place : context->place;
    entry.is.place.item = entry.is.place.item ? entry.is.place.item : context->item_in_file;
    runs_add(context->runs, read_run(context), &entry);
}

const char *first_text(const st_value *object, const char *keys)
{
    ST_EACH (key, keys) {
        const char *text = value_text(value_get(object, key));
        if (text && *text)
            return text;
    }
    return NULL;
}

const st_value *first_array(const st_value *object, const char *keys)
{
    ST_EACH (key, keys)
        if (value_type(value_get(object, key)) == ST_ARRAY)
            return value_get(object, key);
    return NULL;
}

bool check_agent_name(const char *name, struct error *error)
{
    return !name || strlen(name) <= SIGNAL_NAME_LIMIT ||
           fail(error, "an agent's name is longer than the limit of %d bytes", SIGNAL_NAME_LIMIT);
}

const st_value *first_value(const st_value *root, const char *paths)
{
    ST_EACH (path, paths)
        if (value_type(value_at_path(root, path)) > ST_NULL)
            return value_at_path(root, path);
    return NULL;
}

const st_value *opened(struct arena *arena, const st_value *value)
{
    const st_value *inside =
        value_text(value) ? json_parse(arena, value->text, value->size, NULL) : NULL;
    return inside ? inside : value;
}

const char *receiver_of_transfer(const char *tool)
{
    ST_EACH (start, "transfer_to_\0transfer_back_to_\0")
        if (tool && text_starts_with(tool, start) && tool[strlen(start)])
            return tool + strlen(start);
    return NULL;
}
