/* Judges a paced episode, alone or beside its control, with the detectors' on_experiment hooks. */
#pragma once

#include "engine/beliefs.h"
#include "run/episode.h"

/* Start with {.session, .beliefs}. Not thread-safe. */
struct judge {
    struct session *session; /* its findings are not used */
    struct beliefs *beliefs;
};

/* Returns a copy of `repro` with its control's steps, which the caller frees. None if it has no
 * control. */
struct repro experiment_control(const struct repro *repro);
void experiment_learn(struct judge *judge, struct episode *episode);
/* Returns what the detectors found, with what they found live. `control` may be NULL. */
struct findings *experiment_judge(struct judge *judge, struct episode *episode,
                                  struct episode *control);
/* Returns the detector that made a finding, or one with no hooks. */
const st_plugin *experiment_finder(const struct judge *judge, const struct finding *finding);
/* Returns the first finding with that fingerprint, or NULL. It lasts as long as `findings`. */
const struct finding *findings_first_of(struct findings *findings, const char *fingerprint);
/* The findings of `episode` beside `control`, if they have this fingerprint and the control alone
 * has not. Else NULL. */
struct findings *experiment_confirm(struct judge *judge, struct episode *episode,
                                    struct episode *control, const char *fingerprint);
