/* What a recording says of its run, before the first event and after the last. */
#pragma once

#include "app/workspace.h"
#include "report/outcome.h"

/* Hands the session a recorder that writes to --record. */
bool recording_start(struct workspace *workspace, const struct intent *intent, struct error *error);
/* Does nothing if there is no recording. One that is not whole gets a note in the verdict. */
void recording_finish(struct session *session, struct run_outcome *outcome);
/* Reads the counts that only a live run can know, from the JSON at a recording's end. */
void recording_read_end(const st_value *end, struct observed *observed);
