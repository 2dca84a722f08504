/* The events in an agent's life other than messages: connecting, ticks, timers and closing. */
#pragma once

#include "engine/agent.h"

/* Comes before each connection. The adapter asks for the connection through `io` when ready. */
void agent_prepare(struct agent *agent);
/* The socket is open. agent_greet() then starts the login; chaos may act between the two. */
void agent_open(struct agent *agent);
void agent_greet(struct agent *agent);
void agent_tick(struct agent *agent);
/* `headers` is a packed list of names and values in turn, and `data` is followed by a NUL. */
void agent_response(struct agent *agent, int64_t id, uint32_t status, const char *headers,
                    const char *data, size_t size);
void agent_timer(struct agent *agent, int64_t id);
void agent_group_value(struct agent *agent, const char *key, const char *json);
/* Detectors do not judge the agent's view or timings before `until_us`. */
void agent_slow_down(struct agent *agent, int64_t until_us, bool is_lost);

/* Closes the socket. agent_leave() first has the adapter say goodbye. */
void agent_hang_up(struct agent *agent, uint16_t code);
void agent_leave(struct agent *agent);
/* Closes the socket, and plans a return. */
void agent_come_back(struct agent *agent, int64_t delay_us, bool resume);
/* These two tell the agent that the caller is ending the connection. The second plans a return. */
void agent_abandon(struct agent *agent);
void agent_bring_back(struct agent *agent, int64_t delay_us, bool resume, bool provokes);
void agent_closed(struct agent *agent, uint16_t code, const char *reason);
void agent_free(struct agent *agent);
