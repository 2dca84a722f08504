#include "value/json_write.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void add_escape(struct buffer *out, uint32_t point)
{
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    const char *known = point && point < 0x80 ? strchr(plain, (int)point) : NULL;
    if (known)
        buffer_add(out, (const char[]){'\\', escaped[known - plain]}, 2);
    else
        buffer_printf(out, "\\u%04x", point);
}

static void add_string(struct buffer *out, const char *text, size_t size)
{
    size_t copied = 0;
    buffer_add_char(out, '"');
    for (size_t at = 0; at < size;) {
        uint32_t point = (unsigned char)text[at];
        size_t length = point < 0x80 ? 1 : utf8_decode(text + at, size - at, &point);
        /* Controls are escaped in full, since JSON gets printed to terminals too. */
        if (!length || point == '"' || point == '\\' || text_steers_a_terminal(point)) {
            buffer_add(out, text + copied, at - copied);
            add_escape(out, length ? point : 0xFFFD);
            copied = at + (length ? length : 1);
        }
        at += length ? length : 1;
    }
    buffer_add(out, text + copied, size - copied);
    buffer_add_char(out, '"');
}

static void new_line(struct json_writer *writer)
{
    buffer_printf(writer->out, "\n%*s", 2 * writer->depth, "");
}

static void begin_entry(struct json_writer *writer, const char *key)
{
    if (writer->after_value)
        buffer_add_char(writer->out, ',');
    if (writer->depth && writer->depth <= writer->indented_depth)
        new_line(writer);
    else if (writer->after_value && writer->indented_depth)
        buffer_add_char(writer->out, ' ');
    if (key) {
        add_string(writer->out, key, strlen(key));
        buffer_add_text(writer->out, writer->indented_depth ? ": " : ":");
    }
    writer->after_value = true;
}

static void begin_container(struct json_writer *writer, const char *key, char bracket)
{
    begin_entry(writer, key);
    buffer_add_char(writer->out, bracket);
    writer->depth++;
    writer->after_value = false;
}

static void end_container(struct json_writer *writer, char bracket)
{
    if (writer->depth-- <= writer->indented_depth && writer->after_value)
        new_line(writer);
    buffer_add_char(writer->out, bracket);
    writer->after_value = true;
}

void json_begin_object(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '{');
}

void json_end_object(struct json_writer *writer)
{
    end_container(writer, '}');
}

void json_begin_array(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '[');
}

void json_end_array(struct json_writer *writer)
{
    end_container(writer, ']');
}

void json_verbatim(struct json_writer *writer, const char *key, const char *json)
{
    begin_entry(writer, key);
    buffer_add_text(writer->out, json);
}

void json_text_sized(struct json_writer *writer, const char *key, const char *text, size_t size)
{
    begin_entry(writer, key);
    add_string(writer->out, text, size);
}

void json_text(struct json_writer *writer, const char *key, const char *text)
{
    if (text)
        json_text_sized(writer, key, text, strlen(text));
    else
        json_verbatim(writer, key, "null");
}

void json_texts(struct json_writer *writer, const char *key, const char *const *texts, size_t count)
{
    json_begin_array(writer, key);
    for (size_t i = 0; i < count; i++)
        json_text(writer, NULL, texts[i]);
    json_end_array(writer);
}

void json_int(struct json_writer *writer, const char *key, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    json_verbatim(writer, key, digits);
}

void json_count(struct json_writer *writer, const char *key, uint64_t count)
{
    json_int(writer, key, (int64_t)count);
}

void json_number(struct json_writer *writer, const char *key, double number)
{
    char digits[32] = "null";
    for (int precision = 15; precision <= 17 && isfinite(number); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    json_verbatim(writer, key, digits);
}

void json_bool(struct json_writer *writer, const char *key, bool truth)
{
    json_verbatim(writer, key, truth ? "true" : "false");
}

void json_value(struct json_writer *writer, const char *key, const st_value *value)
{
    if (!value || value->type == ST_NULL) {
        json_verbatim(writer, key, "null");
    } else if (value->type == ST_BOOL) {
        json_bool(writer, key, value->truth);
    } else if (value->type == ST_TEXT) {
        json_text_sized(writer, key, value->text, value->size);
    } else if (value->type != ST_NUMBER) {
        begin_container(writer, key, value->type == ST_ARRAY ? '[' : '{');
        for (uint32_t i = 0; i < value->size; i++)
            json_value(writer, value_key_at(value, i), value_at(value, i));
        end_container(writer, value->type == ST_ARRAY ? ']' : '}');
    } else if (value->form == NUMBER_INT) {
        json_int(writer, key, value->integer);
    } else if (value->form == NUMBER_DIGITS) {
        json_verbatim(writer, key, value->text);
    } else {
        json_number(writer, key, value->number);
    }
}

char *json_to_text(struct arena *arena, const st_value *value)
{
    struct buffer text = {0};
    json_value(&(struct json_writer){.out = &text}, NULL, value);
    return arena_take(arena, &text);
}
