/* Where one connection or HTTP call of one agent goes, and with which headers. */
#pragma once

#include "run/shard_state.h"

struct route {
    struct arena arena;
    struct endpoint endpoint;
};

/* Whether the run's own endpoint will not do for this agent as it stands. */
bool route_is_needed(const struct player *player, const st_handshake *handshake);
/* `url` and `headers` are as in st_handshake. NULL if they are wrong. It is not yet resolved. */
struct route *route_new(const struct player *player, const char *url, const char *headers,
                        bool is_handshake, struct error *error);

void route_free(struct route *route);
