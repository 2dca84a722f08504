/* A summary for a CI job's page. */
#include "base/clock.h"
#include "output/formats/formats.h"
#include "report/console.h"

#include <math.h>
#include <string.h>

enum { GROUPS_SHOWN = 30 };

/* Returns `text` as a code span, the only place where no renderer makes links or emoji of it. */
static const char *code(struct arena *arena, const char *text, bool in_table)
{
    struct buffer out = {0};
    for (const char *at = printable(arena, text); *at; at++)
        buffer_printf(&out, *at == '`' || (in_table && *at == '|') ? "\\x%02x" : "%c", *at);
    return *text ? arena_printf(arena, "`%s`", arena_take(arena, &out)) : "";
}

static void add_item(struct arena *arena, struct buffer *out, const char *label, const char *text)
{
    static const char prose[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ,;%'";
    buffer_printf(out, "- %s%s\n", label,
                  text[strspn(text, prose)] ? code(arena, text, false) : text);
}

static void add_groups(struct arena *arena, struct buffer *out, const st_value *report)
{
    uint64_t count = value_size(value_get(report, "groups")), left = GROUPS_SHOWN;
    if (count)
        buffer_add_text(out, "\n| Severity | Finding | Rule | Count | Agents | Fingerprint "
                             "|\n|---|---|---|--:|--:|---|\n");
    EACH_ITEM (group, report, "groups") {
        if (!left--)
            break;
        const char *weight = value_truth(value_get(group, "fails")) ? "**" : "";
        buffer_printf(out, "| %s%s%s%s | ", weight, text_at(group, "severity"), weight,
                      *text_at(group, "ignored") ? " (ignored)" : "");
        buffer_printf(out, "%s %s | %s", code(arena, text_at(group, "title"), true),
                      code(arena, text_at(group, "kind"), true),
                      code(arena, text_at(group, "rule"), true));
        buffer_printf(
            out, " | %s | %s | `%s` |\n", count_text((uint64_t)number_at(group, "count")).text,
            count_text((uint64_t)number_at(group, "agents")).text, text_at(group, "fingerprint"));
    }
    if (count > GROUPS_SHOWN)
        buffer_printf(out, "\nAnd %.0f more groups, in `report.json`.\n",
                      (double)(count - GROUPS_SHOWN) + number_at(report, "groupsOmitted"));
}

static void add_figures(struct buffer *out, const st_value *report)
{
    buffer_add_text(out, "\n| Agents | Duration | Sent | Received | Ping p50 | Ping p99 | Seed "
                         "|\n|--:|--:|--:|--:|--:|--:|--:|\n");
    buffer_printf(out, "| %.0f of %.0f | %s ", number_at(report, "agents.connected"),
                  number_at(report, "agents.requested"),
                  time_text((int64_t)number_at(report, "durationMs") * US_PER_MS).text);
    ST_EACH (path, "messages.sent\0messages.received\0")
        buffer_printf(out, "| %s ", count_text((uint64_t)number_at(report, path)).text);
    ST_EACH (path, "latencyMs.p50\0latencyMs.p99\0")
        buffer_printf(out, "| %s ",
                      number_at(report, "latencyMs.count") > 0
                          ? time_text(llround(number_at(report, path) * US_PER_MS)).text
                          : "none");
    int64_t seed = 0;
    value_int(value_get(report, "seed"), &seed);
    buffer_printf(out, "| %lld |\n\n", (long long)seed);
}

void add_markdown(struct buffer *out, const st_value *report)
{
    struct arena arena = {0};
    buffer_printf(out, "## swarmtest: %s\n\n", text_at(report, "verdict"));
    EACH_ITEM (reason, report, "reasons")
        add_item(&arena, out, "", reason->text);
    add_groups(&arena, out, report);
    add_figures(out, report);
    EACH_ITEM (threshold, report, "thresholds")
        if (value_truth(value_get(threshold, "met")))
            add_item(&arena, out, "Met: ", text_at(threshold, "description"));
    EACH_ITEM (note, report, "notes")
        add_item(&arena, out, "", note->text);
    const char *separator = "- Not checked: ";
    EACH_ITEM (detector, report, "detectors") {
        if (!*text_at(detector, "notChecked"))
            continue;
        buffer_printf(out, "%s`%s`", separator, text_at(detector, "name"));
        separator = ", ";
    }
    buffer_add_char(out, '\n');
    arena_free(&arena);
}
