#include "app/module.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "output/formats/formats.h"
#include "value/json_read.h"

const char *text_at(const st_value *root, const char *path)
{
    const char *text = value_text(value_at_path(root, path));
    return text ? text : "";
}

double number_at(const st_value *root, const char *path)
{
    double number = 0;
    value_number(value_at_path(root, path), &number);
    return number;
}

const st_value *item_after(const st_value *root, const char *key, const st_value *item)
{
    const st_value *list = value_get(root, key);
    return value_type(list) == ST_ARRAY
               ? value_at(list, item ? (uint64_t)(item - list->items) + 1 : 0)
               : NULL;
}

bool report_is_conclusive(const st_value *report)
{
    return st_list_has("pass\0fail\0", text_at(report, "verdict")) &&
           !value_size(value_get(report, "doubts"));
}

static bool write_reports(const char *folder, const struct buffer *json, struct error *error)
{
    static const char *const names[] = {"report.html", "junit.xml", "summary.md"};
    struct arena arena = {0};
    struct json_reader reader = {.max_values = json->size};
    struct buffer files[COUNT_OF(names)] = {{0}};
    const st_value *report = json_read(&reader, &arena, json->data, json->size);
    add_run_page(&files[0], json);
    add_junit(&files[1], report);
    add_markdown(&files[2], report);
    bool ok = report || fail(error, "%s: the report cannot be read back", folder);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ok = ok &&
             file_replace(path_join(&arena, folder, names[i]), files[i].data, files[i].size, error);
        buffer_free(&files[i]);
    }
    json_reader_free(&reader);
    arena_free(&arena);
    return ok;
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION,
                                         .command = command_compare,
                                         .write_reports = write_reports,
                                         .add_signals_page = add_signals_page};
    return &module;
}
