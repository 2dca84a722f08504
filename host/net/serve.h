/* Listening, and an HTTP server of one page of text, which runs only while it is polled. */
#pragma once

#include "base/buffer.h"

/* A socket that listens at "PORT", on loopback, or at "HOST:PORT"; or -1. It does not block. */
int listen_on(const char *address, bool is_udp, struct error *error);

struct page_setup {
    const char *address; /* "PORT", for loopback, or "HOST:PORT" */
    const char *path, *content_type;
    void (*write)(void *user, struct buffer *page);
    void *user;
};

/* Call this, like net_loop_new(), before any agent connects. Returns NULL on failure. */
struct page_server *page_server_new(const struct page_setup *setup, struct error *error);
void page_server_poll(struct page_server *server);
void page_server_free(struct page_server *server);
