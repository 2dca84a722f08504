/* inih splits long lines, takes indented keys for continuations and cuts quoted values at " ;". So
 * it is shown each line only up to its value, and the value is kept here. */
#include "config/ini_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20, LINE_LIMIT = 64 << 10, SECTION_LIMIT = 49, KEY_LIMIT = 100 };

struct reading {
    struct settings *settings;
    const char *path, *folder;
    char *rest;
    int line;
    char *value; /* of the line that inih is parsing */
    bool failed;
    struct error *error;
};

static bool starts_comment(const char *at)
{
    return *at == ';' || *at == '#';
}

static void cut_comment(char *text)
{
    for (char *at = text; *at; at++) {
        if (isspace((unsigned char)at[0]) && starts_comment(at + 1)) {
            *at = '\0';
            return;
        }
    }
}

/* Strips quotes, if they hold the whole value, and a trailing comment. */
static char *bare_value(char *text)
{
    char *open = text + strspn(text, " \t");
    bool quoted = *open == '"' || *open == '\'';
    for (char *close = open; quoted && (close = strchr(close + 1, *open));) {
        const char *after = close + 1 + strspn(close + 1, " \t");
        if (!*after || starts_comment(after)) {
            *close = '\0';
            return open + 1;
        }
    }
    cut_comment(text);
    return text_trim(text);
}

static bool expand(struct reading *reading, char *text, struct buffer *out)
{
    struct settings *settings = reading->settings;
    for (char *open = NULL; (open = strstr(text, "${"));) {
        char *close = strchr(open, '}');
        if (!close)
            return fail(reading->error, "\"${\" has no closing \"}\"");
        *close = '\0';
        const char *value = getenv(open + 2);
        if (!value)
            return fail(reading->error, "the environment variable %s is not set", open + 2);
        APPEND(settings->environment_values, settings->environment_count) =
            arena_strdup(&settings->arena, value);
        buffer_add(out, text, (size_t)(open - text));
        buffer_add_text(out, value);
        text = close + 1;
    }
    buffer_add_text(out, text);
    return true;
}

static void add(struct reading *reading, const char *section, const char *key, const char *value)
{
    const char *origin =
        arena_printf(&reading->settings->arena, "%s:%d", reading->path, reading->line);
    settings_add(reading->settings, (struct setting){section, key, value, origin, reading->folder});
}

static int on_key(void *user, const char *section, const char *key, const char *empty_value)
{
    (void)empty_value;
    struct reading *reading = user;
    struct buffer value = {0};
    bool ok = *section ? expand(reading, bare_value(reading->value), &value)
                       : fail(reading->error, "\"%s\" is in no section; put [run] above it", key);
    if (ok)
        add(reading, section, key, buffer_text(&value));
    buffer_free(&value);
    reading->failed = !ok;
    return ok;
}

static bool pass_heading(struct reading *reading, char *line, char *out, size_t room)
{
    char *rest = line + 1, *name = text_trim(strsep(&rest, "]"));
    if (!rest || !*name || (*text_trim(rest) && !starts_comment(text_trim(rest))))
        return fail(reading->error, "expected a section's name, such as [run]");
    if (strlen(name) > SECTION_LIMIT)
        return fail(reading->error, "a section's name is at most %d bytes", SECTION_LIMIT);
    add(reading, name, NULL, "");
    snprintf(out, room, "[%s]", name);
    return true;
}

/* Text that was pasted from a web page has no-break spaces where its blanks were. */
static void replace_no_break_spaces(char *text)
{
    for (char *at = text; (at = strstr(at, "\xC2\xA0"));) {
        *at++ = ' ';
        memmove(at, at + 1, strlen(at));
    }
}

static bool pass_line(struct reading *reading, char *line, char *out, size_t room)
{
    if (strlen(line) > LINE_LIMIT)
        return fail(reading->error, "the line is longer than the limit of 64 KiB");
    replace_no_break_spaces(line);
    line = text_trim(line);
    *out = '\0';
    if (!*line || starts_comment(line))
        return true;
    if (*line == '[')
        return pass_heading(reading, line, out, room);
    size_t key_size = strcspn(line, "=:");
    if (!line[key_size] || !key_size || key_size > KEY_LIMIT)
        return fail(reading->error, "expected KEY = VALUE, a [section] or a ; comment");
    reading->value = line + key_size + 1;
    snprintf(out, room, "%.*s=", (int)key_size, line);
    return true;
}

static char *next_line(char *out, int room, void *stream)
{
    struct reading *reading = stream;
    if (!reading->rest || reading->failed)
        return NULL;
    reading->line++;
    reading->failed = !pass_line(reading, strsep(&reading->rest, "\n"), out, (size_t)room);
    return reading->failed ? NULL : out;
}

bool ini_file_read(struct settings *settings, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read_text(path, FILE_LIMIT, &text, error);
    if (ok) {
        struct reading reading = {.settings = settings,
                                  .path = path,
                                  .folder = path_folder(&settings->arena, path),
                                  .rest = text.data,
                                  .error = error};
        int refused_line = ini_parse_stream(next_line, &reading, on_key, &reading);
        if (reading.failed)
            ok = fail_in(error, "%s:%d", path, reading.line);
        else if (refused_line)
            ok = fail(error, "%s:%d: expected KEY = VALUE", path, refused_line);
    }
    buffer_free(&text);
    return ok;
}
