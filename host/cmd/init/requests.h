/* A recorded HTTP call or handshake, as a value whose parts the model can follow. */
#pragma once

#include "cmd/init/har.h"

enum { REQUEST_PARTS = 3 };

/* Fills in `path`, `query` and `headers`. Those of the headers that a browser adds are left out. */
void request_parts(struct arena *arena, const char *url, const struct har_entry *entry,
                   st_member parts[static REQUEST_PARTS]);
/* A call's body, or NULL. `encoding` becomes "form" or "multipart" where it is not JSON. */
const st_value *request_body(struct arena *arena, struct json_reader *reader,
                             const struct har_entry *call, const char **encoding);
/* A header such as "a, b" as an array; NULL for NULL. */
const st_value *request_list(struct arena *arena, const char *header);
bool call_sets_cookie_of(const struct har_entry *call, const struct har_entry *later);
