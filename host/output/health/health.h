/* The four analyses together, and the measures of health that are read off them. */
#pragma once

#include <introspect.h>

enum health_status { HEALTH_UNKNOWN, HEALTH_HEALTHY, HEALTH_WATCH, HEALTH_CONCERNING };

enum { HEALTH_METRICS = 6 };

struct health_metric {
    const char *key, *title, *healthy_range, *advice;
    double value;
    bool is_share;
    enum health_status status;
};

struct analyses {
    const st_graph *graph;
    const st_groupthink *groupthink;
    const st_deadlock *deadlock;
    const st_cost *cost;
    uint64_t stalled_cycles, contested_cycles;
    struct health_metric health[HEALTH_METRICS];
    double total_amplification;
    const char *dominant_agent; /* or NULL */
};

/* Runs the analyses. The result is valid until `introspect` next changes. */
struct analyses analyses_of(st_introspect *introspect);
const char *health_status_name(enum health_status status);
const char *groupthink_severity_name(uint32_t severity);
/* Describes an agent's ratio of signals sent to signals received. */
const char *amplification_reading(double amplification);
