/* Per-agent credentials, from one row each of a CSV file. */
#pragma once

#include "base/secrets.h"
#include "value/value.h"

/* Returns the rows, at least one per agent. `secret_columns` is a packed list; NULL guesses. */
const st_value *credentials_load(struct arena *arena, const char *path, uint32_t agent_count,
                                 const char *secret_columns, struct secrets *secrets,
                                 struct error *error);
/* Fills {{agent}}, {{name}} and each {{COLUMN}} of `row`, which may be NULL. NULL on failure. */
const char *credentials_fill(struct arena *arena, const char *text, const st_value *row,
                             uint32_t agent, bool in_url, struct error *error);
