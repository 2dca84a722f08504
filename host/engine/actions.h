/* Performs an adapter's action, and logs it as a step. */
#pragma once

#include "engine/agent.h"

void agent_act(struct agent *agent, const st_action *action, const st_value *params);
/* Applies the part of a misbehaviour that changes what is sent. `action` may be NULL. */
void agent_misbehave(struct agent *agent, struct misbehaviour misbehaviour, const st_action *action,
                     const st_value *params);
