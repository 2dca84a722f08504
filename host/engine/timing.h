/* Times the server's answers to pings, and to actions that get a reply. */
#pragma once

#include "engine/agent.h"

void agent_ping(struct agent *agent);
void agent_pong(struct agent *agent, int64_t id, bool by_websocket_ping);
void agent_await_answer(struct agent *agent, const st_action *action);
/* With a NULL `action_name`, the oldest unanswered action is meant. */
void agent_answered(struct agent *agent, const char *action_name);
