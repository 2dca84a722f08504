#include "cmd/init/lua_text.h"

#include "base/secrets.h"
#include "base/text.h"
#include "model/words.h"
#include "signal/mapping.h"

#include <ctype.h>
#include <limits.h>

enum { LINE_WIDTH = 110, DEEPEST = 40 };

static const char *quoted(struct arena *arena, const char *text, size_t size)
{
    struct buffer out = {0};
    buffer_add_char(&out, '"');
    for (size_t at = 0, length = 0; at < size; at += length) {
        uint32_t point = 0;
        length = utf8_decode(text + at, size - at, &point);
        if (!length || text_steers_a_terminal(point) || point == 0xA0) {
            buffer_printf(&out, "\\x%02x", (unsigned char)text[at]);
            length = 1;
        } else {
            buffer_printf(&out, "%s%.*s", point == '"' || point == '\\' ? "\\" : "", (int)length,
                          text + at);
        }
    }
    buffer_add_char(&out, '"');
    return arena_take(arena, &out);
}

const char *lua_quoted(struct arena *arena, const char *text)
{
    return quoted(arena, text, strlen(text));
}

static bool is_name(const st_value *key)
{
    const char *text = or_empty(value_text(key));
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *text && !isdigit((unsigned char)*text) && !name_is_lua_keyword(text) &&
           strlen(text) == key->size;
}

const char *lua_key(struct arena *arena, const st_value *key)
{
    return is_name(key) ? arena_printf(arena, "%s = ", key->text)
                        : arena_printf(arena, "[%s] = ", lua_literal(arena, key));
}

const char *lua_index(struct arena *arena, const st_value *key)
{
    return is_name(key) ? arena_printf(arena, ".%s", key->text)
                        : arena_printf(arena, "[%s]", lua_literal(arena, key));
}

static const char *literal(struct arena *arena, const st_value *value, int depth)
{
    if (value->type == ST_TEXT)
        return quoted(arena, value->text, value->size);
    if (value->type == ST_NUMBER && value->form == NUMBER_DIGITS)
        return arena_printf(arena, "json.decode(\"%s\")", value->text);
    if (value->type < ST_ARRAY)
        return value->type == ST_NULL ? "null" : signal_text_of(arena, value);
    if (!value->size || depth == DEEPEST)
        return value->type == ST_ARRAY ? "array()" : "{}";
    struct buffer items = {0};
    for (uint32_t i = 0; i < value->size; i++) {
        const char *key = value_key_at(value, i), *text = value_text(value_at(value, i));
        bool is_secret =
            text && ((text_may_hold_secret(text) && !name_has_word(or_empty(key), PUBLIC_WORDS)) ||
                     (key && strcmp(key, "key") != 0 && secrets_name_suggests_one(key)));
        if (key && text_may_hold_secret(key))
            continue;
        lua_list_add(&items, "%s", key ? lua_key(arena, value_of_string(arena, key)) : "");
        buffer_add_text(&items, is_secret ? "\"\"" : literal(arena, value_at(value, i), depth + 1));
    }
    return arena_printf(arena, "{ %s }", arena_take(arena, &items));
}

const char *lua_literal(struct arena *arena, const st_value *value)
{
    return literal(arena, value, 0);
}

void lua_list_add(struct buffer *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_add_text(list, list->size ? ", " : "");
    buffer_vprintf(list, format, args);
    va_end(args);
}

/* Returns the least nested space at which to break a long line, or NULL if it fits. */
static const char *place_to_break(const char *start, int indent, bool is_comment)
{
    const char *best = NULL;
    int depth = 0, least = INT_MAX;
    bool in_quotes = false;
    for (const char *at = start; *at && *at != '\n'; at++) {
        long column = at - start + indent;
        if (column >= LINE_WIDTH && best)
            return best;
        if (*at == '\\' && in_quotes)
            at++;
        else if (*at == '"' && !is_comment)
            in_quotes = !in_quotes;
        if (!in_quotes && !is_comment)
            depth += (strchr("({", *at) != NULL) - (strchr(")}", *at) != NULL);
        if (*at != ' ' || at == start || in_quotes || !(is_comment || at[-1] == ',') ||
            depth > least)
            continue;
        best = at;
        least = column * 3 > LINE_WIDTH ? depth : INT_MAX;
    }
    return NULL;
}

void lua_line(struct buffer *out, int indent, const char *format, ...)
{
    struct buffer line = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&line, format, args);
    va_end(args);
    const char *start = buffer_text(&line);
    for (; *start == '\n'; start++)
        buffer_add_char(out, '\n');
    bool is_comment = text_starts_with(start, "--");
    buffer_printf(out, "%*s", indent, "");
    for (const char *end = NULL; (end = place_to_break(start, indent, is_comment)); start = end + 1)
        buffer_printf(out, "%.*s\n%*s%s", (int)(end - start), start, indent, "",
                      is_comment ? "-- " : "  ");
    buffer_printf(out, "%s\n", start);
    buffer_free(&line);
}
