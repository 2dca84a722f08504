/* What is made from a report's JSON, and from nothing else. */
#pragma once

#include "base/buffer.h"
#include "value/value.h"

void add_run_page(struct buffer *out, const struct buffer *json);
void add_signals_page(struct buffer *out, const struct buffer *json);
void add_junit(struct buffer *out, const st_value *report);
void add_markdown(struct buffer *out, const st_value *report);
int command_compare(int argc, char **argv);

/* Safe in HTML and XML, in text and in attributes. What would not show becomes an escape. */
void add_markup(struct buffer *out, const char *text);

/* Even a run that failed may have seen only a part. */
bool report_is_conclusive(const st_value *report);
/* These follow a path, and give "" and 0 where there is nothing. */
const char *text_at(const st_value *root, const char *path);
double number_at(const st_value *root, const char *path);

/* The first item of an array under `key`, or the one after `item`; NULL at the end. */
const st_value *item_after(const st_value *root, const char *key, const st_value *item);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_ITEM(item, root, key)                                                                 \
    for (const st_value *item = NULL; (item = item_after(root, key, item));)
/* NOLINTEND(bugprone-macro-parentheses) */
