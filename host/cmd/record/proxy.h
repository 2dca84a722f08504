/* What the relays of one recording share. */
#pragma once

#include "cmd/record/archive.h"
#include "net/url.h"

enum { MOST_CONNECTIONS = 256, POLL_MS = 100 };

struct proxy {
    const char *url, *listen, *out, *ca_file,
        *framing_name; /* these and `insecure` are the flags */
    bool insecure;
    struct endpoint server;
    struct archive archive;
    atomic_bool is_stopping;
    atomic_uint sockets_seen, sockets_open;
};

/* Whether to go on taking clients. It says so if the recording is full. */
bool proxy_goes_on(const struct proxy *proxy);
/* Each prints a line. The first returns the socket's number. */
unsigned proxy_note_opened(struct proxy *proxy, const char *peer);
void proxy_note_closed(struct proxy *proxy, unsigned number, const struct archive_entry *socket);
void proxy_note_turned_away(void);
/* As "127.0.0.1:5000". */
void proxy_name_peer(const void *address, size_t size, char *name, size_t room);

/* Each serves a bound UDP socket until the recording ends. */
void relay_datagrams(struct proxy *proxy, int listener);
bool relay_enet(struct proxy *proxy, int listener, struct error *error);
