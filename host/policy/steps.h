/* The policy that plays a list of steps in order, on one thread. */
#pragma once

#include "policy/repro.h"

/* Start with the first three fields. The policy fills in the rest as it goes. */
struct step_replay {
    const struct repro_step *steps;
    size_t count;
    bool *was_skipped; /* NULL, or gets a flag for each step */

    size_t done, skipped;
    bool last_was_done;
    int64_t finished_us; /* 0 until the last step is done or skipped */
};
