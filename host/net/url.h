/* Parsing URLs, with libcurl. */
#pragma once

#include "net/endpoint.h"

/* Takes a URL whose scheme is a transport's. An error never repeats the URL: it may be secret. */
bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *error);
/* Also takes an http(s):// URL, a path on the server of `base`, or "//HOST/PATH". */
bool url_resolve(struct arena *arena, const struct url *base, const char *text, struct url *url,
                 struct error *error);
/* Undoes %XX escapes. */
const char *url_unescape(struct arena *arena, const char *text);
void url_set_port(struct arena *arena, struct url *url, int port);
/* True for equal names, and for two names of loopback. */
bool host_is_same(const char *a, const char *b);
bool host_is_localhost(const char *host);
