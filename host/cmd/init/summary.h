/* What `init` tells the user. */
#pragma once

#include "cmd/init/check.h"
#include "report/console.h"

/* Prints a line, as console_line() does. */
#define SAY(style, ...)                                                                            \
    do {                                                                                           \
        struct console out_ = console_for(stdout);                                                 \
        console_line(&out_, style, __VA_ARGS__);                                                   \
    } while (0)

/* What was read, what was learned, and what the user must still do. */
void summarize_draft(const struct draft *draft, const struct har *har);
void summarize_check(const struct check_result *result);
