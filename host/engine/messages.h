/* Passes an agent's messages and errors to the adapter, and then to the detectors. */
#pragma once

#include "engine/agent.h"

/* `data` is followed by a NUL. */
void agent_frame(struct agent *agent, const char *data, size_t size, bool binary);
/* Takes the start of a message that is past the size limit. The agent then closes. */
void agent_oversized(struct agent *agent, const char *start, size_t size, bool binary,
                     size_t limit);
/* Takes one message of a frame. */
void agent_deliver(struct agent *agent, st_message *message);
void agent_send(struct agent *agent, const char *data, size_t size, const st_value *value,
                uint32_t flags);
/* Applies any mutation that is due to an outgoing message, and logs it. `type` is an HTTP call's.
 */
const st_value *agent_prepare_message(struct agent *agent, const char *type, const st_value *value,
                                      uint32_t flags);
/* Sends a message through the adapter's `encode`, or as JSON. */
void agent_send_value(struct agent *agent, const st_value *value, uint32_t flags);
void agent_error(struct agent *agent, uint32_t kind, const char *code, const char *text);
