/* Turns one run's entries into signals. A message that names no receiver is taken to address the
 * next speaker, so it is held, with what follows it, until that speaker is known. */
#pragma once

#include "cmd/introspect/tool_calls.h"

/* Start with {.calls.record = ...}. */
struct conversation {
    struct tool_calls calls;
    struct arena arena;
    struct entry *held; /* a message or a handoff, and the entries since */
    size_t held_count;
    int64_t signals;
    struct map last_between;
};

void conversation_add(struct conversation *conversation, const struct entry *entry);
/* Passes on what is held, and frees the rest. */
void conversation_end(struct conversation *conversation);
