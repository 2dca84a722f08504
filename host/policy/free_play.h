/* Chooses an action and its parameters for a paced step, in a form that can be played again. */
#pragma once

#include "engine/history.h"
#include "policy/policy.h"
#include "policy/steps.h"

/* Fills in `step->params`, in the history's arena. False if one of them has no choices now. */
/* With `follows_latest`, it takes what it can from the latest step that was no try. */
bool free_play_draw_params(const struct policies *policies, struct random *random,
                           struct repro_step *step, bool follows_latest);
/* Replaces a free step by an action that is on offer to some player. False if there is none. */
bool free_play_choose(const struct policies *policies, struct random *random,
                      struct repro_step *step);
