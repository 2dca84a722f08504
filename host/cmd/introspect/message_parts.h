/* The parts of a chat message, in the shapes of OpenAI, Anthropic, LangChain and AutoGen. */
#pragma once

#include "cmd/introspect/reader.h"

/* Returns its words: NULL if it only calls tools or gives their results, and "" if it is blank. */
const char *message_words(struct arena *arena, const st_value *message);
/* Returns the agent that one of its tool calls hands over to, or NULL. */
const char *message_transfer(const st_value *message);
bool message_has_results(const st_value *message);
/* Reads the tool results and calls in it. `model` gives their agent and time. With `seen`, one
 * whose id is there already is left out. */
void read_tool_use(struct read_context *context, const st_value *message, const st_signal *model,
                   struct map *seen);
