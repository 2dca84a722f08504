/* The server under --server: started, watched, started again when it dies, and stopped. */
#pragma once

#include "engine/session.h"
#include "net/endpoint.h"
#include "report/outcome.h"

struct managed_setup {
    const char *command;
    const char *log_path;   /* or NULL */
    const char *probe_path; /* or NULL for the endpoint's */
    int64_t timeout_us, stop_patience_us;
    const struct endpoint *endpoint; /* resolved by the time that it starts */
    struct session *session;
};

enum server_state { SERVER_UP, SERVER_STARTING, SERVER_GONE };

struct managed_server *managed_server_new(const struct managed_setup *setup, struct error *error);
/* Fails if something answers there already. It is then SERVER_STARTING. */
bool managed_server_start(struct managed_server *server);
/* Call it often. `now_us` is negative until the session has started, and the detectors hear
 * nothing. */
enum server_state managed_server_poll(struct managed_server *server, int64_t now_us,
                                      uint32_t playing, bool may_restart);
const struct server_record *managed_server_record(const struct managed_server *server);
void managed_server_free(struct managed_server *server);
