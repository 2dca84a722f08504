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

/* Ignored groups are sorted last. */
bool outcome_found_anything(const struct run_outcome *outcome)
{
    return outcome->findings.group_count && !outcome->findings.groups[0].ignored_because;
}

bool outcome_judged_anything(const struct run_outcome *outcome)
{
    bool checked = outcome_found_anything(outcome);
    for (size_t instance = FIRST_DETECTOR_INDEX; instance < outcome->session->instance_count;
         instance++)
        checked |= outcome->observed.tally.count.checks[instance] > 0;
    return checked;
}

bool outcome_skipped(const struct run_outcome *outcome, size_t instance)
{
    const struct session *session = outcome->session;
    const struct tally_counts *count = &outcome->observed.tally.count;
    const struct plugin *detector = session->instances[instance].plugin;
    bool expects_signals = count->signals || session->run.game_flags & ST_GAME_SIGNAL_FEED;
    return !count->checks[instance] &&
           (outcome->hunt ? !!detector->is.on_experiment : !plugin_judges_only_hunts(detector)) &&
           (!detector->is.on_server || session->run.watches_server) &&
           (!plugin_hears_signals(detector) || expects_signals);
}

bool outcome_never_ran(const struct run_outcome *outcome, const st_handler *handler)
{
    return !handler->type ||
           !(*handler->type
                 ? name_counts_of(&outcome->observed.coverage.message_types, handler->type)
                 : outcome->observed.tally.count.received);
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
