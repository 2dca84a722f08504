/* Judges each run in a session of its own, and adds the runs up. */
#pragma once

#include "app/workspace.h"
#include "cmd/introspect/conversation.h"
#include "cmd/introspect/formats.h"

/* Set the first four fields, and zero the rest. */
struct results {
    struct workspace *workspace;
    const struct prices *prices;
    bool wants_json, wants_page;

    int64_t began_us;
    bool is_open; /* a run is under way, in the workspace's session */
    struct log_facts facts;
    struct run_record record;
    struct conversation conversation;

    /* The rest is kept only if there may be several runs. */
    st_introspect *totals;
    struct findings *findings;
    struct accounts agents, models;
    struct tally tally;
    uint64_t signals_dropped;
    struct run_result *runs;
    size_t run_count;
    struct arena arena;
};

void results_begin_run(struct results *results, const struct log_facts *facts,
                       bool is_the_only_one);
/* With `is_aborted`, no plugin is called. */
void results_end_run(struct results *results, const struct log_facts *facts, bool is_aborted);
/* Fills in all but the log's facts and the verdict, which introspection_judge() then gives. */
void results_sum_up(struct results *results, struct introspection *found);
void introspection_judge(struct introspection *found, const struct workspace *workspace,
                         const char *failure);
void results_free(struct results *results);
