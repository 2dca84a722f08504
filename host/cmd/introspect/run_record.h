/* Gives one run's signals and calls to its detectors, and keeps what the output needs of them. */
#pragma once

#include "cmd/introspect/accounts.h"
#include "cmd/introspect/prices.h"
#include "engine/session.h"
#include "value/json_write.h"

/* Set the first five fields, and zero the rest. */
struct run_record {
    struct session *session;
    const struct prices *prices;
    st_introspect *totals; /* over all runs; NULL if there is only this one */
    uint64_t number;
    bool keeps_timeline;

    struct accounts agents, models;
    struct buffer timeline; /* the first turns, as the items of a JSON array */
    uint64_t turns;
    struct arena scratch;
};

void record_signal(struct run_record *record, st_signal signal);
/* `spent` has the agent, the usage, the model and the place. */
void record_usage(struct run_record *record, st_signal spent, bool is_a_new_call);
void record_tool_call(struct run_record *record, const st_call *call);
void run_record_free(struct run_record *record);
