/* How a run is going, on standard error: a live view on a terminal, or else a line now and then. */
#pragma once

#include "report/console.h"
#include "report/outcome.h"

struct progress {
    struct console console;
    const struct session *session;
    const struct intent *intent;
    bool is_live;
    size_t announced;
    int64_t shown_us;
    struct lap lap;
    struct interval lately;
};

/* The caller frees it. `may_redraw` is false when something else writes to the terminal. */
struct progress *progress_new(const struct session *session, const struct intent *intent,
                              bool may_redraw);
/* Call it often. It also announces new groups of findings. */
void progress_show(struct progress *progress, const struct observed *observed);
/* Takes the live view away. */
void progress_end(struct progress *progress);
