/* A test case for each rule of each detector, for each threshold, and for the run as a whole. */
#include "output/formats/formats.h"

#include <string.h>

enum result { PASSED, FAILED, SKIPPED, BROKEN, RESULTS };

struct suite {
    const st_value *report;
    struct buffer cases;
    unsigned counts[RESULTS], total;
};

/* `details` is markup already. */
static void add_case(struct suite *suite, const char *class_name, const char *name,
                     enum result result, const char *message, const char *details)
{
    static const char *const tags[] = {"system-out", "failure", "skipped", "error"};
    struct buffer *out = &suite->cases;
    suite->counts[result]++;
    suite->total++;
    buffer_add_text(out, "    <testcase classname=\"swarmtest.");
    add_markup(out, class_name);
    buffer_add_text(out, "\" name=\"");
    add_markup(out, name);
    if (result == PASSED && !*details) {
        buffer_add_text(out, "\" time=\"0\"/>\n");
        return;
    }
    buffer_printf(out, "\" time=\"0\">\n      <%s", tags[result]);
    if (result != PASSED) {
        buffer_add_text(out, " message=\"");
        add_markup(out, message);
        buffer_add_char(out, '"');
    }
    buffer_printf(out, ">%s</%s>\n    </testcase>\n", details, tags[result]);
}

static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (!*text)
        return;
    buffer_add_text(out, label);
    add_markup(out, text);
    buffer_add_char(out, '\n');
}

static void describe_group(struct buffer *out, const st_value *report, const st_value *group)
{
    buffer_printf(out, "%s%s %s, count %.0f: ", out->size ? "\n" : "", text_at(group, "severity"),
                  text_at(group, "fingerprint"), number_at(group, "count"));
    add_line(out, "", text_at(group, "title"));
    add_line(out, "Kind: ", text_at(group, "kind"));
    EACH_ITEM (finding, report, "findings") {
        if (strcmp(text_at(finding, "fingerprint"), text_at(group, "fingerprint")) == 0) {
            add_line(out, "", text_at(finding, "description"));
            break;
        }
    }
    add_line(out, "Ignored: ", text_at(group, "ignored"));
    add_line(out, "To see it again: ", text_at(group, "command"));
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
        describe_group(&details, suite->report, group);
        bool fails = value_truth(value_get(group, "fails"));
        if (result != FAILED && (fails || *text_at(group, "ignored"))) {
            result = fails ? FAILED : SKIPPED;
            message = text_at(group, fails ? "title" : "ignored");
        }
    }
    add_case(suite, name, rule, result, message, buffer_text(&details));
    buffer_free(&details);
}

static bool is_listed(const st_value *owner, const char *key, const char *rule)
{
    EACH_ITEM (name, owner, key)
        if (strcmp(name->text, rule) == 0)
            return true;
    return false;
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
        if (first == group && is_of(group, name, NULL) && !is_listed(detector, "rules", rule) &&
            !is_listed(game, "invariants", rule))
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
        add_line(&details, "", reason->text);
    bool is_conclusive = report_is_conclusive(suite->report);
    bool is_unexplained = strcmp(verdict, "fail") == 0 && !suite->counts[FAILED];
    add_case(suite, "run", "conclusive",
             !is_conclusive   ? BROKEN
             : is_unexplained ? FAILED
                              : PASSED,
             is_conclusive ? verdict : "the run could not tell", buffer_text(&details));
    buffer_free(&details);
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
}
