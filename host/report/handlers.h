/* An adapter's handlers that are misspelled or missing. */
#pragma once

#include "report/outcome.h"

/* Returns a type of message that is named like an error and that no handler reads; or NULL. */
const struct named_count *handlers_unread_error(const struct run_outcome *outcome);
void handlers_note_mistakes(struct run_outcome *outcome);
