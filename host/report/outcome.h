/* What a run set out to do, what it saw, and the verdict on it. Every report is made from this. */
#pragma once

#include "engine/session.h"
#include "report/criteria.h"
#include "report/timeline.h"
#include "target/server.h"

enum early_end { END_ON_TIME, END_STOPPED, END_NOBODY_LEFT };

/* Each is the first of its kind, or empty. */
struct trouble_notes {
    struct error first_failure; /* why an agent could not connect, or was refused */
    struct error shortage;      /* what this machine ran out of */
    struct error stuck_at;      /* the step at which a login waited in vain */
    struct error lost;          /* the part of the swarm that went unobserved */
};

void trouble_notes_merge(struct trouble_notes *into, const struct trouble_notes *from);

/* The figures of one machine under --workers. */
struct worker_record {
    const char *name;
    uint32_t threads, agents;
    int64_t clock_offset_us, round_trip_us;
    uint64_t bytes; /* both ways, through the broker */
    bool is_lost;
};

/* For how long agents were in the game. */
struct presence_time {
    int64_t anybody_us, in_all_us;
};

struct observed {
    struct presence_time presence;
    struct server_record server;
    struct coverage coverage;
    struct tally tally;
    uint32_t peak;
    int64_t elapsed_us;
    enum early_end early_end;
    int64_t heard_until_us; /* every agent's steps up to then have come in */
    const struct worker_record *workers;
    size_t worker_count;
    uint32_t checks_skipped; /* since the workers' samples were too far apart */
    struct trouble_notes notes;
};

/* What a run was asked to do. */
struct intent {
    const char *url, *game_origin;
    const char *const *trees;
    size_t tree_count;
    uint32_t agents_by_source[3]; /* with handwritten, saved and generated trees */
    uint32_t chaos;
    uint32_t threads;
    int64_t duration_us, tick_us, max_stall_us;
    const struct criteria *criteria;
};

struct run_outcome {
    const struct session *session;
    struct intent intent;
    struct observed observed;
    struct findings_list findings; /* sorted */
    const struct timeline *timeline;
    const st_value *hunt; /* what a hunt learned and tried; NULL for a run */
    struct threshold thresholds[THRESHOLDS];
    size_t threshold_count;
    struct verdict verdict;
};

/* Takes the findings so far and gives the verdict. `failure` is an internal error, or NULL. */
void outcome_judge(struct run_outcome *outcome, const char *failure);
void outcome_free(struct run_outcome *outcome);

/* The parts of outcome_judge() that `introspect` uses too. */
bool outcome_found_anything(const struct run_outcome *outcome); /* that is not ignored */
bool outcome_judged_anything(const struct run_outcome *outcome);
void outcome_doubt_dropped_signals(struct run_outcome *outcome);
/* A plugin's share of all our CPU time, from 0 to 1; NAN if too little was sampled to tell. */
double outcome_cpu_share(const struct run_outcome *outcome, size_t instance);
/* Ticks a second, over the whole swarm: those that ran, or all that were due. */
double outcome_tick_rate(const struct run_outcome *outcome, bool intended);
/* Whether a detector that applies to this kind of run checked nothing. */
bool outcome_skipped(const struct run_outcome *outcome, size_t instance);
/* Whether the adapter's handler was never called. */
bool outcome_never_ran(const struct run_outcome *outcome, const st_handler *handler);
/* Why a detector that checked nothing did not; NULL if it checked something. */
const char *outcome_not_checked(const struct run_outcome *outcome, size_t instance);
