#pragma once

#include "base/buffer.h"
#include "output/health/health.h"

void metric_add_head(struct buffer *out, const char *name, const char *type, const char *help);
/* One gauge in Prometheus's text format. Its name gets "swarmtest_" in front. */
void gauge_add(struct buffer *out, const char *name, const char *help, double value);
void gauges_add_analyses(struct buffer *out, const struct analyses *is);
