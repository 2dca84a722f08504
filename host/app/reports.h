/* The files in --out, and the summary. */
#pragma once

#include "app/workspace.h"
#include "report/outcome.h"

/* Makes --out, starts findings.jsonl there, and removes what an older run left. */
bool reports_open(struct workspace *workspace, struct error *error);
/* "swarmtest COMMAND OPERAND" for a shell, with those of our own flags that the packed list names.
 */
const char *reports_command(struct workspace *workspace, const char *command, const char *operand,
                            const char *flags);
/* Writes the reports, prints the JSON or the summary, and frees `outcome`. Returns the exit code.
 */
int reports_conclude(struct workspace *workspace, struct run_outcome *outcome);
