#include "cmd/repro/search.h"

#include "app/interrupt.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

enum { SLACK_US = 60 * US_PER_MS, GUESS_WAIT_US = 1500 * US_PER_MS, SLOW_PLAY_US = US_PER_SECOND };

int64_t steps_last_time(const struct repro *repro)
{
    return repro->steps[repro->count - 1].at_us;
}

static struct repro copy_of(const struct repro *repro, step_test is_dropped, const void *what,
                            bool keeps_agents)
{
    struct repro copy = *repro;
    struct map joined = {0};
    copy.steps = must_zalloc(repro->count, sizeof *copy.steps);
    copy.count = 0;
    for (size_t i = 0; i < repro->count; i++) {
        const struct repro_step *step = &repro->steps[i];
        if (!is_dropped || !is_dropped(repro, i, what))
            copy.steps[copy.count++] = *step;
        else if (keeps_agents && !map_find(&joined, step->agent + 1ULL))
            copy.steps[copy.count++] =
                (struct repro_step){.agent = step->agent, .at_us = step->at_us};
        map_put(&joined, step->agent + 1ULL, 0);
    }
    map_free(&joined);
    return copy;
}

struct repro steps_without(const struct repro *repro, step_test is_dropped, const void *what)
{
    return copy_of(repro, is_dropped, what, false);
}

struct repro actions_without(const struct repro *repro, step_test is_dropped, const void *what)
{
    return copy_of(repro, is_dropped, what, true);
}

void steps_close_gaps(struct repro *repro, int64_t gap_us)
{
    int64_t shift_us = 0;
    for (size_t i = 0; i < repro->count; i++) {
        int64_t latest_us = i ? repro->steps[i - 1].at_us + gap_us : 0;
        if (repro->steps[i].at_us - shift_us > latest_us)
            shift_us = repro->steps[i].at_us - latest_us;
        repro->steps[i].at_us -= shift_us;
    }
}

struct repro watched_closely(struct repro repro)
{
    repro.tick_us = repro.tick_us < ST_MS(10) ? repro.tick_us : ST_MS(10);
    repro.ping_interval_us =
        repro.ping_interval_us < ST_MS(100) ? repro.ping_interval_us : ST_MS(100);
    repro.check_interval_us =
        repro.check_interval_us < ST_MS(100) ? repro.check_interval_us : ST_MS(100);
    return repro;
}

bool step_is_marked(const struct repro *repro, size_t index, const void *what)
{
    (void)repro;
    return ((const bool *)what)[index];
}

bool step_is_by_a_bystander(const struct repro *repro, size_t index, const void *what)
{
    static const char prefix[] = "agent-";
    const char *description = value_text(value_get(repro->finding, "description"));
    uint32_t agent = repro->steps[index].agent;
    (void)what;
    for (const char *at = description; at && (at = strstr(at, prefix)); at++)
        if (strtoul(at + strlen(prefix), NULL, 10) == agent)
            return false;
    return agent != repro->suspect;
}

bool search_is_over(const struct search *search)
{
    return interrupt_requested() || clock_steady_us() > search->setup->stop_at_us;
}

static void adopt(struct search *search, struct repro candidate, const struct trial *trial)
{
    struct error error;
    if (trial->steps_done && trial->steps_done < candidate.count)
        candidate.count = trial->steps_done;
    /* What is found at a check may have only just been in time for it. */
    int64_t check_us = search->setup->is_found_at_checks ? candidate.check_interval_us : 0;
    candidate.wait_us = trial->found_after_us + trial->found_after_us / 8 + check_us +
                        candidate.ping_interval_us * (trial->found_after_us > SLACK_US) + SLACK_US;
    free(search->best.steps);
    search->best = candidate;
    if (search->steps_to_beat && candidate.count >= search->steps_to_beat)
        return;
    candidate.wait_us += 2 * candidate.check_interval_us + US_PER_SECOND;
    if (!repro_write(&candidate, search->output, search->setup->workspace->secrets, &error))
        notice("%s", error.text);
    console_line(&search->progress, STYLE_DIM, "  try %u: %s step%s", search->tries,
                 count_text(candidate.count).text, plural(candidate.count));
}

/* A first hit may be luck. A changed list must go on to fail about as often as the one it replaces.
 */
static struct trial confirm(struct search *search, const struct repro *candidate,
                            struct trial first, bool *was_skipped)
{
    bool is_slow = steps_last_time(candidate) + first.found_after_us > SLOW_PLAY_US;
    unsigned needed = is_slow ? 1 : 2, misses_left = needed * (search->plays_per_try - 1);
    if (candidate->count == search->best.count &&
        steps_last_time(candidate) == steps_last_time(&search->best) && !search->was_skipped)
        return first;
    while (needed) {
        struct trial trial = trial_play(search->setup, candidate, was_skipped);
        if (trial.end == FAULT_CAME_BACK) {
            needed--;
            first = trial.found_after_us > first.found_after_us ? trial : first;
        } else if (!misses_left-- || search_is_over(search)) {
            return trial;
        }
    }
    return first;
}

static bool try_within(struct search *search, struct repro candidate)
{
    struct trial trial = {.end = FAULT_STAYED_AWAY};
    bool *was_skipped = must_zalloc(candidate.count, sizeof *was_skipped);
    search->tries++;
    for (unsigned play = 0; candidate.count && play < search->plays_per_try &&
                            trial.end != FAULT_CAME_BACK && !search_is_over(search);
         play++)
        trial = trial_play(search->setup, &candidate, was_skipped);
    if (trial.end == FAULT_CAME_BACK)
        trial = confirm(search, &candidate, trial, was_skipped);
    if (trial.end == COULD_NOT_RUN)
        search->why = trial.why;
    if (trial.end != FAULT_CAME_BACK) {
        free(candidate.steps);
        free(was_skipped);
        return false;
    }
    free(search->was_skipped);
    search->was_skipped = was_skipped;
    adopt(search, candidate, &trial);
    return true;
}

/* A fault may show well after its cause, so steps dropped from the end leave their time behind. */
bool search_try(struct search *search, struct repro candidate)
{
    const int64_t left_us =
        candidate.count ? steps_last_time(&search->best) - steps_last_time(&candidate) : 0;
    candidate.wait_us = search->best.wait_us + (left_us > 0 ? left_us : 0);
    if (search->is_guessing &&
        (candidate.wait_us > GUESS_WAIT_US || search->setup->is_found_at_checks))
        candidate.wait_us = GUESS_WAIT_US;
    return try_within(search, search->is_guessing ? watched_closely(candidate) : candidate);
}

bool search_try_packed(struct search *search, struct repro candidate, bool differs)
{
    if (!differs || search_is_over(search)) {
        free(candidate.steps);
        return false;
    }
    if (search->gap_us)
        steps_close_gaps(&candidate, search->gap_us);
    return search_try(search, candidate);
}

void search_free(struct search *search)
{
    free(search->best.steps);
    free(search->was_skipped);
}
