#include "value/json_read.h"

#include "base/file.h"
#include "base/text.h"
#include "value/json_scan.h"

#include <cJSON.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* cJSON's hooks are process-wide. Outside our own parse they are plain malloc and free. */
static _Thread_local struct arena *parse_arena, *result_arena;

/* cJSON writes a text this long straight into the result, which spares a second copy. */
enum { LONG_TEXT = 4096 };

static void *hooked_alloc(size_t size)
{
    return parse_arena ? arena_alloc(size >= LONG_TEXT ? result_arena : parse_arena, size)
                       : malloc(size);
}

static void hooked_free(void *block)
{
    if (!parse_arena)
        free(block);
}

static void install_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){hooked_alloc, hooked_free});
}

static st_value convert_digits(struct arena *into, const char *digits)
{
    errno = 0;
    int64_t number = strtoll(digits, NULL, 10);
    if (errno != ERANGE)
        return (st_value){.type = ST_NUMBER, .form = NUMBER_INT, .integer = number};
    return (st_value){.type = ST_NUMBER, .form = NUMBER_DIGITS, .text = arena_strdup(into, digits)};
}

static st_value convert_string(struct arena *into, char *text, bool rewritten)
{
    if (rewritten && text[0] == JSON_DIGITS_MARK)
        return convert_digits(into, text + 1);
    size_t size = strlen(text);
    char *copy = size >= LONG_TEXT && result_arena ? text : arena_copy(into, text, size);
    for (size_t i = 0; rewritten && i < size; i++)
        if (copy[i] == JSON_NUL_MARK)
            copy[i] = '\0';
    return (st_value){.type = ST_TEXT, .size = (uint32_t)size, .text = copy};
}

static st_value convert(struct arena *into, const cJSON *node, bool rewritten);

static st_value convert_container(struct arena *into, const cJSON *node, bool rewritten)
{
    uint32_t count = (uint32_t)cJSON_GetArraySize(node), at = 0;
    if (node->type == cJSON_Array) {
        st_value *items = arena_alloc(into, count * sizeof *items);
        for (const cJSON *child = node->child; child; child = child->next)
            items[at++] = convert(into, child, rewritten);
        return (st_value){.type = ST_ARRAY, .size = count, .items = items};
    }
    struct member *members = arena_alloc(into, count * sizeof *members);
    for (const cJSON *child = node->child; child; child = child->next)
        members[at++] =
            (struct member){arena_strdup(into, child->string), convert(into, child, rewritten)};
    return (st_value){.type = ST_OBJECT, .size = count, .members = members};
}

static st_value convert(struct arena *into, const cJSON *node, bool rewritten)
{
    double number = node->valuedouble;
    switch (node->type) {
    case cJSON_False:
    case cJSON_True:
        return *value_of_bool(node->type == cJSON_True);
    case cJSON_Number:
        if (fabs(number) < 0x1p53 && number == (double)(int64_t)number)
            return (st_value){.type = ST_NUMBER, .form = NUMBER_INT, .integer = (int64_t)number};
        return (st_value){.type = ST_NUMBER, .number = number};
    case cJSON_String:
        return convert_string(into, node->valuestring, rewritten);
    case cJSON_Array:
    case cJSON_Object:
        return convert_container(into, node, rewritten);
    default:
        return *value_null();
    }
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static const st_value *parse(struct json_reader *reader, struct arena *into, const char *text,
                             size_t size, bool rewritten)
{
    static pthread_once_t hooks_installed = PTHREAD_ONCE_INIT;
    pthread_once(&hooks_installed, install_hooks);

    const char *end = text;
    parse_arena = &reader->scratch;
    result_arena = into;
    cJSON *root = cJSON_ParseWithLengthOpts(text, size, &end, false);
    parse_arena = NULL;

    /* A plugin that uses cJSON may have replaced our hooks. */
    if (root && !arena_owns(&reader->scratch, root))
        result_arena = NULL;
    st_value *value = NULL;
    end = root ? skip_space(end, text + size) : end;
    if (root && end == text + size) {
        value = arena_alloc(into, sizeof *value);
        *value = convert(into, root, rewritten);
    }
    reader->status = value ? JSON_OK : JSON_INVALID;
    reader->error_offset = (size_t)(end - text);
    if (!result_arena)
        cJSON_Delete(root);
    arena_reset(&reader->scratch);
    return value;
}

static const st_value *refuse(struct json_reader *reader, enum json_status status, size_t offset)
{
    reader->status = status;
    reader->error_offset = offset;
    return NULL;
}

static size_t values_limit(const struct json_reader *reader)
{
    return reader->max_values ? reader->max_values : JSON_VALUES_LIMIT;
}

const st_value *json_read(struct json_reader *reader, struct arena *into, const char *text,
                          size_t size)
{
    size_t valid = utf8_valid_prefix(text, size);
    if (valid < size)
        return refuse(reader, JSON_NOT_UTF8, valid);
    const char *first = skip_space(text, text + size);
    if (first == text + size || !*first || !strchr("{[\"-0123456789tfn", *first))
        return refuse(reader, JSON_INVALID, (size_t)(first - text));
    struct json_shape shape = json_scan(text, size, NULL);
    bool container = *first == '{' || *first == '[';
    if (container && shape.depth > JSON_DEPTH_LIMIT)
        return refuse(reader, JSON_TOO_DEEP, 0);
    if (container && shape.values > values_limit(reader))
        return refuse(reader, JSON_TOO_MANY_VALUES, 0);
    if (reader->is_strict && shape.flaw)
        return refuse(reader, JSON_INVALID, (size_t)(shape.flaw - text));
    if (!shape.needs_rewriting)
        return parse(reader, into, text, size, false);

    struct buffer rewritten = {0};
    json_scan(text, size, &rewritten);
    const st_value *value = parse(reader, into, rewritten.data, rewritten.size, true);
    buffer_free(&rewritten);
    return value;
}

void json_reader_free(struct json_reader *reader)
{
    arena_free(&reader->scratch);
}

struct text_place json_explain(const struct json_reader *reader, const char *text, size_t size,
                               struct error *error)
{
    size_t offset = reader->error_offset < size ? reader->error_offset : size;
    struct text_place place = {1, 1};
    for (size_t i = 0; i < offset; i++)
        place = text[i] == '\n' ? (struct text_place){place.line + 1, 1}
                                : (struct text_place){place.line, place.column + 1};
    size_t from = place.column <= 12 ? offset - (place.column - 1) : offset - 12;
    const char *line_end = memchr(text + offset, '\n', size - offset);
    size_t shown = (line_end ? (size_t)(line_end - text) : size) - from;

    if (reader->status == JSON_NOT_UTF8)
        error_set(error, "the text is not UTF-8");
    else if (reader->status == JSON_TOO_DEEP)
        error_set(error, "JSON nested deeper than the limit of %d", JSON_DEPTH_LIMIT);
    else if (reader->status == JSON_TOO_MANY_VALUES)
        error_set(error, "JSON with more than the limit of %zu values", values_limit(reader));
    else if (skip_space(text, text + size) == text + size)
        error_set(error, "no JSON: it is empty");
    else if (!shown)
        error_set(error, "invalid JSON: it ends too soon");
    else
        error_set(error, "invalid JSON near `%.*s`", (int)utf8_cut(text + from, shown, 36),
                  text + from);
    return place;
}

const st_value *json_parse(struct arena *into, const char *text, size_t size, struct error *error)
{
    struct json_reader reader = {0};
    const st_value *value = json_read(&reader, into, text, size);
    if (!value && error)
        json_explain(&reader, text, size, error);
    json_reader_free(&reader);
    return value;
}

/* Blanks out comments and trailing commas, which editors allow, and keeps every position. */
static void blank_out_extras(char *text)
{
    char *comma = NULL;
    for (char *at = text; *at; at++) {
        char *comment_end = NULL;
        if (at[0] == '/' && at[1] == '/')
            comment_end = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*' && (comment_end = strstr(at + 2, "*/")))
            comment_end += 2;
        for (char *blank = at; comment_end && blank < comment_end; blank++)
            *blank = *blank == '\n' ? '\n' : ' ';
        if ((unsigned char)*at <= ' ')
            continue;
        if (comma && (*at == '}' || *at == ']'))
            *comma = ' ';
        comma = *at == ',' ? at : NULL;
        if (*at != '"')
            continue;
        for (at++; *at && *at != '"'; at++)
            at += at[0] == '\\' && at[1];
        if (!*at)
            return;
    }
}

const st_value *json_read_file(struct arena *into, const char *path, size_t limit,
                               struct error *error)
{
    struct buffer text = {0};
    struct json_reader reader = {.max_values = limit / 16 > JSON_VALUES_LIMIT ? limit / 16 : 0};
    const st_value *value = NULL;
    if (file_read_text(path, limit, &text, error)) {
        blank_out_extras(text.data);
        value = json_read(&reader, into, text.data, text.size);
        if (!value) {
            struct text_place place = json_explain(&reader, text.data, text.size, error);
            error_prefix(error, "%s:%zu:%zu", path, place.line, place.column);
        }
    }
    json_reader_free(&reader);
    buffer_free(&text);
    return value;
}
