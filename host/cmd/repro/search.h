/* The best reproduction so far, and the trying of candidates against it. */
#pragma once

#include "cmd/repro/trial.h"

enum { FEW_STEPS = 8 };

/* Start with {.setup, .output, .progress}. */
struct search {
    struct trial_setup *setup;
    const char *output;
    struct console progress;

    struct repro best;    /* all but its steps belongs to the setup's */
    bool *was_skipped;    /* for each of those, when the fault last came back */
    size_t steps_to_beat; /* of the result that is in the file, on a second start; or 0 */
    unsigned tries, attempts, plays_per_try;
    bool is_guessing; /* how long the fault takes is not yet known, and tries are kept short */
    int64_t gap_us;   /* to which the fault survives the closing up of gaps; or 0 */
    struct error why; /* the last play could not run */
};

typedef bool (*step_test)(const struct repro *repro, size_t index, const void *what);

/* A copy whose steps the caller frees. `is_dropped` may be NULL. */
struct repro steps_without(const struct repro *repro, step_test is_dropped, const void *what);
/* The same, but an agent that would lose its first step stays, and only joins. */
struct repro actions_without(const struct repro *repro, step_test is_dropped, const void *what);
int64_t steps_last_time(const struct repro *repro);
void steps_close_gaps(struct repro *repro, int64_t gap_us);
/* More frequent ticks, pings and checks make every later try cheap. */
struct repro watched_closely(struct repro repro);
/* A step_test, for which `what` is an array of bool. */
bool step_is_marked(const struct repro *repro, size_t index, const void *what);

/* A step_test: its agent is not one whom the finding names. */
bool step_is_by_a_bystander(const struct repro *repro, size_t index, const void *what);

bool search_is_over(const struct search *search);
/* Takes `candidate` over, and makes it the best if the fault comes back. */
bool search_try(struct search *search, struct repro candidate);
/* The same with its gaps closed up, where that is known to work. Unless it `differs`, it fails. */
bool search_try_packed(struct search *search, struct repro candidate, bool differs);
void search_free(struct search *search);
