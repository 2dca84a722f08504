/* What each recorded player sent and received, decoded and in order. */
#pragma once

#include "value/value.h"

enum via {
    VIA_MESSAGE,
    VIA_HTTP,    /* sent: {method, origin, path, query, headers, body}; received: the JSON reply */
    VIA_CONNECT, /* sent: {path, query, headers} and the codec's own; received: the agent's ids */
};

struct exchange {
    bool sent;
    enum via via;
    uint32_t connection; /* the player's first is 0 */
    double seconds;
    const st_value *name; /* of a message, under a codec that puts the name first; or NULL */
    const st_value *args; /* an array: the arguments after that name, or else the one message */
    const st_value *packet_id; /* the codec's id of a request, and of its answer */
    const char *encoding;      /* of an HTTP body: "form", "multipart", or NULL for JSON */
    bool sets_cookie;          /* an HTTP call whose cookie the socket then sends */
    bool follows;              /* an HTTP call that was redirected within its host */
    const struct recorded_player *player;
    uint32_t index;     /* among the player's exchanges */
                        /* The model fills these in. */
    const st_value *id; /* `packet_id`, or else such an id in the message itself */
    struct kind *kind;
    struct exchange *cause; /* the last thing sent before it, heartbeats aside; or NULL */
    struct visit *visit;
};

struct recorded_player {
    struct exchange *all, *end; /* `end` follows the last, and has only its player and index */
    uint32_t count;
};

struct recording {
    struct recorded_player *players;
    uint32_t player_count;
    const char *separator; /* between the fields of a text message; NULL for other formats */
};
