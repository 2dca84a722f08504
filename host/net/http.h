/* HTTP calls, made by libcurl on a thread's event loop. */
#pragma once

#include "net/cookies.h"
#include "net/net.h"

struct http_response {
    unsigned status;       /* 0 if the call failed */
    struct ending failure; /* then, why */
    const char *headers;   /* a packed list of lower-case names and values in turn */
    size_t headers_size;
    const char *body; /* followed by a NUL */
    size_t size;
    const char *redirect; /* the whole URL that a 3xx response points to, or NULL */
};

struct http_request {
    const struct endpoint *endpoint;
    const char *method, *body;
    size_t body_size;
    struct cookie_jar *cookies; /* may be NULL */
    /* Called once, from the loop, unless the call is aborted. The call is then over. */
    void (*done)(void *user, const struct http_response *response);
    void *user;
    bool keeps_alive; /* its connection may then serve another such call */
};

/* All that `request` points to must last until the call is over. */
struct http_call *http_start(struct net_loop *loop, const struct http_request *request);
void http_abort(struct http_call *call);
