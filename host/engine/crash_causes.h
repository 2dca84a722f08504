/* Counts which misbehaviours were followed by the server's death, so that chaos can avoid them.
 * One crash that is easy to hit would otherwise hide all the others. */
#pragma once

#include "engine/session_state.h"

/* Also keeps it for findings to name. */
void crash_causes_note_misbehaviour(struct session *session, const struct past_misbehaviour *past);
/* Blames the latest misbehaviours. Each thread calls it, but each value of `deaths` counts once. */
void crash_causes_note_death(struct session *session, uint32_t deaths);
/* For a mutation, `misbehaviour` must have its path. `action` is a name, or NULL. */
bool crash_causes_include(struct session *session, const struct misbehaviour *misbehaviour,
                          const char *action);
