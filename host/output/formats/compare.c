/* swarmtest compare */
#include "app/workspace.h"
#include "base/file.h"
#include "base/memory.h"
#include "output/formats/formats.h"
#include "report/console.h"
#include "report/report_json.h"
#include "value/json_read.h"

enum { FILE_LIMIT = 256 << 20, COMPARISON_FORMAT = 1 };

/* A finding that a later run could not have seen is not known to be fixed. */
enum change { NEW, LASTING, FIXED, UNCHECKED, CHANGES };
static const char *const change_names[] = {"new", "lasting", "fixed", "unchecked"};

struct comparison {
    const st_value *old, *new;
    const st_value *old_runs, *new_runs; /* the figures of `introspect`; or NULL */
    const st_value **groups[CHANGES];
    size_t counts[CHANGES];
};

static const st_option option_table[] = {
    {"fail_on", OPTION_SEVERITY, 0, "warning", 0, 0,
     "SEVERITY\tThe least at which a new finding fails"},
    {0},
};

static const struct command compare_command = {
    .usage = "Usage: swarmtest compare OLD.json NEW.json [FLAGS]\n\nShows new, lasting and fixed "
             "findings, and how latency changed. Exits 1 on a new finding,\nand 3 if there is none "
             "but the new run was inconclusive. A report's folder will do for its file.\n",
    .groups = (const struct flag_group[]){{"compare", option_table, NULL},
                                          {"run", run_option_table, "json\0"},
                                          {0}},
    .operand_count = 2,
};

static bool check_report(const st_value *report, struct error *error)
{
    if (value_type(value_get(report, "groups")) != ST_ARRAY || !*text_at(report, "verdict") ||
        number_at(report, "format") < 1)
        return fail(
            error,
            "it is not a swarmtest report, which has \"format\", \"verdict\" and \"groups\"");
    if (number_at(report, "format") > REPORT_FORMAT)
        return fail(
            error,
            "it is of format version %.0f, and this swarmtest reads version %d; upgrade swarmtest",
            number_at(report, "format"), REPORT_FORMAT);
    EACH_ITEM (group, report, "groups")
        if (!*text_at(group, "fingerprint"))
            return fail(error, "it is not a swarmtest report: a group has no fingerprint");
    return true;
}

static const st_value *read_report(struct arena *arena, const char *path, struct error *error)
{
    struct buffer text = {0};
    struct json_reader reader = {.max_values = FILE_LIMIT / 8};
    const st_value *report = NULL;
    path = folder_exists(path) ? path_join(arena, path, "report.json") : path;
    if (file_read_text(path, FILE_LIMIT, &text, error) &&
        !(report = json_read(&reader, arena, text.data, text.size))) {
        struct text_place place = json_explain(&reader, text.data, text.size, error);
        error_prefix(error, "%s:%zu:%zu: it is not a swarmtest report", path, place.line,
                     place.column);
    }
    json_reader_free(&reader);
    buffer_free(&text);
    return report && (check_report(report, error) || fail_in(error, "%s", path)) ? report : NULL;
}

/* One of the two reports may be from a version that gave the group another fingerprint. */
static const st_value *same_group(const st_value *report, const st_value *group)
{
    const char *now = text_at(group, "fingerprint"), *former = text_at(group, "formerFingerprint");
    EACH_ITEM (other, report, "groups")
        if (strcmp(text_at(other, "fingerprint"), now) == 0 ||
            strcmp(text_at(other, "fingerprint"), former) == 0 ||
            strcmp(text_at(other, "formerFingerprint"), now) == 0)
            return other;
    return NULL;
}

static int64_t severity_of(const st_value *group)
{
    uint32_t severity = ST_WARNING;
    while (severity < ST_CRASH && strcmp(text_at(group, "severity"), severity_name(severity)) != 0)
        severity++;
    return group ? severity : 0;
}

static bool had_chaos(const st_value *report)
{
    return value_size(value_at_path(report, "coverage.misbehaviours")) > 0;
}

static bool may_need_chaos(const st_value *report, const st_value *group)
{
    bool needs = false;
    EACH_ITEM (finding, report, "findings") {
        if (strcmp(text_at(finding, "fingerprint"), text_at(group, "fingerprint")) != 0)
            continue;
        if (!value_at_path(finding, "misbehaviours.0"))
            return false;
        needs = true;
    }
    return needs;
}

/* Whether the new run could have found this group of the old one. */
static bool was_checked(const struct comparison *comparison, const st_value *group)
{
    const st_value *detector =
        item_with(comparison->new, "detectors", "name", text_at(group, "category"));
    return (number_at(detector, "checks") > 0 || !value_get(comparison->new, "detectors")) &&
           (had_chaos(comparison->new) || !may_need_chaos(comparison->old, group));
}

/* Lists each group under its change. A group whose severity rose counts as new. */
static void classify(struct arena *arena, struct comparison *comparison, bool is_conclusive)
{
    EACH_ITEM (group, comparison->new, "groups") {
        enum change change =
            severity_of(group) > severity_of(same_group(comparison->old, group)) ? NEW : LASTING;
        ARENA_APPEND(arena, comparison->groups[change], comparison->counts[change]) = group;
    }
    EACH_ITEM (group, comparison->old, "groups") {
        enum change change = is_conclusive && was_checked(comparison, group) ? FIXED : UNCHECKED;
        if (!same_group(comparison->new, group))
            ARENA_APPEND(arena, comparison->groups[change], comparison->counts[change]) = group;
    }
}

static void print_group(struct console *console, const struct comparison *comparison,
                        const st_value *group, enum change change)
{
    static const enum style styles[] = {STYLE_RED, STYLE_YELLOW, STYLE_GREEN, STYLE_YELLOW};
    console_add(console, styles[change], "%-10s", change_names[change]);
    console_add(console, STYLE_PLAIN, "%-8s %s  %s", text_at(group, "severity"),
                text_at(group, "fingerprint"), text_at(group, "title"));
    if (*text_at(group, "kind"))
        console_add(console, STYLE_PLAIN, " (%s)", text_at(group, "kind"));
    console_line(console, STYLE_DIM, "  %.0f -> %.0f%s",
                 number_at(same_group(comparison->old, group), "count"),
                 number_at(same_group(comparison->new, group), "count"),
                 *text_at(group, "ignored") ? ", ignored" : "");
}

static void print_latency(struct console *console, const char *label, const st_value *old,
                          const st_value *new)
{
    if (number_at(old, "latencyMs.count") <= 0 || number_at(new, "latencyMs.count") <= 0)
        return;
    console_add(console, STYLE_PLAIN, "%-18s", label);
    ST_EACH (key, "p50\0p99\0") {
        double before = number_at(value_get(old, "latencyMs"), key),
               after = number_at(value_get(new, "latencyMs"), key);
        console_add(console, STYLE_PLAIN, "  %s %.3g -> %.3g ms", key, before, after);
        if (before > 0)
            console_add(console, STYLE_DIM, " (%+.0f%%)", 100 * (after / before - 1));
    }
    console_end_line(console);
}

static double failed_runs(const st_value *result)
{
    double count = 0;
    EACH_ITEM (run, result, "runs")
        count += strcmp(text_at(run, "verdict"), "fail") == 0;
    return count;
}

/* For results of `introspect`. They may hold different numbers of runs, so amounts are for each. */
static const st_value *figures_of_runs(struct arena *arena, const st_value *result)
{
    double runs = (double)value_size(value_get(result, "runs")), each = runs > 0 ? runs : 1;
    const st_member figures[] = {
        {"runs", value_of_number(arena, runs)},
        {"failedRuns", value_of_number(arena, failed_runs(result))},
        {"signalsPerRun", value_of_number(arena, number_at(result, "eventCount") / each)},
        {"tokensPerRun", value_of_number(arena, number_at(result, "cost.tokens") / each)},
        {"costPerRun", value_of_number(arena, number_at(result, "cost.cost") / each)}};
    return value_get(result, "eventCount") ? value_of_members(arena, figures, COUNT_OF(figures))
                                           : NULL;
}

static void print_runs(struct console *console, const st_value *old, const st_value *new)
{
    static const char *const labels[] = {"Runs", "Failed runs", "Signals per run", "Tokens per run",
                                         "Cost per run"};
    for (uint64_t i = 0; old && new &&i < COUNT_OF(labels); i++) {
        double before = number_at(old, value_key_at(old, i)),
               after = number_at(new, value_key_at(old, i));
        if (before == 0 && after == 0)
            continue;
        console_add(console, STYLE_PLAIN, "%-18s  %.7g -> %.7g", labels[i], before, after);
        console_line(console, STYLE_DIM, before > 0 ? " (%+.0f%%)" : "",
                     100 * (after / before - 1));
    }
}

static void print_text(const struct comparison *comparison)
{
    struct console console = console_for(stdout);
    const size_t *counts = comparison->counts;
    for (enum change change = 0; change < CHANGES; change++)
        for (size_t i = 0; i < counts[change]; i++)
            print_group(&console, comparison, comparison->groups[change][i], change);
    print_runs(&console, comparison->old_runs, comparison->new_runs);
    print_latency(&console, "Ping latency", comparison->old, comparison->new);
    EACH_ITEM (action, comparison->new, "byAction")
        print_latency(&console, text_at(action, "name"),
                      item_with(comparison->old, "byAction", "name", text_at(action, "name")),
                      action);
    console_add(&console, STYLE_BOLD, "%zu new, %zu lasting, %zu fixed", counts[NEW],
                counts[LASTING], counts[FIXED]);
    if (counts[UNCHECKED])
        console_add(&console, STYLE_BOLD, ", %zu that the new run could not check",
                    counts[UNCHECKED]);
    console_end_line(&console);
}

static void print_json(const struct comparison *comparison)
{
    struct buffer out = {0};
    struct json_writer writer = {.out = &out, .indented_depth = 2};
    json_begin_object(&writer, NULL);
    json_int(&writer, "format", COMPARISON_FORMAT);
    for (enum change change = 0; change < CHANGES; change++) {
        json_begin_array(&writer, change_names[change]);
        for (size_t i = 0; i < comparison->counts[change]; i++)
            json_value(&writer, NULL, comparison->groups[change][i]);
        json_end_array(&writer);
    }
    if (comparison->old_runs && comparison->new_runs) {
        json_begin_object(&writer, "runs");
        json_value(&writer, "old", comparison->old_runs);
        json_value(&writer, "new", comparison->new_runs);
        json_end_object(&writer);
    }
    json_begin_object(&writer, "latencyMs");
    json_value(&writer, "old", value_get(comparison->old, "latencyMs"));
    json_value(&writer, "new", value_get(comparison->new, "latencyMs"));
    json_end_object(&writer);
    json_end_object(&writer);
    puts(out.data);
    buffer_free(&out);
}

/* Returns why the new run cannot show the old findings to be fixed, or NULL. */
static const char *why_inconclusive(struct arena *arena, const struct comparison *comparison)
{
    const char *game = text_at(comparison->new, "game");
    if (!report_is_conclusive(comparison->new))
        return "that run could not see everything";
    if (!comparison->old_runs != !comparison->new_runs)
        return "only one of the two is a result of introspect";
    if (strcmp(text_at(comparison->old, "game"), game) != 0)
        return arena_printf(arena, "it is of another game, %s", game);
    if (number_at(comparison->old, "actions") > 0 && number_at(comparison->new, "actions") <= 0)
        return "its agents performed no action";
    unsigned before = 0, again = 0;
    EACH_ITEM (action, comparison->old, "byAction") {
        before++;
        again += item_with(comparison->new, "byAction", "name", text_at(action, "name")) != NULL;
    }
    return 2 * again < before
               ? arena_printf(arena, "its agents did only %u of the old run's %u kinds of action",
                              again, before)
               : NULL;
}

static void warn_of_unused_actions(const struct comparison *comparison)
{
    EACH_ITEM (action, comparison->old, "byAction")
        if (!item_with(comparison->new, "byAction", "name", text_at(action, "name")))
            notice("only the old run did %s, so what that led to may not be fixed",
                   text_at(action, "name"));
}

static int compare(struct workspace *workspace, struct error *error)
{
    struct command_line *line = &workspace->line;
    struct arena *arena = &line->flags.arena;
    struct comparison comparison = {0};
    int64_t fail_on = 0;
    if (!(line->second_operand ||
          fail(error, "which reports? Usage: swarmtest compare OLD.json NEW.json")) ||
        !options_set_defaults(arena, option_table, &fail_on, error) ||
        !options_apply(&line->flags, "compare", option_table, &fail_on, error) ||
        !options_apply(&line->flags, "run", run_option_table, &workspace->run, error) ||
        !(comparison.old = read_report(arena, line->operand, error)) ||
        !(comparison.new = read_report(arena, line->second_operand, error)))
        return EXIT_USAGE;
    comparison.old_runs = figures_of_runs(arena, comparison.old);
    comparison.new_runs = figures_of_runs(arena, comparison.new);
    const char *gap = why_inconclusive(arena, &comparison);
    classify(arena, &comparison, !gap);
    bool fails = false;
    for (size_t i = 0; i < comparison.counts[NEW]; i++)
        fails |= !*text_at(comparison.groups[NEW][i], "ignored") &&
                 severity_of(comparison.groups[NEW][i]) >= fail_on;
    (workspace->run.json ? print_json : print_text)(&comparison);
    fflush(stdout);
    if (gap)
        notice("%s shows nothing to be fixed: %s", line->second_operand, gap);
    else
        warn_of_unused_actions(&comparison);
    return fails ? EXIT_FAIL : gap ? EXIT_INCONCLUSIVE : EXIT_PASS;
}

int command_compare(int argc, char **argv)
{
    return command_frame(&compare_command, argc - 1, argv + 1, compare);
}
