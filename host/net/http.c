#include "net/http.h"

#include "base/memory.h"
#include "net/private.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

struct http_call {
    struct http_request request;
    struct net_loop *loop;
    CURL *curl;
    struct curl_slist *headers;
    struct buffer body;
    char curl_error[CURL_ERROR_SIZE];
};

void http_abort(struct http_call *call)
{
    curl_multi_remove_handle(call->loop->curl_multi, call->curl);
    curl_easy_cleanup(call->curl);
    curl_slist_free_all(call->headers);
    buffer_free(&call->body);
    free(call);
}

static struct ending diagnose(const struct http_call *call, CURLcode code, struct error *why)
{
    long cause = 0;
    curl_easy_getinfo(call->curl, CURLINFO_OS_ERRNO, &cause);
    if (code == CURLE_COULDNT_CONNECT)
        return diagnose_errno((int)cause, &call->request.endpoint->url, why);
    if (code == CURLE_WRITE_ERROR)
        return (struct ending){ENDED_BAD_FRAME, 0, "the response is larger than max_message_bytes"};
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        error_set(why, "the TLS certificate was refused: %s (see --ca-file and --insecure)",
                  call->curl_error);
    else
        error_set(why, "%s",
                  code == CURLE_PARTIAL_FILE ? "the response was cut short"
                  : code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR ||
                          code == CURLE_SEND_ERROR
                      ? "the server hung up before it had answered"
                  : *call->curl_error ? call->curl_error
                                      : curl_easy_strerror(code));
    return (struct ending){ENDED_FAILED, 0, why->text};
}

static void add_response_headers(CURL *curl, struct buffer *out)
{
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header));) {
        /* An empty text would end the packed list. */
        if (!*header->name || !*header->value)
            continue;
        for (const char *at = header->name; *at; at++)
            buffer_add_char(out, (char)tolower((unsigned char)*at));
        buffer_add_char(out, '\0');
        buffer_add(out, header->value, strlen(header->value) + 1);
    }
}

static void finish(struct http_call *call, CURLcode code)
{
    struct http_request request = call->request;
    struct buffer headers = {0}, body = call->body;
    struct error why;
    long status = 0;
    char *redirect = NULL;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(call->curl, CURLINFO_REDIRECT_URL, &redirect);
    redirect = redirect ? must_strdup(redirect) : NULL;
    add_response_headers(call->curl, &headers);
    if (request.cookies) {
        curl_slist_free_all(request.cookies->list);
        curl_easy_getinfo(call->curl, CURLINFO_COOKIELIST, &request.cookies->list);
    }
    struct http_response response = {
        (unsigned)status, {0},     buffer_text(&headers), headers.size, buffer_text(&body),
        body.size,        redirect};
    if (code != CURLE_OK)
        response = (struct http_response){.failure = diagnose(call, code, &why)};
    call->body = (struct buffer){0};
    http_abort(call);
    request.done(request.user, &response);
    buffer_free(&headers);
    buffer_free(&body);
    free(redirect);
}

static void run_curl(struct net_loop *loop, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(loop->curl_multi, socket, events, &count);
    for (const CURLMsg *message = NULL;
         (message = curl_multi_info_read(loop->curl_multi, &count));) {
        char *call = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        finish((struct http_call *)call, message->data.result);
    }
}

static void on_socket_ready(uv_poll_t *poll, int status, int events)
{
    uv_os_fd_t socket = -1;
    uv_fileno((uv_handle_t *)poll, &socket);
    run_curl(poll->data, socket,
             status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT
                        : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                              (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *curl, curl_socket_t socket, int wanted, void *user, void *kept)
{
    struct net_loop *loop = user;
    uv_poll_t *poll = kept;
    (void)curl;
    if (!poll) {
        uv_poll_init_socket(&loop->uv, poll = must_alloc(sizeof *poll), socket);
        poll->data = loop;
        curl_multi_assign(loop->curl_multi, socket, poll);
    }
    if (wanted == CURL_POLL_REMOVE)
        uv_close((uv_handle_t *)poll, free_handle);
    else
        uv_poll_start(poll,
                      (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                          (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
                      on_socket_ready);
    return 0;
}

static void on_timer(uv_timer_t *timer)
{
    run_curl(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long delay_ms, void *user)
{
    uv_timer_t *timer = &((struct net_loop *)user)->http_timer;
    (void)multi;
    return delay_ms < 0 ? uv_timer_stop(timer)
                        : uv_timer_start(timer, on_timer, (uint64_t)delay_ms, 0);
}

static void open_client(struct net_loop *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    loop->curl_multi = or_out_of_memory(curl_multi_init());
    curl_multi_setopt(loop->curl_multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(loop->curl_multi, CURLMOPT_SOCKETDATA, loop);
    curl_multi_setopt(loop->curl_multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(loop->curl_multi, CURLMOPT_TIMERDATA, loop);
}

void http_client_close(struct net_loop *loop)
{
    if (loop->curl_multi)
        curl_multi_cleanup(loop->curl_multi);
}

static size_t add_to_body(char *data, size_t one, size_t size, void *user)
{
    struct http_call *call = user;
    buffer_add(&call->body, data, one * size);
    return call->body.size <= call->loop->setup.max_message_bytes ? size : 0;
}

static void set_headers(struct http_call *call, struct arena *arena)
{
    const struct endpoint *to = call->request.endpoint;
    /* A header with no value turns off libcurl's own. */
    const char *own = arena_printf(arena, "Expect:\nHost: %s\n%s",
                                   to->host_header ? to->host_header : to->url.authority,
                                   endpoint_has_header(to, "Content-Type") ? ""
                                   : call->request.body_size ? "Content-Type: application/json"
                                                             : "Content-Type:");
    for (char *rest = arena_printf(arena, "%s%s", buffer_text(&to->headers), own), *line = NULL;
         (line = strtok_r(NULL, "\r\n", &rest));) {
        if (strncasecmp(line, "Cookie: ", strlen("Cookie: ")) == 0)
            curl_easy_setopt(call->curl, CURLOPT_COOKIE, line + strlen("Cookie: "));
        else
            call->headers = or_out_of_memory(curl_slist_append(call->headers, line));
    }
    curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(call->curl, CURLOPT_USERAGENT, USER_AGENT);
    curl_easy_setopt(call->curl, CURLOPT_ACCEPT_ENCODING, "");
}

static void set_route(struct http_call *call, struct arena *arena)
{
    const struct endpoint *to = call->request.endpoint, *own = call->loop->setup.endpoint;
    const char *source = endpoint_source_for(own, own->addresses[0], &call->loop->source_turn);
    CURL *curl = call->curl;
    curl_easy_setopt(curl, CURLOPT_URL,
                     arena_printf(arena, "http%s://%s%s", to->url.tls ? "s" : "", to->url.authority,
                                  to->url.path));
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* or else $http_proxy is obeyed */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)!call->request.keeps_alive);
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)!call->request.keeps_alive);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, (long)!to->insecure);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, to->insecure ? 0L : 2L);
    if (to->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, to->ca_file);
    if (source)
        curl_easy_setopt(curl, CURLOPT_INTERFACE, arena_printf(arena, "host!%s", source));
}

static void use_cookies(CURL *curl, struct cookie_jar *jar)
{
    if (!jar->curl_share) {
        jar->curl_share = or_out_of_memory(curl_share_init());
        curl_share_setopt(jar->curl_share, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    }
    curl_easy_setopt(curl, CURLOPT_SHARE, jar->curl_share);
    curl_easy_setopt(curl, CURLOPT_COOKIEFILE, ""); /* turns cookies on */
}

struct http_call *http_start(struct net_loop *loop, const struct http_request *request)
{
    struct arena arena = {0};
    if (!loop->curl_multi)
        open_client(loop);
    struct http_call *call = must_alloc(sizeof *call);
    CURL *curl = or_out_of_memory(curl_easy_init());
    *call = (struct http_call){.request = *request, .loop = loop, .curl = curl};
    set_route(call, &arena);
    set_headers(call, &arena);
    if (request->cookies)
        use_cookies(curl, request->cookies);
    if (strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request->body_size || strcmp(request->method, "GET") != 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body_size ? request->body : "");
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, add_to_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->curl_error);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, call);
    curl_multi_add_handle(loop->curl_multi, curl);
    arena_free(&arena);
    return call;
}
