/* The policy that plays a list of steps in order, on one thread. */
#pragma once

#include "policy/repro.h"

/* Start with the first four fields. The policy fills in the rest as it goes. */
struct step_replay {
    const struct repro_step *steps;
    size_t count;
    bool *was_skipped; /* NULL, or gets a flag for each step */

    int64_t settle_us; /* nonzero: the steps are paced, as in struct repro */

    /* Of paced steps: what was really done, in the history's arena, with one step for each of the
     * history's. */
    struct repro_step *played;
    size_t done, skipped;
    bool last_was_done;
    int64_t finished_us; /* 0 until the last step is done or skipped */
};
