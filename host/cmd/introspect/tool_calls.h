/* Pairs each tool call with its result. */
#pragma once

#include "cmd/introspect/entry.h"
#include "cmd/introspect/run_record.h"

/* Start with {.record = ...}. */
struct tool_calls {
    struct run_record *record;
    struct arena arena;
    struct entry *open;
    size_t count;
};

/* Takes a call or a result. */
void tool_calls_add(struct tool_calls *calls, const struct entry *entry);
/* Records the agent's open calls, or with NULL everyone's, as having no known result. */
void tool_calls_give_up(struct tool_calls *calls, const char *agent);
