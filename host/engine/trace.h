/* One agent's frames and changes of state, for a person who is debugging an adapter. */
#pragma once

#include "engine/agent.h"

/* Each of the others does nothing for an agent that is not traced. */
void trace_start(struct agent *agent, FILE *stream);
void trace_data(struct agent *agent, const char *label, const char *data, size_t size, bool binary);
void trace_value(struct agent *agent, const char *label, const st_value *value);
void trace_changes(struct agent *agent);
/* Lines are held until this, since a token becomes a secret only once its message is handled. */
void trace_flush(struct agent *agent);
void trace_end(struct agent *agent);
