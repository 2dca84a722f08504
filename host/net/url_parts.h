/* Reading and changing the parts of a URL that has been parsed. */
#pragma once

#include "net/endpoint.h"

/* As "ws://". */
const char *url_scheme(const struct url *url);
/* Returns what follows "NAME=" in the query, up to the query's end; or NULL. */
const char *url_query_value(const struct url *url, const char *name);
void url_set_query_value(struct arena *arena, struct url *url, const char *name, const char *value);
/* Undoes %XX escapes. */
const char *url_unescape(struct arena *arena, const char *text);
void url_set_port(struct arena *arena, struct url *url, int port);
/* True for equal names, and for two names of loopback. */
bool host_is_same(const char *a, const char *b);
bool host_is_localhost(const char *host);
