/* The server under --server: started, watched, started again when it dies, and stopped. */
#pragma once

#include "engine/session.h"
#include "net/endpoint.h"

#define PORT_PLACEHOLDER "{port}"

struct server_setup {
    const char *command;
    const char *log_path;   /* or NULL */
    const char *probe_path; /* or NULL for the endpoint's */
    int64_t timeout_us, stop_patience_us;
    const struct endpoint *endpoint; /* resolved by the time that it starts */
    bool picks_port;                 /* under {port}, each start takes a new port */
    struct secrets *secrets;
    const st_value *credentials; /* the row that the probe uses, or NULL */
};

struct server_record {
    uint32_t deaths;
    uint64_t peak_memory_bytes;
    double cpu_seconds;
    struct error failure; /* why it could not be started */
    uint64_t error_lines; /* of its output */
    char last_error[200]; /* the latest line of its output that names an error */
};

enum server_state { SERVER_GONE, SERVER_STARTING, SERVER_UP };

/* Returns a TCP port on which nothing listens now, or 0. */
int free_port(void);

/* Like a net_loop, it is made before anything connects. */
struct server *server_new(const struct server_setup *setup, struct error *error);
/* Stops it if it runs, starts it, and waits until it takes a connection or `should_stop` is true.
 */
bool server_start(struct server *server, bool (*should_stop)(void *user), void *user);
/* Tells the session's detectors of its output, its usage and its exit. Call it often. */
enum server_state server_poll(struct server *server, struct session *session, int64_t now_us,
                              uint32_t playing, bool may_restart);
const struct endpoint *server_endpoint(const struct server *server);
const struct server_record *server_record(const struct server *server);
void server_free(struct server *server);
