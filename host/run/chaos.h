/* Misbehaving in a live run: when it happens, and the part of it that is in the connection. */
#pragma once

#include "run/player.h"

/* Makes the player one that misbehaves, if it falls within the run's share. */
void chaos_select(struct player *player);
/* True if a misbehaviour took the tick. */
bool chaos_tick(struct player *player);
void chaos_before_login(struct player *player);
bool chaos_from_tree(struct agent *agent, struct misbehaviour misbehaviour, bool variant_is_chosen,
                     const st_action *action, const st_value *params);
/* Does just this. `params` is whole, and `action` may be NULL for a misbehaviour that needs none.
 */
void chaos_commit(struct player *player, struct misbehaviour misbehaviour, const st_action *action,
                  const st_value *params);

/* True if lag took the frame, to pass it on later. */
bool chaos_delays(struct player *player, bool outgoing, const void *data, size_t size, bool binary);
/* Passes on all that lag holds. */
void chaos_flush(struct player *player);
/* The connection is over. */
void chaos_reset(struct player *player);
void chaos_free(struct player *player);
void chaos_free_action_history(struct shard *shard);

/* Private to chaos's two files. */
struct chaos_state {
    struct player *player;
    struct random random;
    bool selected, paused;
    struct connection old; /* left open across a reconnect */
    struct timer old_timer, slow_timer;
    int64_t slow_until_us, delay_us;
    struct buffer delayed;
};

struct chaos_state *chaos_state_of(struct player *player);
