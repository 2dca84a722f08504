/* Plays a draft for a few seconds, to see whether its guesses hold. */
#pragma once

#include "cmd/init/draft.h"

struct action_tally {
    const char *name;
    uint32_t accepted, refused, unanswered;
};

struct check_result {
    uint32_t agents, playing;
    struct action_tally *actions;
    uint32_t action_count;
    uint32_t accepted; /* actions that were at least once */
    uint32_t working;  /* those, and the ones that have no reply and were not always refused */
    const char *refusal_types; /* as a draft takes them; or NULL */
    const char *trouble;       /* why the run was inconclusive; or NULL */
    uint64_t faults;           /* groups of crashes and bugs */
};

/* `flags` go to `swarmtest run`, and are closed by NULL. What the result points to is in `arena`.
 */
bool check_draft(struct arena *arena, const struct draft *draft, const char *const *flags,
                 struct check_result *result, struct error *error);
