/* Writes JSON that is always valid UTF-8, whatever bytes it is given. */
#pragma once

#include "base/buffer.h"
#include "value/value.h"

/* Start with {.out = &buffer}. `key` is NULL at the top and inside an array. */
struct json_writer {
    struct buffer *out;
    int indented_depth; /* containers less deep than this put each entry on its own line */
    int depth;
    bool after_value;
};

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);
/* NULL is written as null. */
void json_text(struct json_writer *writer, const char *key, const char *text);
void json_text_sized(struct json_writer *writer, const char *key, const char *text, size_t size);
void json_texts(struct json_writer *writer, const char *key, const char *const *texts,
                size_t count);
void json_int(struct json_writer *writer, const char *key, int64_t number);
void json_count(struct json_writer *writer, const char *key, uint64_t count);
/* The shortest digits that read back the same; null if it is not finite. */
void json_number(struct json_writer *writer, const char *key, double number);
void json_bool(struct json_writer *writer, const char *key, bool truth);
void json_value(struct json_writer *writer, const char *key, const st_value *value);
/* `json` is already JSON. */
void json_verbatim(struct json_writer *writer, const char *key, const char *json);
/* Returns `value` as JSON on one line. */
char *json_to_text(struct arena *arena, const st_value *value);
