#include "app/module.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/version.h"
#include "output/formats/formats.h"
#include "value/json_read.h"

static bool write_reports(const char *folder, const struct buffer *json, struct error *error)
{
    static const char *const names[] = {"report.html", "junit.xml", "summary.md"};
    struct arena arena = {0};
    struct json_reader reader = {.max_values = json->size};
    struct buffer files[COUNT_OF(names)] = {{0}};
    const st_value *report = json_read(&reader, &arena, json->data, json->size);
    add_page(&files[0], json,
             report_is_hunt(report) ? "parts.js\0findings.js\0sequence.js\0learned.js\0hunt.js\0"
                                    : "parts.js\0findings.js\0charts.js\0run.js\0");
    add_junit(&files[1], report);
    add_markdown(&files[2], report);
    bool ok = report || fail(error, "%s: the report cannot be read back", folder);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ok = report &&
             file_replace(path_join(&arena, folder, names[i]), files[i].data, files[i].size,
                          error) &&
             ok;
        buffer_free(&files[i]);
    }
    json_reader_free(&reader);
    arena_free(&arena);
    return ok;
}

static void add_signals_page(struct buffer *out, const struct buffer *json)
{
    add_page(out, json, "parts.js\0findings.js\0graph.js\0timeline.js\0signals.js\0");
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION,
                                         .command = command_compare,
                                         .write_reports = write_reports,
                                         .add_signals_page = add_signals_page};
    return &module;
}
