/*
 * Tracks the players removed from an agent's list since the last check. A player who leaves and
 * re-enters a room can look wrong at two checks in a row, because a notice is on its way each time.
 * A recorded removal shows that the list was right in between.
 */
#pragma once

#include <detector.h>

#include <stdlib.h>

/* Longer player lists are not tracked, since each change costs a pass over the list. */
enum { DEPARTURES_PLAYERS = 256, DEPARTURES_LIST_BYTES = 16384 };

/* `listed` and `gone` are packed lists, each NULL until it is needed. */
struct departures {
    char *listed, *gone;
    uint32_t listed_count, listed_room, gone_size, room_visit;
};

static inline void departures_add(struct departures *departures, const char *id)
{
    size_t size = departures->gone_size + strlen(id) + 1;
    char *grown = size < DEPARTURES_LIST_BYTES ? realloc(departures->gone, size + 1) : NULL;
    if (!grown)
        return;
    memcpy(grown + departures->gone_size, id, size - departures->gone_size);
    grown[size] = '\0';
    departures->gone = grown;
    departures->gone_size = (uint32_t)size;
}

static inline void departures_update(const st_view *view, struct departures *departures)
{
    bool stayed = departures->listed && departures->room_visit == view->room_visit;
    const char *next = view->players;
    /* Lists mostly keep their order, so one walk over both is enough. */
    ST_EACH (id, stayed ? departures->listed : "") {
        if (strcmp(id, next) == 0)
            next += strlen(next) + 1;
        else if (!st_list_has(view->players, id))
            departures_add(departures, id);
    }
    while (*next && view->player_count <= DEPARTURES_PLAYERS &&
           next < view->players + DEPARTURES_LIST_BYTES)
        next += strlen(next) + 1;
    size_t size = (size_t)(next - view->players) + 1;
    if (*next || size > departures->listed_room) {
        free(departures->listed);
        departures->listed = *next ? NULL : malloc(2 * size);
        departures->listed_room = departures->listed ? (uint32_t)(2 * size) : 0;
    }
    if (departures->listed)
        memcpy(departures->listed, view->players, size);
    departures->listed_count = view->player_count;
    departures->room_visit = view->room_visit;
}

/* Runs for every message, so it compares the lists only if the count or the room has changed. */
static inline void departures_update_if_changed(const st_view *view, struct departures *departures)
{
    if (view->player_count != departures->listed_count ||
        view->room_visit != departures->room_visit)
        departures_update(view, departures);
}

/* Adds the removed players, if any, to the agent's sample as a packed list. */
static inline void departures_sample(st_ctx *ctx, struct departures *departures)
{
    if (departures->gone)
        st_add_to_sample(ctx, departures->gone, departures->gone_size + 1);
    free(departures->gone);
    departures->gone = NULL;
    departures->gone_size = 0;
}

static inline void departures_free(struct departures *departures)
{
    free(departures->listed);
    free(departures->gone);
}
