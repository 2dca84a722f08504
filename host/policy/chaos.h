/* The policy that decides when an agent misbehaves, and with which action. */
#pragma once

#include "policy/policy.h"

/* Fills in what is not given: the variant, the action, its params. False if none suits now. */
bool chaos_misbehave(struct chaos *chaos, struct agent *agent, struct misbehaviour misbehaviour,
                     bool variant_is_chosen, const st_action *action, const st_value *given);
