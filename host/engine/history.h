/* Every step, message and close of one episode, in order. It stays on one thread. */
#pragma once

#include "engine/agent.h"

#include <experiment.h>

/* A zeroed one is empty. Everything that it points to is in its arena. */
struct history {
    struct arena arena;
    st_step **steps;
    st_event **events;
    size_t step_count, event_count;
    uint32_t agent_count;
    int64_t end_us;
    bool has_fields; /* history_annotate() has split its messages */
    bool is_silent;  /* the server has stopped answering an honest agent */
    bool skips_messages;
};

/* Copies an event in, unless the history is full. Very long texts are cut. */
void history_add(struct history *history, st_event event);
/* Adds an event of this agent, now, if it plays in an episode. Heartbeats are left out. */
void history_note(const struct agent *agent, uint32_t kind, const char *type, const st_value *value,
                  uint32_t flags);
/* Returns the type of a message that the adapter sends, or "". */
const char *sent_type_of(struct arena *arena, const st_plugin *game, const st_value *message);
