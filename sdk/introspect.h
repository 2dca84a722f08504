/*
 * Four analyses of the signals between agents: who talks to whom, groupthink, reply loops and cost.
 *
 * A program embeds them by linking libswarmtest_introspect.a, which needs only libc. A detector
 * links nothing: it asks the host, with st_graph_of() and the other calls at the end of this file.
 *
 * Lists are in order of first appearance unless they say otherwise. For compatibility, the type of
 * an array's elements never changes size, and a struct with `struct_size` grows only at its end.
 */
#ifndef SWARMTEST_INTROSPECT_H
#define SWARMTEST_INTROSPECT_H

#include "detector.h" /* for st_signal */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct st_edge {
    const char *from, *to, *type;
    uint32_t count;
    uint32_t inferred; /* how many of those signals had their target inferred by a log reader */
} st_edge;

typedef struct st_graph {
    uint64_t struct_size;
    uint64_t total_signals;
    const char *const *nodes; /* every source and target */
    uint64_t node_count;
    const st_edge *edges; /* one for each distinct source, target and type */
    uint64_t edge_count;
} st_graph;

enum { ST_GROUPTHINK_NONE, ST_GROUPTHINK_MILD, ST_GROUPTHINK_SEVERE };

typedef struct st_groupthink {
    uint32_t struct_size;
    uint32_t severity;
    uint64_t opinions;              /* votes, challenges and doubts, without abstentions */
    double agreement_rate;          /* votes / opinions; 0 with no opinions */
    const char *const *conformists; /* sent something, but never a challenge or doubt */
    uint64_t conformist_count;
    const char *const *challengers;
    uint64_t challenger_count;
} st_groupthink;

static inline const char *st_groupthink_advice(uint32_t severity)
{
    return severity == ST_GROUPTHINK_SEVERE
               ? "Add a devil's advocate, ask whether the task needs a swarm at all, and do not "
                 "trust a safety-critical result."
               : "Check that each conformist is allowed to dissent, and make one more critical.";
}

enum {
    ST_CYCLE_STALLED = 1,      /* 3 laps of only challenges and doubts, or of repeated content */
    ST_CYCLE_CONTESTED = 2,    /* some lap has a challenge or doubt, and no inferred link */
    ST_CYCLE_INFERRED = 4,     /* every lap has an inferred link */
    ST_CYCLE_ONLY_DISSENT = 8, /* since 1.1: it is stalled by challenges and doubts */
};

typedef struct st_cycle {
    const char *const *agents; /* in speaking order; a loop of two repeats its first agent */
    const char *const *types;  /* signal types, parallel to `agents` */
    uint64_t key;              /* the same for every rotation, and in every later analysis */
    uint32_t length;
    uint32_t laps; /* the most consecutive times that one chain completed the cycle */
    uint64_t flags;
} st_cycle;

typedef struct st_deadlock {
    uint64_t struct_size;
    const st_cycle *cycles;
    uint64_t cycle_count;
    uint64_t cycles_omitted; /* past 2,000,000 entries in all, only stalled cycles are listed */
    const char *const *stuck_agents;
    uint64_t stuck_count;
    uint64_t replies; /* signals that answer one in the log */
    /* Flaws in the log. A duplicate counts as a signal, but replies go to the first of its id. */
    uint64_t duplicate_ids, unknown_replies, circular_replies;
    /* Since 1.1, beside `cycles`: the number, from 0, of the last signal of a stalled one. */
    const uint64_t *stalled_at;
} st_deadlock;

typedef struct st_agent_cost {
    const char *agent;
    uint64_t sent, received;
    double
        amplification; /* sent / received: 0 with nothing sent, else infinite with none received */
    st_usage usage;
} st_agent_cost;

typedef struct st_cost {
    uint64_t struct_size;
    uint64_t total_signals, total_received;
    uint64_t inferred_signals;   /* signals whose targets a log reader inferred */
    const st_agent_cost *agents; /* most sent first; ties by first appearance as a source */
    uint64_t agent_count;
    st_usage total_usage; /* includes the usage of agents that appear in no signal */
} st_cost;

/* ---- The library. Use one st_introspect from one thread at a time ---- */

typedef struct st_introspect st_introspect;

/* Returns NULL when out of memory. */
st_introspect *st_introspect_new(void);
void st_introspect_free(st_introspect *introspect);
void st_introspect_reset(st_introspect *introspect);

/* Records a copy of the signal. Returns false, and records nothing, if it has no type or source, or
 * if memory runs out. */
bool st_introspect_record(st_introspect *introspect, const st_signal *signal);
/* Stops at the first signal that fails, and returns how many were recorded. */
uint64_t st_introspect_record_batch(st_introspect *introspect, const st_signal *const *signals,
                                    uint64_t count);
/* Adds tokens and cost to an agent, without attaching them to a signal. */
bool st_introspect_add_usage(st_introspect *introspect, const char *agent, const st_usage *usage);

uint64_t st_introspect_event_count(const st_introspect *introspect);
bool st_introspect_has_id(const st_introspect *introspect, const char *id);
/* About how much memory the records take. */
uint64_t st_introspect_bytes(const st_introspect *introspect);

/*
 * These analyses can be called at any time. A result is valid until the next change to
 * `introspect`, and is NULL when out of memory. After a change, the graph takes time in proportion
 * to its edges, the deadlock analysis to all signals, and the other two to the agents.
 */
const st_graph *st_introspect_graph(st_introspect *introspect);
const st_groupthink *st_introspect_groupthink(st_introspect *introspect);
const st_deadlock *st_introspect_deadlock(st_introspect *introspect);
const st_cost *st_introspect_cost(st_introspect *introspect);

/* ---- For detectors, in on_analysis and other serial hooks: the run's own signals so far ---- */

enum { ST_ANALYSIS_GRAPH, ST_ANALYSIS_GROUPTHINK, ST_ANALYSIS_DEADLOCK, ST_ANALYSIS_COST };

static inline const st_graph *st_graph_of(st_ctx *ctx)
{
    return (const st_graph *)ctx->host->analysis(ctx, ST_ANALYSIS_GRAPH);
}

static inline const st_groupthink *st_groupthink_of(st_ctx *ctx)
{
    return (const st_groupthink *)ctx->host->analysis(ctx, ST_ANALYSIS_GROUPTHINK);
}

static inline const st_deadlock *st_deadlock_of(st_ctx *ctx)
{
    return (const st_deadlock *)ctx->host->analysis(ctx, ST_ANALYSIS_DEADLOCK);
}

static inline const st_cost *st_cost_of(st_ctx *ctx)
{
    return (const st_cost *)ctx->host->analysis(ctx, ST_ANALYSIS_COST);
}

#ifdef __cplusplus
}
#endif
#endif
