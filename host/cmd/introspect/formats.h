/* The ways in which `introspect` prints what it found, each on standard output. */
#pragma once

#include "app/module.h"
#include "cmd/introspect/log.h"
#include "output/health/health.h"
#include "report/outcome.h"

enum { INTROSPECTION_FORMAT = 1 };

struct introspection {
    const struct log *log;
    const struct module *formats; /* for a page */
    struct analyses is;
    struct run_outcome outcome;
};

void print_text(const struct introspection *found);
void print_json(const struct introspection *found);
void print_html(const struct introspection *found);
void print_dot(const struct introspection *found);
void print_mermaid(const struct introspection *found);
