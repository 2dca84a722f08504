/* HAR files: their WebSockets and HTTP calls, and the player to whom each belongs. */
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

/* Adds a file, or each .har file in a folder. */
bool har_read(struct har *har, const char *path, struct error *error);
/* Makes one call of each chain of redirects, and then drops the calls that failed. */
void har_merge_redirects(struct har *har);
/* Picks the game's sockets, and gives them and the calls that led to them to players. */
void har_find_players(struct har *har);
/* Whether a call and a socket have a token, such as a session's id, in common. */
bool har_share_token(const struct har_entry *call, const struct har_entry *socket);
void har_free(struct har *har);

/* The text at a path in an entry, or "". */
const char *har_text(const st_value *json, const char *path);
/* A header of an entry's "request" or "response", or NULL. */
const char *har_header(const struct har_entry *entry, const char *part, const char *name);
/* "HOST:PORT" of a URL, and in `rest` what follows it. */
const char *url_authority(struct arena *arena, const char *url, const char **rest);
