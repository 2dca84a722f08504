/* Cuts an experiment down to the steps that its finding needs, trying many cuts side by side. */
#pragma once

#include "cmd/hunt/hunt.h"

/* Stops when little time is left. `shown_at` is the step in which the fault showed, or SIZE_MAX.
 * `with_care` plays each cut twice, on fresh servers. */
struct plan shrink_plan(struct lab *lab, const struct plan *plan, const char *fingerprint,
                        size_t shown_at, bool with_care);
