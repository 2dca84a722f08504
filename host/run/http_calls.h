/* An agent's HTTP calls: their time limit, redirects and failures. */
#pragma once

#include "engine/agent.h"

bool http_calls_start(struct agent *agent, const st_request *request, struct error *error);
