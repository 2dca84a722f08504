/*
 * Feeds scripted events to plugins under a simulated clock, through the dispatcher of a live run.
 * Link with -lswarmtest_kit. Use a kit from one thread.
 *
 * The test drives everything: time passes in st_kit_advance(), and ticks, pings and checks happen
 * only when the test calls for them. Text that a kit returns is valid until st_kit_free().
 */
#ifndef SWARMTEST_TESTKIT_H
#define SWARMTEST_TESTKIT_H

#include "detector.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct st_kit st_kit;

/* ---- Setting up. A call that returns false leaves the reason in st_kit_error() ---- */

st_kit *st_kit_new(void);
void st_kit_free(st_kit *kit);
/* Returns the last error, which may come from a plugin's st_give_up(); or NULL. */
const char *st_kit_error(st_kit *kit);

/*
 * Loads a plugin. A kit takes any number of detectors, and one adapter. With no adapter, agents
 * play as soon as they connect, ST_GAME_LISTS_PLAYERS is set, and the test acts as the adapter
 * through st_kit_as_adapter().
 */
bool st_kit_load(st_kit *kit, const char *path);
/* Like st_kit_load(), for a script. `loader_path` is the adapter that loads such scripts. */
bool st_kit_load_script(st_kit *kit, const char *loader_path, const char *path);
/* Like st_kit_load(), for a plugin that is compiled into the test. */
bool st_kit_add(st_kit *kit, const st_plugin *plugin);
/* Sets an option as --set does: "detector.NAME.OPTION=VALUE". st_kit_start() validates it. */
bool st_kit_set(st_kit *kit, const char *assignment);
bool st_kit_start(st_kit *kit, uint32_t agent_count);

/* ---- Time ---- */

/* Advances the clock, firing timers and delivering values shared with groups. */
void st_kit_advance(st_kit *kit, int64_t us);
/* Advances the clock as if the host had stalled. */
void st_kit_stall(st_kit *kit, int64_t us);

/* ---- Events ---- */

/* Call this before st_kit_connect() if the adapter has on_prepare, or the agent is reconnecting. */
void st_kit_prepare(st_kit *kit, uint32_t agent);
/* Answers the agent's last HTTP call. */
void st_kit_respond(st_kit *kit, uint32_t agent, uint32_t status, const char *body);
void st_kit_connect(st_kit *kit, uint32_t agent);
void st_kit_connect_fails(st_kit *kit, uint32_t agent, const char *text);
void st_kit_receive(st_kit *kit, uint32_t agent, const char *text);
void st_kit_receive_binary(st_kit *kit, uint32_t agent, const void *data, size_t size);
void st_kit_tick(st_kit *kit, uint32_t agent);
/* Sends a ping. With an adapter that has its own, feed the reply to st_kit_receive(). */
void st_kit_ping(st_kit *kit, uint32_t agent);
/* Sends a ping, advances the clock by `elapsed_us`, and delivers the pong. */
void st_kit_round_trip(st_kit *kit, uint32_t agent, int64_t elapsed_us);
/* Performs an action. Returns false if it is not on offer. `params` is a JSON object. */
bool st_kit_act(st_kit *kit, uint32_t agent, const char *action, const char *params);
/* Simulates a close by the server. Code 1006 means no close frame. */
void st_kit_close(st_kit *kit, uint32_t agent, uint16_t code);
/* Makes the agent leave the game and close its connection. */
void st_kit_leave(st_kit *kit, uint32_t agent);
void st_kit_server(st_kit *kit, const st_server_news *news);
void st_kit_signal(st_kit *kit, const st_signal *signal);
/* Samples every agent, and runs on_check and on_analysis. */
void st_kit_check(st_kit *kit);
/* Ends the run. st_kit_free() calls this if the test has not. */
void st_kit_end(st_kit *kit);

/* Returns a context for adapter calls such as st_enter_room(), valid until the next kit call. */
st_ctx *st_kit_as_adapter(st_kit *kit, uint32_t agent);

/* ---- Results ---- */

/* Counts the findings of one rule, or of all rules if `rule` is NULL. */
uint64_t st_kit_count(st_kit *kit, const char *rule);
/* Returns a finding's field by its path, such as "metadata.code", or NULL. Text is returned
 * unchanged, and other values as JSON. */
const char *st_kit_finding(st_kit *kit, size_t index, const char *path);
/* Returns the total of the counts that detectors passed to st_checked(). */
uint64_t st_kit_checked(st_kit *kit);
/* Returns the last frame that the agent sent, or NULL. */
const char *st_kit_last_sent(st_kit *kit, uint32_t agent);
/* Returns the URL of the agent's last HTTP call or connection, or NULL. */
const char *st_kit_last_url(st_kit *kit, uint32_t agent);
const st_view *st_kit_view(st_kit *kit, uint32_t agent);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
