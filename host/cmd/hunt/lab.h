/* Plays a hunt's episodes: several at once, each on a server of its own. */
#pragma once

#include "cmd/hunt/hunt.h"

bool labs_create(struct hunt *hunt, size_t count, struct error *error);
/* Stops the servers. */
void labs_close(struct hunt *hunt);
/* Runs `job` on the open labs' threads until it returns false on one. Meanwhile it calls `watch`
 * often. */
void labs_run(struct hunt *hunt, bool (*job)(struct lab *lab), void (*watch)(struct hunt *hunt));

/* Calls `job` for each index below `count`, on this lab and on any that come free, and waits for
 * all. Call it without the lock. */
void labs_share(struct lab *lab, size_t count,
                void (*job)(struct lab *lab, size_t index, void *user), void *user);

/* Whether the budget is spent, or something has stopped the hunt. */
bool hunt_is_over(const struct hunt *hunt);
/* Stops the hunt. Only the first reason is kept. Call it without the lock. */
void hunt_stop(struct hunt *hunt, const char *why, bool is_our_failure);

/* Waits a moment, with its server ready. */
void lab_rest(struct lab *lab);
/* False if the steps could not be played to their end or to a crash. Free `episode` either way. */
bool lab_play(struct lab *lab, struct plan *plan, bool on_fresh_server, struct episode *episode);
