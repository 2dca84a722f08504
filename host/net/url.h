/* Parsing URLs, with libcurl. */
#pragma once

#include "net/url_parts.h"

/* Takes a URL whose scheme is a transport's. An error never repeats the URL: it may be secret. */
bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *error);
/* Also takes an http(s):// URL, a path on the server of `base`, or "//HOST/PATH". */
bool url_resolve(struct arena *arena, const struct url *base, const char *text, struct url *url,
                 struct error *error);
