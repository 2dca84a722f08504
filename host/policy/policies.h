/* Each of these calls the hook of the same name, in every policy that is in use. */
#pragma once

#include "policy/policy.h"

void policies_create(struct policies *policies);
void policies_opened(struct policies *policies, struct agent *agent);
void policies_held(struct policies *policies, struct agent *agent);
void policies_playing(struct policies *policies, struct agent *agent);
void policies_tick(struct policies *policies, struct agent *agent);
void policies_beat(struct policies *policies);
void policies_end(struct policies *policies);
void policies_free(struct policies *policies);
