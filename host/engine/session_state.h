/* What all the threads of one run share: its plugins, its steps, and why it failed. */
#pragma once

#include "base/map.h"
#include "engine/step_log.h"
#include "engine/tally.h"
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
    bool is_lossy, lacks_pings, lacks_close_codes; /* of the transport */
    uint64_t episode;                              /* as in st_run */
    size_t history_bytes;                          /* of steps */
};

/* A plugin's place in a session. */
struct plugin_instance {
    const struct plugin *plugin;
    size_t slot_offset; /* within each agent's slots */
    void *swarm_slot;
    _Atomic(const char *) not_checked;
};

enum { ADAPTER_INDEX, FIRST_DETECTOR_INDEX };

/* Most plugins lack most hooks, and asking each for every message is slow. */
#define HOOK_OWNERS(session, hook)                                                                 \
    (session)->hook_owners[offsetof(st_plugin, hook) / sizeof(void *)]
enum { HOOK_PLACES = sizeof(st_plugin) / sizeof(void *) };
_Static_assert(PLUGIN_LIMIT <= 64, "a hook's owners must fit in its bits");

enum { MISBEHAVIOURS_KEPT = 256 };

/* A recent misbehaviour, for findings to name. */
struct past_misbehaviour {
    int64_t time_us;
    uint64_t room; /* its hash */
    uint32_t agent;
    const char *action; /* or NULL */
    struct misbehaviour misbehaviour;
};

struct crash_causes {
    struct map uses, deaths; /* of each kind of misbehaviour */
    uint32_t death_count;
    uint64_t judged; /* misbehaviours that came before the last death */
};

struct session {
    struct session_setup setup;
    const st_host *host;
    st_run run;
    int64_t epoch_ms; /* the wall clock when the run began */
    struct plugin_instance instances[PLUGIN_LIMIT];
    size_t instance_count, slots_size;
    const char *expected_closes;
    uint64_t hook_owners[HOOK_PLACES]; /* a bit for each instance that has the hook */

    struct recorder *recorder; /* NULL unless events are recorded */
    struct history *history;   /* NULL outside an episode */
    struct beliefs *beliefs;   /* NULL outside on_experiment */
    struct thread_context *serial;
    struct arena arena;
    struct map cooldowns;
    struct sample_index *samples;
    int64_t last_check_us;
    _Atomic int64_t overloaded_us, overloaded_until_us; /* this machine, with the server on it */
    bool check_is_too_soon;
    struct map suspicions, earlier_suspicions;
    struct step_log steps; /* its lock guards the misbehaviours too */
    struct past_misbehaviour misbehaviours[MISBEHAVIOURS_KEPT];
    _Atomic uint64_t misbehaviour_count;
    struct crash_causes crash_causes;

    st_introspect *introspect;
    struct signal_queue emitted;
    _Atomic uint64_t signals_dropped;

    atomic_bool failure_claimed, failed;
    struct error failure;
};

/* Ends the run as an error. Only the first reason is kept. */
void session_fail(struct session *session, const char *why);
/* Returns the reason given to session_fail(), or NULL. */
const char *session_failure(const struct session *session);
