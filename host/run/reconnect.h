/* How a player's connection ends, and whether and when it comes back. */
#pragma once

#include "run/shard_state.h"

void reconnect_end_dialling(struct player *player);
/* Ends the connection, or the attempt at one, with no word to the server. */
void reconnect_drop(struct player *player);
/* It ended, or failed, by no choice of ours. `code` groups the findings of a failure. */
void reconnect_lose(struct player *player, const struct ending *ending, const char *code);
/* Tells the detectors of a failure, unless the cause may be ours. */
void reconnect_report_failure(struct player *player, const struct ending *ending, const char *code);
/* Settles an ending that was held back. False if there was none. */
bool reconnect_settle_loss(struct player *player);
void reconnect_retire(struct player *player);
/* Carries out a DROP or a RECONNECT. */
void reconnect_on_purpose(struct player *player, struct misbehaviour misbehaviour);

/* Has the player's whole group start a new match, if chaos has upset it or `regardless`. */
bool reconnect_regroup(struct player *player, bool regardless);
/* It says goodbye, and stays out until it is recalled to start afresh. */
void reconnect_dismiss(struct player *player);
void reconnect_recall(struct player *player);
void reconnect_after_restart(struct shard *shard);
