/* What the readers of traces share. A span is exported after its children, so entries are made at
 * the end. A parent span gives a span's agent, but never what it answers. */
#pragma once

#include "cmd/introspect/reader.h"

/* Each text may be NULL. */
struct span {
    const char *trace_id, *id, *parent_id;
    const char *name, *service;
    double start_ms, end_ms;
    const st_value *attributes; /* an object, under OpenTelemetry's or OpenInference's names */
};

/* A reader's state. */
struct traces {
    struct arena arena;
    struct kept_span *spans;
    size_t count;
    struct map by_key, by_agent_name, by_agent_id;
};

bool trace_add_span(struct read_context *context, const struct span *span, struct error *error);
void trace_finish(struct read_context *context);
/* Returns a number from 0 up, which may be quoted; or else 0. */
double amount_in(const st_value *value);
