#include "report/criteria.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/options.h"

#include <inttypes.h>
#include <math.h>

enum { P50, P99, MAX, CONNECTED, ERROR_RATE, REASON_LIMIT = 500 };

union limit {
    int64_t us;
    double share;
};

#define AT(index) ((index) * sizeof(union limit))

static const st_option threshold_table[THRESHOLDS + 1] = {
    {"latency_p50", ST_OPTION_TIME, AT(P50), NULL, 0, 0, NULL},
    {"latency_p99", ST_OPTION_TIME, AT(P99), NULL, 0, 0, NULL},
    {"latency_max", ST_OPTION_TIME, AT(MAX), NULL, 0, 0, NULL},
    {"connected", ST_OPTION_NUMBER, AT(CONNECTED), NULL, 0, 1, NULL},
    {"error_rate", ST_OPTION_NUMBER, AT(ERROR_RATE), NULL, 0, 1, NULL},
};

static bool check_ignore(const struct settings *settings, const struct setting *line,
                         struct error *error)
{
    if (!is_a_fingerprint(line->key))
        return fail(error,
                    "%s: expected a fingerprint of 8 hex digits, as in \"9f2c41d0 = known, see "
                    "GAME-12\", not \"%.60s\"",
                    line->origin, line->key);
    if (!*line->value)
        return fail(error, "%s: say why %s is ignored; quote a reason that starts with # or ;",
                    line->origin, line->key);
    return settings_check_single(settings, line, error);
}

bool criteria_load(struct criteria *criteria, struct settings *settings, int64_t fail_on,
                   struct error *error)
{
    union limit limits[THRESHOLDS] = {{0}};
    if (!options_apply(settings, "thresholds", threshold_table, limits, error))
        return false;
    *criteria = (struct criteria){.fail_on = fail_on, .settings = settings};
    for (size_t i = 0; i < THRESHOLDS; i++)
        criteria->limits[i] = !settings_find(settings, "thresholds", threshold_table[i].name) ? NAN
                              : i <= MAX ? (double)limits[i].us / US_PER_MS
                                         : limits[i].share;
    for (size_t i = 0; i < settings->count; i++)
        if (setting_is(&settings->all[i], "ignore", NULL) &&
            !check_ignore(settings, &settings->all[i], error))
            return false;
    return true;
}

void criteria_judge_findings(const struct criteria *criteria, struct findings_list *findings,
                             bool may_fail, struct verdict *verdict)
{
    const char *severity = severity_name((uint32_t)criteria->fail_on);
    uint64_t failing = 0, ignored = 0;
    for (size_t i = 0; i < findings->group_count; i++) {
        struct group *group = &findings->groups[i];
        const struct setting *line =
            settings_find(criteria->settings, "ignore", group->fingerprint);
        if (!line && group->first->former_kind)
            line = settings_find(criteria->settings, "ignore",
                                 finding_former_fingerprint(group->first).text);
        if (line)
            group->ignored_because =
                finding_clean_text(&verdict->arena, verdict->secrets, line->value, REASON_LIMIT);
        group->fails = may_fail && !line && group->first->severity >= criteria->fail_on;
        failing += group->fails ? group->count : 0;
        ignored += line ? group->count : 0;
    }
    findings_list_sort(findings);
    if (failing)
        verdict_fault(verdict, "%" PRIu64 " finding%s at or above %s", failing, plural(failing),
                      severity);
    verdict->pass_reason =
        criteria->fail_on == SEVERITY_NEVER
            ? "no finding fails a run under --fail-on never"
            : arena_printf(&verdict->arena, "no finding at or above %s%s", severity,
                           ignored ? ", but for those under [ignore]" : "");
}

double error_rate(const struct tally_counts *count)
{
    uint64_t tries = count->actions + count->dialled + count->reconnects + count->new_matches;
    return tries ? (double)count->errors / (double)tries : NAN;
}

static double measure(size_t which, const struct tally *tally)
{
    const struct histogram *latency = &tally->latency;
    if (which == CONNECTED)
        return (double)tally->count.played / (double)tally->count.dialled;
    if (which == ERROR_RATE)
        return error_rate(&tally->count);
    int64_t us = which != MAX ? histogram_percentile(latency, which == P50 ? 50 : 99)
                 : latency->max_us > tally->longest_silence_us ? latency->max_us
                                                               : tally->longest_silence_us;
    return latency->count ? (double)us / US_PER_MS : NAN;
}

static const char *amount(struct arena *arena, const struct threshold *threshold, double value)
{
    return threshold->is_time ? arena_strdup(arena, time_text(llround(value * US_PER_MS)).text)
                              : arena_printf(arena, "%.4g%%", 100 * value);
}

size_t criteria_judge_thresholds(const struct criteria *criteria, const struct tally *tally,
                                 bool is_whole, struct verdict *verdict,
                                 struct threshold out[THRESHOLDS])
{
    struct arena *arena = &verdict->arena;
    size_t count = 0;
    for (size_t i = 0; i < THRESHOLDS; i++) {
        if (isnan(criteria->limits[i]))
            continue;
        struct threshold *threshold = &out[count++];
        /* A figure says nothing of the server if nobody connected, or we lacked sockets. */
        bool is_known = tally->count.opened &&
                        !(i == CONNECTED && (tally->count.lacked_resources || !is_whole));
        *threshold = (struct threshold){.name = threshold_table[i].name,
                                        .limit = criteria->limits[i],
                                        .value = is_known ? measure(i, tally) : NAN,
                                        .is_time = i <= MAX};
        if (isnan(threshold->value)) {
            threshold->said =
                arena_printf(arena, "%s has a threshold, but was not measured", threshold->name);
            verdict_doubt(verdict, "%s", threshold->said);
            continue;
        }
        threshold->is_met = i == CONNECTED ? threshold->value >= threshold->limit
                                           : threshold->value <= threshold->limit;
        threshold->said = arena_printf(arena, "%s is %s, and %s %s", threshold->name,
                                       amount(arena, threshold, threshold->value),
                                       i == CONNECTED ? "must be at least" : "may be at most",
                                       amount(arena, threshold, threshold->limit));
        if (!threshold->is_met)
            verdict_fault(verdict, "%s", threshold->said);
    }
    return count;
}
