/* The engine's entry: a live run records each event and applies it, and a replay only applies it.
 */
#pragma once

#include "engine/agent.h"
#include "engine/event_log.h"

void event_tell(struct agent *agent, struct event event);
#define TELL_AGENT(agent, ...) event_tell(agent, (struct event){.kind = __VA_ARGS__})
void event_tell_act(struct agent *agent, const st_action *action, const st_value *params,
                    const struct misbehaviour *misbehaviour);
void event_tell_thread(struct thread_context *thread, struct event event);
void event_tell_server(struct session *session, int64_t now_us, const st_server_news *news);
/* Applies one that was read, but not a sample or a check. False if it names an unknown action. */
bool event_apply(struct thread_context *thread, struct agent *agent, const struct event *event);
