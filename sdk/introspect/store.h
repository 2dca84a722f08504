/* Storage for signals. Ids, names and content are compared by their hashes. */
#pragma once

#include "table.h"

#include <introspect.h>

struct name {
    uint64_t key;
    char *text;
};

struct agent {
    struct name name;
    uint64_t sent, received;
    uint32_t node_rank, source_rank; /* order of first appearance, from 1; 0 for never */
    bool dissented;
    st_usage usage;
};

struct link {
    uint64_t key;
    uint32_t from, to, type;
    uint32_t count, inferred;
};

struct record {
    uint64_t id, reply_to; /* 0 for none */
    uint32_t content;      /* 0 for none */
    uint32_t agent, type;
    bool dissents, reply_inferred;
};

/* A result, and the blocks that it points into. */
struct cached {
    bool fresh;
    void *blocks[4];
};

struct st_introspect {
    struct table agents, types, links, records;
    uint32_t node_count, source_count;
    uint64_t votes, dissents, received, inferred_signals, duplicate_ids, name_bytes;
    st_usage usage;

    struct cached cached[4]; /* by ST_ANALYSIS_* */
    bool any_cached;
    st_graph graph;
    st_groupthink groupthink;
    st_deadlock deadlock;
    st_cost cost;
};

static inline const char *name_at(const struct table *table, uint32_t index)
{
    return ((const struct name *)table_at(table, index))->text;
}

/* A zeroed array that lives as long as that analysis's result; NULL when out of memory. */
void *sti_result_block(st_introspect *introspect, int analysis, int which, size_t count,
                       size_t size);
