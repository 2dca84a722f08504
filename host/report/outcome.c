#include "report/outcome.h"

#include "base/clock.h"

#include <math.h>

static void keep_first(struct error *kept, const struct error *note)
{
    if (!*kept->text)
        *kept = *note;
}

void trouble_notes_merge(struct trouble_notes *into, const struct trouble_notes *from)
{
    keep_first(&into->first_failure, &from->first_failure);
    keep_first(&into->shortage, &from->shortage);
    keep_first(&into->stuck_at, &from->stuck_at);
    keep_first(&into->lost, &from->lost);
}

const char *outcome_not_checked(const struct run_outcome *outcome, size_t instance)
{
    if (outcome->observed.tally.count.checks[instance])
        return NULL;
    const char *why = outcome->session->instances[instance].not_checked;
    if (!why && plugin_hears_signals(outcome->session->instances[instance].plugin) &&
        !outcome->observed.tally.count.signals)
        return "there were no signals";
    if (!why && !outcome->hunt &&
        plugin_judges_only_hunts(outcome->session->instances[instance].plugin))
        return "it judges the experiments of a hunt";
    return why ? why : "it had nothing to judge";
}

double outcome_cpu_share(const struct run_outcome *outcome, size_t instance)
{
    enum { LEAST_SAMPLED_US = 100 * US_PER_MS };
    const struct tally_counts *count = &outcome->observed.tally.count;
    uint64_t total_us = tally_cpu_us(count);
    return total_us < LEAST_SAMPLED_US
               ? NAN
               : round(1000 * (double)count->cpu_us[instance] / (double)total_us) / 1000;
}

double outcome_tick_rate(const struct run_outcome *outcome, bool intended)
{
    const struct observed *seen = &outcome->observed;
    uint64_t ticks = seen->tally.count.ticks + (intended ? seen->tally.count.ticks_missed : 0);
    return seen->elapsed_us ? round((double)ticks * US_PER_SECOND / (double)seen->elapsed_us) : 0;
}

void outcome_free(struct run_outcome *outcome)
{
    findings_list_free(&outcome->findings);
    verdict_free(&outcome->verdict);
    coverage_free(&outcome->observed.coverage);
}
