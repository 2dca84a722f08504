/* Pass, fail or neither, with the reasons. Every command that judges ends in one of these. */
#pragma once

#include "finding/findings.h"

struct remarks {
    const char **all;
    size_t count;
};

/* Start with {.secrets = ...}. */
struct verdict {
    struct secrets *secrets;
    enum exit_code code;
    struct remarks faults;   /* each makes it fail */
    struct remarks doubts;   /* each makes it inconclusive */
    const char *pass_reason; /* the reason for a pass */
    struct remarks reasons, notes;
    struct arena arena;
};

PRINTF_LIKE(2) void verdict_fault(struct verdict *verdict, const char *format, ...);
PRINTF_LIKE(2) void verdict_doubt(struct verdict *verdict, const char *format, ...);
PRINTF_LIKE(2) void verdict_note(struct verdict *verdict, const char *format, ...);
/* Sets `code` and `reasons`. `failure` is our own, or NULL. */
void verdict_settle(struct verdict *verdict, const char *failure);
/* Whoever reads only the errors still learns why nothing was found out. */
void verdict_explain_doubts(const struct verdict *verdict);
void verdict_free(struct verdict *verdict);
const char *verdict_name(enum exit_code code);
