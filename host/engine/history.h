/* Every message and close of one episode, in order. It stays on one thread. */
#pragma once

#include "engine/agent.h"

enum history_kind { HISTORY_SENT, HISTORY_RECEIVED, HISTORY_CLOSED };

struct history_entry {
    enum history_kind kind;
    uint32_t agent;
    uint32_t flags; /* ST_MESSAGE_*, or ST_CLOSE_* */
    int64_t time_us;
    const char *type;      /* of a message; may be NULL */
    const st_value *value; /* the message, or the close code */
};

/* A zeroed one is empty. */
struct history {
    struct arena arena;
    struct history_entry *entries;
    size_t count;
};

/* Copies the entry into the history of the agent's session, unless that is full. */
void history_add(const struct agent *agent, enum history_kind kind, const char *type,
                 const st_value *value, uint32_t flags);
