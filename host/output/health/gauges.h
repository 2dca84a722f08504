#pragma once

#include "base/buffer.h"
#include "output/health/health.h"

/* These write Prometheus's text format, with "swarmtest_" in front of each name. */
void metric_add_head(struct buffer *out, const char *name, const char *type, const char *help);
/* Writes one counter if the name ends in "_total", and otherwise one gauge. */
void metric_add(struct buffer *out, const char *name, const char *help, double value);
void gauges_add_analyses(struct buffer *out, const struct analyses *is);
