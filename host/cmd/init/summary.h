/* What `init` tells the user. */
#pragma once

#include "cmd/init/check.h"

/* What was read, what was learned, and what the user must still do. */
void summarize_draft(const struct draft *draft, const struct har *har);
void summarize_check(const struct check_result *result);
