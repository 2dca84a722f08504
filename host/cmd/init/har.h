/* HAR files: their WebSockets and HTTP calls, and the player to whom each belongs. */
#pragma once

#include "cmd/init/har_entries.h"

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
