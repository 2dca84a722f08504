/* What a coordinator and its workers tell each other. A message is a run of entries, each with its
 * kind first. */
#pragma once

#include "base/version.h"
#include "cmd/cluster/wire.h"

/* Both ends must agree on this. Raise its last part with any change to an entry, a tally or a
 * sample. */
#define CLUSTER_VERSION SWARMTEST_VERSION " (protocol 1)"

enum order {
    ORDER_JOB,
    ORDER_START,  /* the wall clock then, in milliseconds; and the moment, by the worker's own clock
                   */
    ORDER_SAMPLE, /* its number */
    ORDER_SERVER, /* its deaths, and whether it is down */
    ORDER_LEAVE,
};

enum updates_kind {
    UPDATE_READY,
    UPDATE_FAILED, /* why */
    UPDATE_QUITS,  /* why */
    UPDATE_SECRET, /* ahead of whatever holds it */
    UPDATE_FINDING,
    UPDATE_STEP,
    UPDATE_SIGNAL,
    UPDATE_EVENTS,  /* a thread's number, and a batch */
    UPDATE_SAMPLES, /* their number, their time, and a batch */
    UPDATE_PULSE,   /* the time, up to which all steps are in; and the counts of `struct control` */
    UPDATE_TALLY,   /* the words that changed, and the notes */
    UPDATE_COVERAGE,
    UPDATE_DONE,
    UPDATE_KINDS,
};
