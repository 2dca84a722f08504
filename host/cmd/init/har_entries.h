/* What HAR files hold: sockets, HTTP calls and their players. */
#pragma once

#include "base/map.h"
#include "codec/codec.h"

struct har_frame {
    bool sent;
    double seconds;
    st_message frame;
};

struct har_entry {
    const st_value *json;
    const char *url;
    const char *origin; /* "ws://HOST:PORT" of a socket, or "http://HOST:PORT" of a call */
    uint32_t file;
    double seconds, end;
    st_message request_body, response_body;
    int64_t status;
    bool follows; /* it was redirected, and `response_body` and `end` are the last hop's */
    bool is_hop;  /* an earlier call was redirected here */
    struct har_entry *hops; /* the calls that it was redirected to */
    uint32_t hop_count;
    struct har_frame *frames; /* NULL for an HTTP call */
    uint32_t frame_count, sent_count;
    int32_t player;    /* -1 if it belongs to no player */
    struct map tokens; /* the ids and tokens in it, each with the directions in which it went */
};

/* A zeroed one is empty. */
struct har {
    struct arena arena;
    struct har_entry *entries;
    uint32_t count, file_count, player_count;
    const char *endpoint; /* the game's "ws://HOST:PORT" */
    const char *left_out; /* the endpoint of another WebSocket, or NULL */
};
