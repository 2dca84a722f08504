/* One thing that an agent did. Every reader turns its log into these. */
#pragma once

#include "base/arena.h"

#include <detector.h>

enum entry_kind {
    ENTRY_MESSAGE,
    ENTRY_HANDOFF,
    ENTRY_TOOL_CALL,
    ENTRY_TOOL_RESULT,
    ENTRY_USAGE,  /* of a model call that no message carries */
    ENTRY_SIGNAL, /* complete as it is, so nothing is inferred */
};

enum {
    ENTRY_IS_NOTE = 1,        /* a message to nobody, such as a thought */
    ENTRY_IS_DIRECT = 2,      /* a message that answers the last one from its receiver */
    ENTRY_GOES_ON = 4,        /* more of the message or the model call before it */
    ENTRY_MAY_RECUR = 8,      /* a handoff that a later entry may state again */
    ENTRY_ONLY_WHEN_DONE = 16 /* a message that is for its receiver unless it calls a tool */
};

struct entry {
    enum entry_kind kind;
    uint32_t flags;
    /* `source` is the agent, and `content` a text, a call's arguments or a result. */
    st_signal is;
    const char *receiver;       /* or NULL */
    const char *tool, *call_id; /* each may be NULL in a result */
};

struct entry entry_copy(struct arena *arena, const struct entry *entry);
/* Hashes a name, ignoring letter case and treating "-", " " and "_" as the same. */
uint64_t folded_name_hash(const char *name);

static inline bool has_usage(const st_usage *usage)
{
    return usage->tokens != 0 || usage->input_tokens != 0 || usage->output_tokens != 0 ||
           usage->cost != 0;
}
