/* What fails a run: findings from some severity up, less [ignore], and [thresholds]. */
#pragma once

#include "config/settings.h"
#include "engine/tally.h"
#include "report/verdict.h"

enum { THRESHOLDS = 5 };

struct criteria {
    int64_t fail_on;
    const struct settings *settings;
    double limits[THRESHOLDS]; /* in milliseconds, or shares; NAN where none is set */
};

struct threshold {
    const char *name;
    double limit, value; /* `value` is NAN if nothing was measured */
    bool is_time, is_met;
    const char *said;
};

bool criteria_load(struct criteria *criteria, struct settings *settings, int64_t fail_on,
                   struct error *error);
/* Marks each group as ignored or failing, sorts them, and gives the verdict its reason. */
void criteria_judge_findings(const struct criteria *criteria, struct findings_list *findings,
                             bool may_fail, struct verdict *verdict);
/* Fills `out` with the thresholds that are set, and returns how many. `is_whole` is false if part
 * of the swarm went unobserved. */
size_t criteria_judge_thresholds(const struct criteria *criteria, const struct tally *tally,
                                 bool is_whole, struct verdict *verdict,
                                 struct threshold out[THRESHOLDS]);
/* Errors for each action and each attempt to connect; NAN with neither. */
double error_rate(const struct tally_counts *count);
