/* Fills in an action's parameters from the choices that the adapter offers. */
#pragma once

#include "engine/agent.h"

/* Returns `given` with the rest drawn. If one has no choices it returns NULL, unless `forced`. */
const st_value *draw_params(struct agent *agent, const st_action *action, const st_value *given,
                            struct random *random, bool forced);
