/* The agents of a recorded run, which are given its events again. Their output is discarded. */
#pragma once

#include "cmd/replay/file.h"
#include "report/outcome.h"

/* Start with {.session, .thread_count, .shown_agent, .timeline}. */
struct replayed_agents {
    struct session *session;
    uint32_t thread_count;
    int64_t shown_agent; /* whose conversation is printed; or -1 */
    struct timeline *timeline;
    struct thread_context **threads;
    struct agent **agents;
    struct buffer samples;
    int64_t latest_us;
    uint64_t events;
    bool has_started;
};

/* Plays the batch that `reader` holds. An error gives its offset. */
bool replayed_agents_play(struct replayed_agents *replayed, const struct recording_reader *reader,
                          struct error *error);
/* Ends the session, adds up what it saw, and frees the agents. */
void replayed_agents_finish(struct replayed_agents *replayed, struct observed *observed);
