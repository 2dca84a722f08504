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
    const char *evidence;    /* what a pass rests on; or NULL */
    struct remarks reasons, notes;
    struct arena arena;
};

/* Adds a remark, with secrets masked, to one of the verdict's lists. */
PRINTF_LIKE(3)
void verdict_add(struct verdict *verdict, struct remarks *list, const char *format, ...);
#define verdict_fault(verdict, ...) verdict_add(verdict, &(verdict)->faults, __VA_ARGS__)
#define verdict_doubt(verdict, ...) verdict_add(verdict, &(verdict)->doubts, __VA_ARGS__)
#define verdict_note(verdict, ...) verdict_add(verdict, &(verdict)->notes, __VA_ARGS__)
/* Sets `code` and `reasons`. `failure` is an error of swarmtest or a plugin, or NULL. */
void verdict_settle(struct verdict *verdict, const char *failure);
/* Prints the reasons for an inconclusive verdict on standard error. */
void verdict_explain_doubts(const struct verdict *verdict);
void verdict_free(struct verdict *verdict);
const char *verdict_name(enum exit_code code);
