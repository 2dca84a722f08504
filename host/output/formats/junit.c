/* A test case for each rule of each detector, for each threshold, and for the run as a whole. */
#include "output/formats/formats.h"
#include "report/console.h"

#include <string.h>

enum result { PASSED, FAILED, SKIPPED, BROKEN, RESULTS };

struct suite {
    const st_value *report;
    struct arena arena;
    struct buffer cases;
    unsigned counts[RESULTS], total;
};

/* Returns `text` escaped for XML, including attributes and unprintable characters. */
static const char *xml(struct suite *suite, const char *text)
{
    struct buffer out = {0};
    for (const char *at = printable(&suite->arena, text); *at; at++) {
        /* XML has no way to write these two. */
        if (text_starts_with(at, "\xEF\xBF\xBE") || text_starts_with(at, "\xEF\xBF\xBF"))
            buffer_add_text(&out, *(at += 2) == '\xBE' ? "\\ufffe" : "\\uffff");
        else
            buffer_printf(&out, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    }
    return arena_take(&suite->arena, &out);
}

/* `details` is XML already. */
static void add_case(struct suite *suite, const char *class_name, const char *name,
                     enum result result, const char *message, const char *details)
{
    static const char *const tags[] = {"system-out", "failure", "skipped", "error"};
    const char *attribute =
        result == PASSED ? "" : arena_printf(&suite->arena, " message=\"%s\"", xml(suite, message));
    suite->counts[result]++;
    suite->total++;
    buffer_printf(&suite->cases, "    <testcase classname=\"swarmtest.%s\" name=\"%s\" time=\"0\"",
                  xml(suite, class_name), xml(suite, name));
    if (result == PASSED && !*details)
        buffer_add_text(&suite->cases, "/>\n");
    else
        buffer_printf(&suite->cases, ">\n      <%s%s>%s</%s>\n    </testcase>\n", tags[result],
                      attribute, details, tags[result]);
}

static void add_line(struct suite *suite, struct buffer *out, const char *label, const char *text)
{
    if (*text)
        buffer_printf(out, "%s%s\n", label, xml(suite, text));
}

static void describe_group(struct suite *suite, struct buffer *out, const st_value *group)
{
    bool is_hunt = report_is_hunt(suite->report);
    buffer_printf(out, "%s%s %s", out->size ? "\n" : "", text_at(group, "severity"),
                  text_at(group, "fingerprint"));
    if (!is_hunt)
        buffer_printf(out, ", count %.0f", number_at(group, "count"));
    buffer_add_text(out, ": ");
    add_line(suite, out, "", text_at(group, "title"));
    add_line(suite, out, "Kind: ", text_at(group, "kind"));
    const st_value *example =
        item_with(suite->report, "findings", "fingerprint", text_at(group, "fingerprint"));
    add_line(suite, out, "", text_at(example, "description"));
    const st_value *metadata = is_hunt ? value_get(example, "metadata") : NULL;
    unsigned number = 0;
    EACH_ITEM (step, metadata, "steps")
        buffer_printf(out, "%u. %s\n", ++number, xml(suite, text_at(step, "")));
    add_line(suite, out, "Ignored: ", text_at(group, "ignored"));
    add_line(suite, out, "To see it again: ", text_at(group, "command"));
}

static bool is_of(const st_value *group, const char *detector, const char *rule)
{
    return strcmp(text_at(group, "category"), detector) == 0 &&
           (!rule || strcmp(text_at(group, "rule"), rule) == 0);
}

static void add_rule(struct suite *suite, const st_value *detector, const char *rule)
{
    const char *name = text_at(detector, "name"), *message = text_at(detector, "notChecked");
    enum result result = *message ? SKIPPED : PASSED;
    struct buffer details = {0};
    EACH_ITEM (group, suite->report, "groups") {
        if (!is_of(group, name, rule))
            continue;
        describe_group(suite, &details, group);
        bool fails = value_truth(value_get(group, "fails"));
        if (result != FAILED && (fails || *text_at(group, "ignored"))) {
            result = fails ? FAILED : SKIPPED;
            message = text_at(group, fails ? "title" : "ignored");
        }
    }
    add_case(suite, name, rule, result, message, arena_take(&suite->arena, &details));
}

/* The adapter declares the invariants, and a detector may report a rule that nobody declared. */
static void add_detector(struct suite *suite, const st_value *detector)
{
    const char *name = text_at(detector, "name");
    const st_value *game = strcmp(name, "invariant") == 0 ? suite->report : NULL;
    unsigned before = suite->total;
    EACH_ITEM (rule, detector, "rules")
        add_rule(suite, detector, rule->text);
    EACH_ITEM (rule, game, "invariants")
        add_rule(suite, detector, rule->text);
    EACH_ITEM (group, suite->report, "groups") {
        const char *rule = text_at(group, "rule");
        const st_value *first = value_at(value_get(suite->report, "groups"), 0);
        while (first != group && !is_of(first, name, rule))
            first++;
        if (first == group && is_of(group, name, NULL) && !item_with(detector, "rules", "", rule) &&
            !item_with(game, "invariants", "", rule))
            add_rule(suite, detector, rule);
    }
    if (suite->total == before)
        add_rule(suite, detector, name);
}

/* Adds a test case for the run itself, so that an inconclusive run does not look green. */
static void add_run(struct suite *suite)
{
    const char *verdict = text_at(suite->report, "verdict");
    struct buffer details = {0};
    EACH_ITEM (reason, suite->report, "reasons")
        add_line(suite, &details, "", reason->text);
    bool is_conclusive = report_is_conclusive(suite->report);
    bool is_unexplained = strcmp(verdict, "fail") == 0 && !suite->counts[FAILED];
    add_case(suite, "run", "conclusive",
             !is_conclusive   ? BROKEN
             : is_unexplained ? FAILED
                              : PASSED,
             is_conclusive ? verdict : "the run could not tell",
             arena_take(&suite->arena, &details));
}

void add_junit(struct buffer *out, const st_value *report)
{
    struct suite suite = {.report = report};
    EACH_ITEM (detector, report, "detectors")
        add_detector(&suite, detector);
    EACH_ITEM (threshold, report, "thresholds") {
        enum result result = value_truth(value_get(threshold, "met"))                 ? PASSED
                             : value_type(value_get(threshold, "value")) == ST_NUMBER ? FAILED
                                                                                      : SKIPPED;
        add_case(&suite, "thresholds", text_at(threshold, "name"), result,
                 text_at(threshold, "description"), "");
    }
    add_run(&suite);
    buffer_add_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    ST_EACH (start, "<testsuites\0  <testsuite\0")
        buffer_printf(out,
                      "%s name=\"swarmtest\" tests=\"%u\" failures=\"%u\" errors=\"%u\" "
                      "skipped=\"%u\" time=\"%.3f\">\n",
                      start, suite.total, suite.counts[FAILED], suite.counts[BROKEN],
                      suite.counts[SKIPPED], number_at(report, "durationMs") / 1000);
    buffer_printf(out, "%s  </testsuite>\n</testsuites>\n", suite.cases.data);
    buffer_free(&suite.cases);
    arena_free(&suite.arena);
}
