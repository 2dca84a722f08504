/* The formats that are derived from a report's JSON alone. */
#pragma once

#include "base/text.h"
#include "value/value.h"

/* `scripts` is a packed list of files in page/. */
void add_page(struct buffer *out, const struct buffer *json, const char *scripts);
void add_junit(struct buffer *out, const st_value *report);
void add_markdown(struct buffer *out, const st_value *report);
int command_compare(int argc, char **argv);

/* Returns the text at a path, or "" if there is none. */
static inline const char *text_at(const st_value *root, const char *path)
{
    return or_empty(value_text(value_at_path(root, path)));
}

/* Returns the number at a path, or 0 if there is none. */
static inline double number_at(const st_value *root, const char *path)
{
    double number = 0;
    value_number(value_at_path(root, path), &number);
    return number;
}

/* Returns the item after `item` in the array under `key`: the first for NULL, NULL at the end. */
static inline const st_value *item_after(const st_value *root, const char *key,
                                         const st_value *item)
{
    const st_value *list = value_get(root, key);
    return value_type(list) == ST_ARRAY
               ? value_at(list, item ? (uint64_t)(item - list->items) + 1 : 0)
               : NULL;
}

/* Whether the run saw everything. Even one that failed may have seen only a part. */
static inline bool report_is_conclusive(const st_value *report)
{
    return st_list_has("pass\0fail\0", text_at(report, "verdict")) &&
           !value_size(value_get(report, "doubts"));
}

static inline bool report_is_hunt(const st_value *report)
{
    return value_type(value_get(report, "hunt")) == ST_OBJECT;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_ITEM(item, root, key)                                                                 \
    for (const st_value *item = NULL; (item = item_after(root, key, item));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the first item of the array under `key` that has `text` at `path`; "" is the item. */
static inline const st_value *item_with(const st_value *root, const char *key, const char *path,
                                        const char *text)
{
    EACH_ITEM (item, root, key)
        if (strcmp(text_at(item, path), text) == 0)
            return item;
    return NULL;
}
