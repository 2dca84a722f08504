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

static void add_groups_left_out(struct buffer *out, const st_value *report)
{
    uint64_t count = value_size(value_get(report, "groups"));
    if (count > GROUPS_SHOWN)
        buffer_printf(out, "\nAnd %.0f more groups, in `report.json`.\n",
                      (double)(count - GROUPS_SHOWN) + number_at(report, "groupsOmitted"));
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
    add_groups_left_out(out, report);
}

static void add_hunt_group(struct arena *arena, struct buffer *out, const st_value *report,
                           const st_value *group)
{
    const st_value *example =
        item_with(report, "findings", "fingerprint", text_at(group, "fingerprint"));
    const st_value *metadata = value_get(example, "metadata");
    unsigned number = 0;
    buffer_printf(out, "\n### %s%s: %s %s\n\n", text_at(group, "severity"),
                  *text_at(group, "ignored") ? " (ignored)" : "",
                  code(arena, text_at(group, "title"), false),
                  code(arena, text_at(group, "kind"), false));
    buffer_printf(out, "%s\n\n", code(arena, text_at(example, "description"), false));
    EACH_ITEM (step, metadata, "steps")
        buffer_printf(out, "%u. %s\n", ++number, code(arena, text_at(step, ""), false));
    buffer_printf(out, "\nRule %s, fingerprint `%s`.", code(arena, text_at(group, "rule"), false),
                  text_at(group, "fingerprint"));
    if (*text_at(group, "command"))
        buffer_printf(out, " To see it again: %s", code(arena, text_at(group, "command"), false));
    buffer_add_char(out, '\n');
}

static void add_hunt_groups(struct arena *arena, struct buffer *out, const st_value *report)
{
    uint64_t left = GROUPS_SHOWN;
    EACH_ITEM (group, report, "groups") {
        if (!left--)
            break;
        add_hunt_group(arena, out, report, group);
    }
    add_groups_left_out(out, report);
}

static void end_figures_with_seed(struct buffer *out, const st_value *report)
{
    int64_t seed = 0;
    value_int(value_get(report, "seed"), &seed);
    buffer_printf(out, "| %lld |\n\n", (long long)seed);
}

static void add_hunt_figures(struct arena *arena, struct buffer *out, const st_value *report)
{
    const st_value *hunt = value_get(report, "hunt");
    buffer_add_text(out, "\n| Duration | Episodes | Experiments | Seed |\n|--:|--:|--:|--:|\n");
    buffer_printf(out, "| %s ",
                  time_text((int64_t)number_at(report, "durationMs") * US_PER_MS).text);
    ST_EACH (key, "episodes\0experiments\0")
        buffer_printf(out, "| %s ", count_text((uint64_t)number_at(hunt, key)).text);
    end_figures_with_seed(out, report);
    EACH_ITEM (change, hunt, "changes")
        if (*text_at(change, "neverTried") && number_at(hunt, "honestEpisodes") > 0)
            add_item(arena, out, "Never tried: ",
                     arena_printf(arena, "%s, since %s", text_at(change, "name"),
                                  text_at(change, "neverTried")));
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
    end_figures_with_seed(out, report);
}

void add_markdown(struct buffer *out, const st_value *report)
{
    struct arena arena = {0};
    buffer_printf(out, "## swarmtest: %s\n\n", text_at(report, "verdict"));
    EACH_ITEM (reason, report, "reasons")
        add_item(&arena, out, "", reason->text);
    if (report_is_hunt(report)) {
        add_hunt_groups(&arena, out, report);
        add_hunt_figures(&arena, out, report);
    } else {
        add_groups(&arena, out, report);
        add_figures(out, report);
    }
    EACH_ITEM (threshold, report, "thresholds")
        if (value_truth(value_get(threshold, "met")))
            add_item(&arena, out, "Met: ", text_at(threshold, "description"));
    EACH_ITEM (note, report, "notes")
        if (!report_is_hunt(report) || !text_starts_with(note->text, "to see a finding again"))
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
