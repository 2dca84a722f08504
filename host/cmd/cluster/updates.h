/* What a worker reports to its coordinator. */
#pragma once

#include "base/wire.h"
#include "engine/event.h"
#include "report/outcome.h"

/* An update is its kind, a number and bytes. The last three kinds have fields after those. Any
 * change here needs a new CLUSTER_VERSION. */
enum update_kind {
    UPDATE_READY,
    UPDATE_DONE,
    UPDATE_FAILED,  /* the reason */
    UPDATE_QUITS,   /* the reason */
    UPDATE_SECRET,  /* one spelling, sent before any text that holds it */
    UPDATE_STEPS,   /* from step_log_take() */
    UPDATE_SIGNALS, /* from signal_queue_take() */
    UPDATE_EVENTS,  /* a thread's number, and a batch */
    UPDATE_SAMPLES, /* the sample's number, and a batch */
    UPDATE_FINDING,
    UPDATE_STATUS,
    UPDATE_COVERAGE,
};

struct worker_status {
    struct progress {
        int64_t now_us; /* all steps up to this time have been sent */
        int64_t awake_us, sampled_us;
        uint64_t playing, ended, signals_dropped;
    } progress;
    struct observed observed;
};

void updates_add(struct buffer *out, enum update_kind kind, uint32_t number, const char *data,
                 size_t size);
void updates_add_finding(struct buffer *out, struct finding finding, bool in_full);
/* Adds what differs from `sent`, and then brings `sent` up to date. */
void updates_add_status(struct buffer *out, struct worker_status *now, struct worker_status *sent);
void updates_add_coverage(struct buffer *out, struct coverage *coverage);

/* What one worker has reported, except what goes straight into the session. Starts zeroed. */
struct updates {
    struct worker_status status;
    struct buffer samples;
    uint32_t sample_number;
    int64_t heard_us; /* when the last update came, on our steady clock */
    int64_t drift_us; /* of the worker's clock, since the start */
    bool is_ready, is_done;
    struct error failure, quit_reason;
};

/* Applies every update in `wire`. False if one is malformed. */
bool updates_take(struct updates *updates, struct session *session, struct wire wire);
void updates_free(struct updates *updates);
