/* What a thread has counted. Tallies merge exactly. */
#pragma once

#include "base/histogram.h"

#include <detector.h>

enum { PLUGIN_LIMIT = 64 };

/* A thread shows its tally to the others at each multiple of this. */
enum { PUBLISH_US = 200000 };

struct tally_counts {
    uint64_t dialled, played;      /* agents */
    uint64_t in_phase[ST_OUT + 1]; /* agents now, of those that have set out */
    uint64_t errors;               /* neither expected by the adapter nor provoked by chaos */
    uint64_t server_memory_bytes, server_cpu_us, server_seen_us; /* under --server, as last seen */
    uint64_t opened, reconnects, new_matches, churned, http_calls;
    uint64_t unexplained_closes; /* by the server, and not expected by the adapter */
    uint64_t closed_by_server, closed_after_stall, stuck_in_login, lacked_resources;
    uint64_t sent, received, bytes_sent, bytes_received;
    uint64_t ticks, ticks_missed, actions, signals, trees_generated;
    uint64_t pings, pongs, round_trips_dropped;
    uint64_t answers_owed, answers;
    /* Messages after the login, heartbeats aside. Refusals of chaos are in neither of the last two.
     */
    uint64_t sent_in_play, news, refusals;
    uint64_t meetings;         /* nonzero once an agent has had company in a room */
    uint64_t excused_findings; /* jank while this machine was overloaded */
    uint64_t checks[PLUGIN_LIMIT];
    uint64_t cpu_us[PLUGIN_LIMIT], host_cpu_us; /* by sampling */
};

struct tally {
    struct tally_counts count;
    /* Merged, these are the worst thread's. */
    uint64_t stalls;
    int64_t stalled_us, longest_stall_us, behind_us, longest_sampling_us;
    int64_t last_heard_us, last_joined_us, last_acted_us, last_sent_us, last_news_us;
    int64_t last_owed_us, last_answer_us; /* an action that gets a reply, and a reply to one */
    int64_t longest_silence_us;           /* for which an agent's pings all went unanswered */
    struct histogram latency;
};

void tally_merge(struct tally *into, const struct tally *from);
/* The host's and all the plugins'. */
uint64_t tally_cpu_us(const struct tally_counts *count);
