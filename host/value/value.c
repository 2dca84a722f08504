#include "value/value.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

uint32_t value_type(const st_value *value)
{
    return value ? value->type : ST_MISSING;
}

const char *value_type_name(uint32_t type)
{
    static const char *const names[] = {"nothing", "null",     "true or false", "a number",
                                        "text",    "an array", "an object"};
    return names[type <= ST_OBJECT ? type : ST_MISSING];
}

bool value_truth(const st_value *value)
{
    return value_type(value) == ST_BOOL && value->truth;
}

bool value_int(const st_value *value, int64_t *out)
{
    if (value_type(value) != ST_NUMBER || value->form == NUMBER_DIGITS)
        return false;
    if (value->form == NUMBER_INT)
        *out = value->integer;
    else if (fabs(value->number) < 0x1p63 && value->number == trunc(value->number))
        *out = (int64_t)value->number;
    else
        return false;
    return true;
}

bool value_number(const st_value *value, double *out)
{
    if (value_type(value) != ST_NUMBER)
        return false;
    if (value->form == NUMBER_DIGITS)
        *out = strtod(value->text, NULL);
    else
        *out = value->form == NUMBER_INT ? (double)value->integer : value->number;
    return true;
}

const char *value_text(const st_value *value)
{
    return value_type(value) == ST_TEXT ? value->text : NULL;
}

uint64_t value_size(const st_value *value)
{
    return value_type(value) >= ST_TEXT ? value->size : 0;
}

const st_value *value_get(const st_value *object, const char *key)
{
    if (value_type(object) != ST_OBJECT || !key)
        return NULL;
    for (uint32_t i = 0; i < object->size; i++)
        if (object->members[i].key[0] == key[0] && strcmp(object->members[i].key, key) == 0)
            return &object->members[i].value;
    return NULL;
}

const st_value *value_at(const st_value *container, uint64_t index)
{
    if (value_type(container) < ST_ARRAY || index >= container->size)
        return NULL;
    return container->type == ST_ARRAY ? &container->items[index]
                                       : &container->members[index].value;
}

const char *value_key_at(const st_value *object, uint64_t index)
{
    return value_type(object) == ST_OBJECT && index < object->size ? object->members[index].key
                                                                   : NULL;
}

static const st_value *step_into(const st_value *value, const char *name, size_t length)
{
    if (value_type(value) == ST_ARRAY && length && strspn(name, "0123456789") == length)
        return value_at(value, strtoull(name, NULL, 10));
    for (uint32_t i = 0; value_type(value) == ST_OBJECT && i < value->size; i++)
        if (strncmp(value->members[i].key, name, length) == 0 && !value->members[i].key[length])
            return &value->members[i].value;
    return NULL;
}

const st_value *value_at_path(const st_value *root, const char *path)
{
    while (root && *path) {
        size_t length = strcspn(path, ".");
        root = step_into(root, path, length);
        path += length + (path[length] == '.');
    }
    return root;
}

static bool numbers_equal(const st_value *a, const st_value *b)
{
    int64_t whole_a = 0, whole_b = 0;
    double real_a = 0, real_b = 0;
    if (a->form == NUMBER_DIGITS && b->form == NUMBER_DIGITS)
        return strcmp(a->text, b->text) == 0;
    if (value_int(a, &whole_a) && value_int(b, &whole_b))
        return whole_a == whole_b;
    return value_number(a, &real_a) && value_number(b, &real_b) && real_a == real_b;
}

bool value_equal(const st_value *a, const st_value *b)
{
    if (!a || !b)
        return a == b;
    if (a->type != b->type || value_size(a) != value_size(b))
        return false;
    if (a->type == ST_BOOL)
        return a->truth == b->truth;
    if (a->type == ST_NUMBER)
        return numbers_equal(a, b);
    if (a->type == ST_TEXT)
        return memcmp(a->text, b->text, a->size) == 0;
    for (uint64_t i = 0; i < value_size(a); i++) {
        const char *key = value_key_at(a, i);
        if (!value_equal(value_at(a, i), key ? value_get(b, key) : value_at(b, i)))
            return false;
    }
    return true;
}

const st_value *value_null(void)
{
    static const st_value null = {.type = ST_NULL};
    return &null;
}

const st_value *value_of_bool(bool truth)
{
    static const st_value both[] = {{.type = ST_BOOL}, {.type = ST_BOOL, .truth = true}};
    return &both[truth];
}

static const st_value *keep(struct arena *arena, st_value value)
{
    st_value *kept = arena_alloc(arena, sizeof *kept);
    *kept = value;
    return kept;
}

const st_value *value_of_int(struct arena *arena, int64_t number)
{
    return keep(arena, (st_value){.type = ST_NUMBER, .form = NUMBER_INT, .integer = number});
}

const st_value *value_of_number(struct arena *arena, double number)
{
    return keep(arena, (st_value){.type = ST_NUMBER, .number = number});
}

const st_value *value_of_text(struct arena *arena, const char *text, size_t size)
{
    return keep(
        arena,
        (st_value){.type = ST_TEXT, .size = (uint32_t)size, .text = arena_copy(arena, text, size)});
}

const st_value *value_of_items(struct arena *arena, const st_value *const *items, size_t count)
{
    st_value *copies = arena_alloc(arena, count * sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = items[i] ? *items[i] : *value_null();
    return keep(arena, (st_value){.type = ST_ARRAY, .size = (uint32_t)count, .items = copies});
}

const st_value *value_of_members(struct arena *arena, const st_member *members, size_t count)
{
    struct member *copies = arena_alloc(arena, count * sizeof *copies);
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].key && members[i].value)
            copies[kept++] =
                (struct member){arena_strdup(arena, members[i].key), *members[i].value};
    return keep(arena, (st_value){.type = ST_OBJECT, .size = kept, .members = copies});
}

const st_value *value_of_string(struct arena *arena, const char *text)
{
    return text ? value_of_text(arena, text, strlen(text)) : NULL;
}

static st_value copied(struct arena *arena, st_value value, size_t longest_text)
{
    if (value.type == ST_NUMBER && value.form == NUMBER_DIGITS) {
        value.text = arena_strdup(arena, value.text);
    } else if (value.type == ST_TEXT) {
        value.size = (uint32_t)utf8_cut(value.text, value.size, longest_text);
        value.text = arena_copy(arena, value.text, value.size);
    } else if (value.type == ST_ARRAY) {
        st_value *items = arena_alloc(arena, value.size * sizeof *items);
        for (uint32_t i = 0; i < value.size; i++)
            items[i] = copied(arena, value.items[i], longest_text);
        value.items = items;
    } else if (value.type == ST_OBJECT) {
        struct member *members = arena_alloc(arena, value.size * sizeof *members);
        for (uint32_t i = 0; i < value.size; i++)
            members[i] = (struct member){arena_strdup(arena, value.members[i].key),
                                         copied(arena, value.members[i].value, longest_text)};
        value.members = members;
    }
    return value;
}

const st_value *value_copy(struct arena *arena, const st_value *value, size_t longest_text)
{
    return value ? keep(arena, copied(arena, *value, longest_text)) : NULL;
}
