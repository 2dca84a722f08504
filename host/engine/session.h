/* The plugins of one run, and the serial hooks. A live run and a unit test both drive this. */
#pragma once

#include "base/map.h"
#include "engine/step_log.h"
#include "engine/thread_context.h"
#include "finding/findings.h"
#include "plugin/plugin.h"
#include "signal/mapping.h"
#include "signal/queue.h"

#include <introspect.h>
#include <stdatomic.h>

struct session_setup {
    const struct plugin *adapter;
    struct plugin *const *detectors;
    size_t detector_count; /* below PLUGIN_LIMIT */
    struct findings *findings;
    struct secrets *secrets;
    uint32_t agent_count;
    uint64_t seed;
    size_t max_message_values;
    int64_t check_interval_us;
    const struct signal_mapping *signal_mapping;
    uint64_t max_signal_bytes;
    uint32_t group_size;
    const st_value *credentials; /* a row for each agent, or NULL */
    const char *url_path;
    bool watches_server;
    size_t history_bytes; /* of steps */
};

/* A plugin's place in a session. */
struct plugin_instance {
    const struct plugin *plugin;
    size_t slot_offset; /* within each agent's slots */
    void *swarm_slot;
    _Atomic(const char *) not_checked;
};

enum { ADAPTER_INDEX, FIRST_DETECTOR_INDEX };

enum { MISBEHAVIOURS_KEPT = 256 };

/* A recent misbehaviour, for findings to name. */
struct past_misbehaviour {
    int64_t time_us;
    uint64_t room; /* its hash */
    uint32_t agent;
    const char *action; /* or NULL */
    struct misbehaviour misbehaviour;
};

struct session {
    struct session_setup setup;
    st_run run;
    int64_t epoch_ms; /* the wall clock when the run began */
    struct plugin_instance instances[PLUGIN_LIMIT];
    size_t instance_count, slots_size;
    const char *expected_closes;
    bool hears_sent;

    struct recorder *recorder; /* or NULL */
    struct thread_context *serial;
    struct arena arena;
    struct map cooldowns;
    struct sample_index *samples;
    int64_t last_check_us;
    bool check_is_too_soon;
    struct map suspicions, earlier_suspicions;
    struct step_log steps; /* its lock guards the misbehaviours too */
    struct past_misbehaviour misbehaviours[MISBEHAVIOURS_KEPT];
    _Atomic uint64_t misbehaviour_count;

    st_introspect *introspect;
    struct signal_queue emitted;
    _Atomic uint64_t signals_dropped;

    atomic_bool failure_claimed, failed;
    struct error failure;
};

struct session *session_new(const struct session_setup *setup);
void session_free(struct session *session);

/* The serial hooks. `batches` hold what agent_sample() wrote, one buffer for each thread. */
void session_start(struct session *session, int64_t epoch_ms);
void session_check(struct session *session, int64_t now_us, const struct buffer *batches,
                   size_t batch_count);
void session_end(struct session *session, int64_t now_us);

void session_server(struct session *session, int64_t now_us, const st_server_news *news);
/* Serial too. False if the signal was dropped for want of memory. */
bool session_signal(struct session *session, const st_signal *signal);
/* Passes on what the adapter has emitted. */
void session_take_signals(struct session *session, int64_t now_us);
/* Runs on_analysis; session_check() and session_end() include it. */
void session_analyse(struct session *session, int64_t now_us, bool last);

/* Asks the adapter whether a tree's params for an action make sense. */
bool session_check_params(struct session *session, const st_action *action, const st_value *params,
                          struct error *error);

void session_note_misbehaviour(struct session *session, const struct past_misbehaviour *past);
/* Ends the run as an error, unless something else already has. */
void session_fail(struct session *session, const char *why);
/* Why a plugin gave up, or NULL. */
const char *session_failure(const struct session *session);
