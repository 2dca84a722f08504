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
    uint32_t accepted; /* actions that were accepted at least once */
    uint32_t working;  /* accepted actions, and those with no reply that were not always refused */
    const char *refusal_types; /* as a draft takes them; or NULL */
    const char *trouble;       /* why the run was inconclusive; or NULL */
    uint64_t faults;           /* groups of crashes and bugs */
};

/* Plays the draft with these NULL-terminated `run` flags. The result points into `arena`. */
bool check_draft(struct arena *arena, const struct draft *draft, const char *const *flags,
                 struct check_result *result, struct error *error);
