#include "base/clock.h"
#include "base/memory.h"
#include "net/allowlist.h"
#include "net/private.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 24,
    DESCRIPTORS_PER_LOOP = 8,
    /* Our own deadline excuses our stalls, so the library's must lie far beyond it. */
    LIBRARY_TIMEOUT_MARGIN_S = 3600,

    HOSTS_REMEMBERED = 256,
    ROUNDS_PER_POLL = 8,
};

bool net_reserve_descriptors(size_t connections, size_t loops, struct error *error)
{
    size_t needed = connections + SPARE_DESCRIPTORS + loops * DESCRIPTORS_PER_LOOP;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < needed)
        return fail(error,
                    "%zu agents need %zu file descriptors, and this process is limited to %zu open "
                    "files. That is a limit of this machine, not a fault of the server: raise it "
                    "(ulimit -n), or use fewer agents",
                    connections, needed, (size_t)limit.rlim_max);
    /* The library sizes its tables by the limit, so a huge one only wastes memory. */
    rlim_t ample = 2 * needed + 1024;
    limit.rlim_cur = limit.rlim_max < ample ? limit.rlim_max : ample;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           fail(error, "cannot raise this process's limit on open files: %s", strerror(errno));
}

static struct lws_context *create_context(struct net_loop *loop)
{
    const struct net_setup *setup = &loop->setup;
    unsigned timeout_s =
        (unsigned)(setup->connect_timeout_us / US_PER_SECOND) + LIBRARY_TIMEOUT_MARGIN_S;
    loop->protocols[0] =
        (struct lws_protocols){.name = LOCAL_PROTOCOL, .callback = stream_callback};
    void *uv_loops[] = {&loop->uv};
    return lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = loop->protocols,
        .options =
            LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_UV_NO_SIGSEGV_SIGFPE_SPIN |
            (setup->endpoint->url.tls || setup->may_need_tls ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT
                                                             : 0),
        .foreign_loops = uv_loops,
        .gid = -1,
        .uid = -1,
        .timeout_secs = timeout_s,
        .connect_timeout_secs = timeout_s,
        .pt_serv_buf_size = LWS_PRE + READ_BYTES,
        .user = loop,
        .http_proxy_address = "", /* or else $http_proxy is obeyed, even for loopback */
        .client_ssl_ca_filepath = setup->endpoint->ca_file,
    });
}

struct net_loop *net_loop_new(const struct net_setup *setup, struct error *error)
{
    struct net_loop *loop = must_zalloc(1, sizeof *loop);
    loop->setup = *setup;
    int status = uv_loop_init(&loop->uv);
    if (status != 0) {
        error_set(error, "cannot start an event loop on this machine: %s", uv_strerror(status));
        free(loop);
        return NULL;
    }
    uv_loop_configure(&loop->uv, UV_METRICS_IDLE_TIME);
    uv_timer_init(&loop->uv, &loop->beat_timer);
    uv_timer_init(&loop->uv, &loop->http_timer);
    loop->beat_timer.data = loop->http_timer.data = loop;
    lws_set_log_level(LLL_ERR, library_log);
    *library_last_error() = '\0';
    loop->context = create_context(loop);
    if (!loop->context)
        error_set(error, "cannot start libwebsockets on libuv (Debian: libwebsockets-evlib-uv): %s",
                  library_last_error());
    else if (setup->endpoint->ca_file && strstr(library_last_error(), "Unable to load"))
        error_set(error, "%s: its certificates cannot be loaded", setup->endpoint->ca_file);
    else
        return loop;
    net_loop_free(loop);
    return NULL;
}

bool net_resolve(struct net_loop *loop, struct endpoint *endpoint, struct error *error)
{
    const struct endpoint *known = strcmp(loop->setup.endpoint->url.host, endpoint->url.host) == 0
                                       ? loop->setup.endpoint
                                       : NULL;
    for (size_t i = 0; !known && i < loop->other_host_count; i++)
        known = strcmp(loop->other_hosts[i].url.host, endpoint->url.host) == 0
                    ? &loop->other_hosts[i]
                    : NULL;
    if (known) {
        memcpy(endpoint->addresses, known->addresses, sizeof endpoint->addresses);
        endpoint->address_count = known->address_count;
        return true;
    }
    /* It is not even looked up, and net_connect() then refuses it. */
    if (!allowlist_check(loop->setup.endpoint->allowlist, &endpoint->url, error))
        return true;
    if (!endpoint_resolve(endpoint, error))
        return false;
    if (loop->other_host_count < HOSTS_REMEMBERED) {
        APPEND(loop->other_hosts, loop->other_host_count) = *endpoint;
        loop->other_hosts[loop->other_host_count - 1].url.host = must_strdup(endpoint->url.host);
    }
    return true;
}

void net_connect(struct net_loop *loop, struct connection *connection,
                 const struct endpoint *endpoint, const struct net_handlers *handlers)
{
    struct error why;
    *connection = (struct connection){0};
    if (allowlist_check(loop->setup.endpoint->allowlist, &endpoint->url, &why))
        connection_start(loop, connection, endpoint, handlers);
    else
        handlers->ended(connection, &(struct ending){ENDED_OUR_SHORTAGE, 0, why.text});
}

static void on_beat(uv_timer_t *timer)
{
    const struct net_loop *loop = timer->data;
    loop->beat(loop->user);
}

void net_loop_run(struct net_loop *loop, int64_t beat_us, void (*beat)(void *user), void *user)
{
    loop->beat = beat;
    loop->user = user;
    uv_update_time(&loop->uv);
    uv_timer_start(&loop->beat_timer, on_beat, 0, (uint64_t)(beat_us / US_PER_MS));
    uv_run(&loop->uv, UV_RUN_DEFAULT);
}

void net_loop_set_next_beat(struct net_loop *loop, int64_t after_us)
{
    if (uv_is_active((uv_handle_t *)&loop->beat_timer))
        uv_timer_start(&loop->beat_timer, on_beat, (uint64_t)(after_us / US_PER_MS),
                       uv_timer_get_repeat(&loop->beat_timer));
}

void net_loop_poll(struct net_loop *loop)
{
    for (int round = 0; round < ROUNDS_PER_POLL; round++)
        uv_run(&loop->uv, UV_RUN_NOWAIT);
}

uint64_t net_loop_idle_ns(struct net_loop *loop)
{
    return uv_metrics_idle_time(&loop->uv);
}

void net_loop_stop(struct net_loop *loop)
{
    uv_timer_stop(&loop->beat_timer);
    uv_stop(&loop->uv);
}

void net_loop_free(struct net_loop *loop)
{
    if (!loop)
        return;
    loop->stopping = true;
    http_client_close(loop);
    uv_close((uv_handle_t *)&loop->beat_timer, NULL);
    uv_close((uv_handle_t *)&loop->http_timer, NULL);
    /* On a loop of ours, the first call only starts closing handles, and the second frees. */
    if (loop->context)
        lws_context_destroy(loop->context);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    if (loop->context)
        lws_context_destroy(loop->context);
    uv_loop_close(&loop->uv);
    for (size_t i = 0; i < loop->other_host_count; i++)
        free((void *)loop->other_hosts[i].url.host);
    free(loop->other_hosts);
    buffer_free(&loop->outgoing);
    free(loop);
}
