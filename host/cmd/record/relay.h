/* Passes one client's connection on to the server, on a thread of its own. */
#pragma once

#include "cmd/record/proxy.h"
#include "cmd/record/traffic.h"

#include <curl/curl.h>

struct relay {
    struct proxy *proxy;
    int client;
    char peer[80];
    pthread_t thread;
    atomic_bool has_ended;
    struct traffic traffic;
    CURL *server;
    unsigned number; /* of the socket, once it is one */
};

/* The entry point of the thread of `user`, a relay. It closes the client's socket. */
void *relay_run(void *user);
