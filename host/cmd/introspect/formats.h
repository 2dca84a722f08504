/* What `introspect` found, and the ways in which it prints that on standard output. */
#pragma once

#include "app/module.h"
#include "cmd/introspect/accounts.h"
#include "output/health/health.h"
#include "report/outcome.h"

enum { INTROSPECTION_FORMAT = 1 };

/* Of one run, or of all that was read. */
struct log_facts {
    const char *name;
    const char *reader, *title; /* NULL if no reader knew the log */
    uint64_t records, skipped, spans, empty_runs;
    bool is_cut_short;
};

struct run_result {
    const char *name, *json;
    const char *worst; /* its worst finding that is not ignored; or NULL */
    uint32_t severity;
    uint64_t groups, order, signals;
    st_usage usage;
};

struct introspection {
    struct log_facts log;
    const struct module *formats; /* for a page */
    struct analyses is;
    const struct accounts *agents, *models;
    const char *timeline; /* as in struct run_record; or NULL */
    uint64_t turns;
    const struct run_result *runs; /* NULL if this is one run */
    size_t run_count;
    struct run_outcome outcome;
};

/* Writes one run as a JSON object. */
void write_run(struct buffer *out, const struct introspection *found, bool is_for_page);

void print_text(const struct introspection *found);
void print_json(const struct introspection *found);
void print_html(const struct introspection *found);
void print_dot(const struct introspection *found);
void print_mermaid(const struct introspection *found);
