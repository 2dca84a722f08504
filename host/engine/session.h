/* Starts and ends the plugins of one run, and calls their serial hooks. */
#pragma once

#include "engine/thread_context.h"

struct session *session_new(const struct session_setup *setup);
void session_free(struct session *session);

void session_start(struct session *session, int64_t epoch_ms);
/* The cross-agent check. `batches` hold what agent_sample() wrote, one buffer for each thread. */
void session_check(struct session *session, int64_t now_us, const struct buffer *batches,
                   size_t batch_count);
void session_server(struct session *session, int64_t now_us, const st_server_news *news);
void session_experiment(struct session *session, struct beliefs *beliefs,
                        const st_experiment *experiment);
void session_end(struct session *session, int64_t now_us);

/* Asks the adapter whether a tree's params for an action make sense. */
bool session_check_params(struct session *session, const st_action *action, const st_value *params,
                          struct error *error);
