#include "net/serve.h"

#include "base/memory.h"
#include "net/endpoint.h"
#include "net/url.h"

#include <errno.h>
#include <libwebsockets.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

enum { HEAD_BYTES = 512, MOST_CLIENTS = 16, ROUNDS_PER_POLL = 4 };

struct page_server {
    struct page_setup setup;
    struct lws_context *context;
    int listener;
};

static int answer(struct lws *wsi, const struct page_setup *setup, const char *path,
                  struct buffer *page)
{
    unsigned char head[LWS_PRE + HEAD_BYTES], *start = head + LWS_PRE, *at = start,
                                              *end = head + sizeof head;
    bool found = strcmp(path, setup->path) == 0;
    buffer_free(page);
    buffer_extend(page, LWS_PRE);
    if (found)
        setup->write(setup->user, page);
    else
        buffer_printf(page, "See %s\n", setup->path);
    if (lws_add_http_common_headers(wsi, found ? HTTP_STATUS_OK : HTTP_STATUS_NOT_FOUND,
                                    setup->content_type, page->size - LWS_PRE, &at, end) ||
        lws_finalize_write_http_header(wsi, start, &at, end))
        return -1;
    lws_callback_on_writable(wsi);
    return 0;
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size)
{
    struct buffer *page = user;
    (void)size;
    if (reason == LWS_CALLBACK_HTTP)
        return answer(wsi, lws_context_user(lws_get_context(wsi)), in, page);
    if (reason == LWS_CALLBACK_HTTP_WRITEABLE && page && page->size) {
        int written = lws_write(wsi, (unsigned char *)page->data + LWS_PRE, page->size - LWS_PRE,
                                LWS_WRITE_HTTP_FINAL);
        buffer_free(page);
        return written < 0 || lws_http_transaction_completed(wsi) ? -1 : 0;
    }
    if ((reason == LWS_CALLBACK_HTTP_DROP_PROTOCOL || reason == LWS_CALLBACK_CLOSED_HTTP) && page)
        buffer_free(page);
    return reason == LWS_CALLBACK_FILTER_PROTOCOL_CONNECTION;
}

/* Not left to libwebsockets, which hides why it cannot listen, or tries again for ever. */
int listen_on(const char *address, bool is_udp, struct error *error)
{
    struct arena arena = {0};
    struct endpoint place = {0};
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found = NULL;
    const char *colon = strrchr(address, ':');
    const char *host = !colon ? "127.0.0.1:" : colon == address ? "127.0.0.1" : "";
    const char *url = arena_printf(&arena, "ws://%s%s", host, address);
    bool ok = ((url_parse(&arena, url, &place.url, error) && !strpbrk(address, "/?#") &&
                !strchr(colon ? colon : "", ']')) ||
               fail(error, "expected PORT or HOST:PORT, with a port from 1 to 65535, not \"%.60s\"",
                    address)) &&
              endpoint_resolve(&place, error);
    int fd = -1;
    if (ok && getaddrinfo(place.addresses[0], arena_printf(&arena, "%d", place.url.port), &hints,
                          &found) == 0)
        fd = socket(found->ai_family,
                    (is_udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (ok &&
        (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){!is_udp}, sizeof(int)) != 0 ||
         bind(fd, found->ai_addr, found->ai_addrlen) != 0 ||
         (!is_udp && listen(fd, SOMAXCONN) != 0)))
        ok = fail(error, "cannot listen on %s: %s", place.url.authority, strerror(errno));
    if (!ok && fd >= 0)
        close(fd);
    if (found)
        freeaddrinfo(found);
    arena_free(&arena);
    return ok ? fd : -1;
}

struct page_server *page_server_new(const struct page_setup *setup, struct error *error)
{
    static const struct lws_protocols protocols[2] = {
        {.name = "http", .callback = on_event, .per_session_data_size = sizeof(struct buffer)}};
    struct page_server *server = must_zalloc(1, sizeof *server);
    server->setup = *setup;
    server->listener = listen_on(setup->address, false, error);
    lws_set_log_level(0, NULL);
    if (server->listener >= 0 &&
        !(server->context = lws_create_context(
              &(struct lws_context_creation_info){.port = CONTEXT_PORT_NO_LISTEN_SERVER,
                                                  .protocols = protocols,
                                                  .gid = -1,
                                                  .uid = -1,
                                                  .fd_limit_per_thread = MOST_CLIENTS,
                                                  .user = &server->setup})))
        error_set(error, "cannot start libwebsockets");
    if (server->context)
        return server;
    page_server_free(server);
    return NULL;
}

void page_server_poll(struct page_server *server)
{
    int client = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client >= 0)
        lws_adopt_socket(server->context, client);
    for (int round = 0; round < ROUNDS_PER_POLL; round++)
        lws_service(server->context, -1);
}

void page_server_free(struct page_server *server)
{
    if (server->context)
        lws_context_destroy(server->context);
    if (server->listener >= 0)
        close(server->listener);
    free(server);
}
