/* The servers that a worker's agents may reach. Names are compared, so others are never looked up.
 */
#pragma once

#include "net/url.h"

/* A zeroed one allows loopback alone. */
struct allowlist {
    struct url *places; /* a port of 0 is any */
    size_t count;
};

/* "HOST" or "HOST:PORT". */
bool allowlist_add(struct allowlist *allowlist, struct arena *arena, const char *text,
                   struct error *error);
/* A NULL allowlist allows everything. */
bool allowlist_check(const struct allowlist *allowlist, const struct url *url, struct error *error);
void allowlist_free(struct allowlist *allowlist);
