/* One agent's cookies. libcurl keeps them, and sends them with HTTP calls. */
#pragma once

#include "net/endpoint.h"

/* A zeroed jar is empty. */
struct cookie_jar {
    void *curl_share;
    struct curl_slist *list; /* as of the last response, in libcurl's file format */
};

/* For a WebSocket handshake: appends "a=1; b=2" for the cookies that belong to `to`. */
void cookies_write(const struct cookie_jar *jar, const struct endpoint *to, struct buffer *out);
void cookies_each_value(const struct cookie_jar *jar, void (*each)(void *user, const char *value),
                        void *user);
/* Abort the calls that use the jar first. */
void cookies_free(struct cookie_jar *jar);
