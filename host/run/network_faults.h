/* Lag, a slow reader, and an old connection that is left open across a reconnect. */
#pragma once

#include "run/shard_state.h"

/* For a few seconds, delays frames both ways, or else stops reading. */
void faults_slow_down(struct player *player, bool by_lag);
/* Takes the connection from the player, and closes it at `close_at_us`. */
void faults_keep_old_connection(struct player *player, int64_t close_at_us);
/* Returns true if lag or `holds_output` took the frame, to pass it on later. */
bool faults_delay(struct player *player, bool outgoing, const void *data, size_t size, bool binary);
/* Passes on every delayed frame. */
void faults_flush(struct player *player);
/* Ends the lag and the pause, since the connection is over. */
void faults_reset(struct player *player);
void faults_free(struct player *player);
