/* JSON text to values, exactly: whole numbers keep every digit, and strings their NULs. */
#pragma once

#include "value/value.h"

enum { JSON_DEPTH_LIMIT = 256, JSON_VALUES_LIMIT = 500000 };

enum json_status { JSON_OK, JSON_INVALID, JSON_NOT_UTF8, JSON_TOO_DEEP, JSON_TOO_MANY_VALUES };

/* One for each thread. A zeroed one has the usual limits. */
struct json_reader {
    size_t max_values;
    bool is_strict; /* reject what a browser would, such as 007 or a raw tab in a string */
    struct arena scratch;
    enum json_status status;
    size_t error_offset;
};

/* NULL on failure, with the cause in `reader`. */
const st_value *json_read(struct json_reader *reader, struct arena *into, const char *text,
                          size_t size);
void json_reader_free(struct json_reader *reader);
/* Reads one text with the usual limits. NULL on failure, with the cause in `error` if given. */
const st_value *json_parse(struct arena *into, const char *text, size_t size, struct error *error);

struct text_place {
    size_t line, column;
};

/* Describes the last failure on `text`, and returns where it was, counting from 1. */
struct text_place json_explain(const struct json_reader *reader, const char *text, size_t size,
                               struct error *error);

/* Reads a file that a person wrote. An error names the file, line and column. */
const st_value *json_read_file(struct arena *into, const char *path, size_t limit,
                               struct error *error);
