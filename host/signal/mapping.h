/* From a JSON record to a signal, by the field names and types of the [signals] section. */
#pragma once

#include "config/settings.h"
#include "value/value.h"

enum { SIGNAL_NAME_LIMIT = 1024 };

struct signal_mapping {
    /* Paths, such as "meta.from". */
    const char *signal_id, *type, *source, *targets, *timestamp, *reply_to;
    const char *stance, *content, *tokens, *cost, *model, *run;
    const char *vote, *challenge, *doubt; /* packed lists of a team's own types */
    bool renames_fields;
};

/* `settings` must outlive the mapping. */
bool signal_mapping_load(struct signal_mapping *mapping, struct settings *settings,
                         struct error *error);
/* "vote", "challenge" or "doubt" for a type that means one of them; otherwise `type` itself. */
const char *signal_type(const struct signal_mapping *mapping, const char *type);
/* Returns ST_SIGNAL_TAKEN, or why it was not. The signal points into `record` and `arena`. */
uint32_t signal_from_value(const struct signal_mapping *mapping, struct arena *arena,
                           const st_value *record, st_signal *signal, struct error *error);

/* Text as it is, and any other value as JSON; NULL for null or nothing. */
const char *signal_text_of(struct arena *arena, const st_value *value);
/* Reads token counts under the names that model APIs use. */
void usage_from_value(const st_value *counts, st_signal *signal);
