#include "config/credentials.h"

#include "base/suggest.h"
#include "base/text.h"
#include "config/csv_file.h"
#include "config/settings.h"

#include <ctype.h>

static void suggest_columns(struct suggestion *suggestion, const st_value *row)
{
    for (uint64_t i = 0; i < value_size(row); i++)
        suggest(suggestion, value_key_at(row, i));
}

static void hide_column(struct secrets *secrets, const st_value *rows, const char *column)
{
    for (uint64_t i = 0; i < rows->size; i++) {
        const st_value *cell = value_get(value_at(rows, i), column);
        secrets_add(secrets, cell->text, cell->size);
    }
}

/* An agent that logs in with nothing is refused, which would look like the server's fault. */
static void warn_of_empty_cell(const char *path, const st_value *rows, uint64_t column,
                               uint32_t agent_count)
{
    uint32_t empty = 0, first = 0;
    for (uint32_t agent = 0; agent < agent_count; agent++)
        if (!value_at(value_at(rows, agent), column)->size && !empty++)
            first = agent;
    if (empty && empty < agent_count)
        notice("%s: \"%.60s\" is empty for %u agent%s, first in row %u below the heading", path,
               value_key_at(value_at(rows, 0), column), empty, plural(empty), first + 1);
}

const st_value *credentials_load(struct arena *arena, const char *path, uint32_t agent_count,
                                 const char *secret_columns, struct secrets *secrets,
                                 struct error *error)
{
    const st_value *rows = csv_file_read(arena, path, error), *first = value_at(rows, 0);
    if (!rows)
        return NULL;
    if (rows->size < agent_count) {
        error_set(error, "%s: too few credentials: %u row%s below the heading, for %u agent%s",
                  path, rows->size, plural(rows->size), agent_count, plural(agent_count));
        return NULL;
    }
    for (uint64_t i = 0; i < value_size(first); i++)
        warn_of_empty_cell(path, rows, i, agent_count);
    for (uint64_t i = 0; !secret_columns && i < value_size(first); i++)
        if (secrets_name_suggests_one(value_key_at(first, i)))
            hide_column(secrets, rows, value_key_at(first, i));
    ST_EACH (column, secret_columns ? secret_columns : "") {
        struct suggestion suggestion = {.typed = settings_name(arena, column)};
        if (!value_get(first, suggestion.typed)) {
            suggest_columns(&suggestion, first);
            error_unknown(error, "column", &suggestion);
            error_prefix(error, "%s: secret_columns", path);
            return NULL;
        }
        hide_column(secrets, rows, suggestion.typed);
    }
    return rows;
}

static const char *look_up(struct arena *arena, const char *name, const st_value *row,
                           uint32_t agent, struct error *error)
{
    if (value_get(row, name))
        return value_get(row, name)->text;
    if (strcmp(name, "agent") == 0 || strcmp(name, "name") == 0)
        return arena_printf(arena, "%s%u", *name == 'n' ? "agent-" : "", agent);
    struct suggestion suggestion = {.typed = name};
    suggest_list(&suggestion, "agent\0name\0");
    suggest_columns(&suggestion, row);
    error_unknown(error,
                  row ? "column of the credentials" : "placeholder (there are no --credentials)",
                  &suggestion);
    return NULL;
}

const char *credentials_fill(struct arena *arena, const char *text, const st_value *row,
                             uint32_t agent, bool in_url, struct error *error)
{
    struct buffer filled = {0};
    const char *value = "";
    for (const char *open = NULL, *close = NULL;
         value && (open = strstr(text, "{{")) && (close = strstr(open, "}}")); text = close + 2) {
        buffer_add(&filled, text, (size_t)(open - text));
        value = look_up(
            arena, settings_name(arena, arena_copy(arena, open + 2, (size_t)(close - open - 2))),
            row, agent, error);
        for (const char *at = value; at && *at; at++)
            buffer_printf(&filled,
                          !in_url || isalnum((unsigned char)*at) || strchr("-_.~", *at) ? "%c"
                                                                                        : "%%%02X",
                          (unsigned char)*at);
    }
    const char *result = value ? arena_printf(arena, "%s%s", buffer_text(&filled), text) : NULL;
    buffer_free(&filled);
    return result;
}
