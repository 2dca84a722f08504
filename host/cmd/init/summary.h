/* What `init` tells the user. */
#pragma once

#include "cmd/init/check.h"
#include "report/console.h"

/* Prints a line, as console_line() does. */
#define SAY(style, ...) console_line((struct console[]){console_for(stdout)}, style, __VA_ARGS__)

/* What was read, what was learned, and what the user must still do. */
void summarize_draft(const struct draft *draft, const struct har *har);
void summarize_check(const struct check_result *result);
