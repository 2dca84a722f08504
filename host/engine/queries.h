/* Asks the adapter about an agent. Hold the scratch memory while an answer is in use. */
#pragma once

#include "engine/agent.h"

bool agent_is_offered(struct agent *agent, const st_action *action);
const st_value *agent_choices(struct agent *agent, const st_param *param);
const st_value *agent_state(struct agent *agent);
const st_value *agent_fact(struct agent *agent, const char *name);
/* Returns the login step that the agent is at, or NULL if the adapter does not say. */
const char *agent_waiting_for(struct agent *agent);
