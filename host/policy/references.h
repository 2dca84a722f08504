/*
 * Values in paced steps that stand for what the server chose:
 *   {"$player": "agent-1"}                           that agent's player id
 *   {"$choice": 2}                                   the third value that the adapter offers
 *   {"$from": "agent-1", "sent": TYPE, "path": P}    a field of its last such message; or
 * "received"
 */
#pragma once

#include "engine/history.h"

#define CHOICE_KEY "$choice"

const st_value *reference_to_player(struct arena *arena, uint32_t agent);
const st_value *reference_to_field(struct arena *arena, uint32_t agent, uint32_t event_kind,
                                   const char *type, const char *path);
/* Returns `value` with each $player and $from in it replaced, or NULL if one has no value yet. */
const st_value *references_resolve(struct history *history, struct agent *const *agents,
                                   const st_value *value);
/* As words for a person, cut if it is long. */
const char *references_describe(struct arena *arena, const st_value *value);
