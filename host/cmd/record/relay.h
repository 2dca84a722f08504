/* Passes one client's connection on to the server, on a thread of its own. */
#pragma once

#include "cmd/record/traffic.h"

struct proxy {
    struct url server;
    const char *ca_file;
    bool insecure;
    struct archive archive;
    atomic_bool is_stopping;
    atomic_uint sockets_seen, sockets_open;
};

struct relay {
    struct proxy *proxy;
    int client;
    char peer[80];
    pthread_t thread;
    atomic_bool has_ended;
};

/* The relay thread's entry point. It closes the client's socket. */
void *relay_run(void *relay);
