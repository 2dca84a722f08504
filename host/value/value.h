/* Immutable JSON-shaped values: the SDK's st_value. Every read accepts NULL. */
#pragma once

#include "base/arena.h"

#include <detector.h>

enum number_form {
    NUMBER_DOUBLE,
    NUMBER_INT,
    NUMBER_DIGITS, /* a whole number past 64 bits, kept as its text */
};

struct st_value {
    uint8_t type;
    uint8_t form;
    uint32_t size;
    union {
        bool truth;
        double number;
        int64_t integer;
        const char *text;
        const st_value *items;
        const struct member *members;
    };
};

struct member {
    const char *key;
    st_value value;
};

uint32_t value_type(const st_value *value);
/* "text", "a number" and so on, for messages. */
const char *value_type_name(uint32_t type);
bool value_truth(const st_value *value);
/* value_int() and value_number() leave `out` unchanged when they return false. */
bool value_int(const st_value *value, int64_t *out);
bool value_number(const st_value *value, double *out);
const char *value_text(const st_value *value);
uint64_t value_size(const st_value *value);
const st_value *value_get(const st_value *object, const char *key);
const st_value *value_at(const st_value *container, uint64_t index);
const char *value_key_at(const st_value *object, uint64_t index);
/* Follows "team.0.hp". */
const st_value *value_at_path(const st_value *root, const char *path);
bool value_equal(const st_value *a, const st_value *b);

/* Returns a copy that shares nothing with `value`, and cuts longer texts. NULL for NULL. */
const st_value *value_copy(struct arena *arena, const st_value *value, size_t longest_text);

const st_value *value_null(void);
const st_value *value_of_bool(bool truth);
const st_value *value_of_int(struct arena *arena, int64_t number);
const st_value *value_of_number(struct arena *arena, double number);
const st_value *value_of_text(struct arena *arena, const char *text, size_t size);
/* Returns a text value, or NULL if `text` is NULL. */
const st_value *value_of_string(struct arena *arena, const char *text);
/* Containers share what is inside their items, which must live as long. */
const st_value *value_of_items(struct arena *arena, const st_value *const *items, size_t count);
const st_value *value_of_members(struct arena *arena, const st_member *members, size_t count);
