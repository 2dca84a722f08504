/* A trial is an episode that looks for one reproduction's fault. */
#pragma once

#include "app/live.h"
#include "engine/beliefs.h"
#include "policy/repro.h"
#include "report/console.h"

/* Start with {.workspace, .is_in_a_hurry}. */
struct trial_setup {
    struct workspace *workspace;
    struct endpoint endpoint;
    struct repro repro;
    int64_t stop_at_us; /* on the steady clock; 0 for never */
    bool is_in_a_hurry, is_found_at_checks;
    struct episode_runner *runner;
    struct server *server; /* NULL without --server */
    struct error lookup_failure;
    struct beliefs beliefs; /* of a hunt's reproduction */
    /* With this, a trial that finds nothing leaves its server to the next. A fault that then shows
     * is played again on a fresh one. */
    bool reuses_server;
    bool server_is_reusable;
    unsigned used_server_hits;
};

enum trial_end { FAULT_CAME_BACK, FAULT_STAYED_AWAY, COULD_NOT_RUN };

struct trial {
    enum trial_end end;
    size_t steps_done;      /* when it was found */
    int64_t found_after_us; /* the last of those */
    size_t skipped;
    bool last_was_done;
    struct error other; /* the worst other finding, if there was one */
    bool other_is_a_crash;
    struct error why; /* it could not run */
};

/* Reads the file, and opens the adapter and the detectors for it. */
bool trial_setup_load(struct trial_setup *setup, const char *path, struct error *error);
void trial_setup_free(struct trial_setup *setup);
/* `repro` is the setup's own, or a variation on it. `was_skipped` is NULL, or gets a flag a step.
 */
struct trial trial_play(struct trial_setup *setup, const struct repro *repro, bool *was_skipped);
/* As numbered steps in plain words. */
void print_steps(struct console *console, const struct repro *repro);

int job_list_trees(struct workspace *workspace, struct error *error);
int job_trim(struct workspace *workspace, struct error *error);
