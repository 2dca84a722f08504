#include "run/http_calls.h"

#include "base/clock.h"
#include "base/text.h"
#include "net/allowlist.h"
#include "run/reconnect.h"
#include "run/requests.h"
#include "run/route.h"

enum { MOST_CALLS = 64, MOST_REDIRECTS = 20 };

static void fail_call(struct async_request *pending, struct ending ending)
{
    struct player *player = pending->player;
    const char *path = pending->route->endpoint.url.path;
    int64_t id = pending->id;
    struct error why;
    error_set(&why, "%s %.*s: %s", pending->asked.method, (int)strcspn(path, "?"), path,
              ending.text);
    ending.text = ending.kind == ENDED_OUR_SHORTAGE ? ending.text : why.text;
    if (!agent_is_playing(&player->agent) || player->shard->thread->session->run.watches_server) {
        reconnect_lose(player, &ending, "http");
        return;
    }
    reconnect_report_failure(player, &ending, "http");
    request_free(pending);
    TELL_AGENT(&player->agent, EVENT_RESPONSE, .number = id, .data = "");
}

/* As in a browser, 303 turns any call into a GET, and 301 and 302 turn a POST into one. */
static bool follow_redirect(struct async_request *pending, const struct http_response *response)
{
    const struct url *from = &pending->route->endpoint.url;
    st_request *asked = &pending->asked;
    unsigned status = response->status;
    struct error ignored;
    struct url to;
    if (!pending->redirects_left || !response->redirect || status < 301 ||
        (status > 303 && status != 307 && status != 308) ||
        !url_resolve(&pending->arena, from, response->redirect, &to, &ignored) ||
        !host_is_same(to.host, from->host) || (from->tls && !to.tls))
        return false;
    /* The script's headers may hold secrets, which are not for another port. */
    asked->headers = to.port == from->port ? asked->headers : NULL;
    struct route *route =
        route_new(pending->player, response->redirect, asked->headers, false, &ignored);
    if (!route)
        return false;
    if (strcmp(asked->method, "HEAD") != 0 &&
        (status == 303 || (status < 303 && strcmp(asked->method, "POST") == 0))) {
        asked->method = "GET";
        asked->body_size = 0;
    }
    route_free(pending->route);
    pending->route = route;
    pending->redirects_left--;
    wheel_set(&pending->player->shard->wheel, &pending->timer, 0);
    return true;
}

static void hide_cookie(void *secrets, const char *value)
{
    secrets_add_if_long(secrets, value, strlen(value));
}

static void on_response(void *user, const struct http_response *response)
{
    struct async_request *pending = user;
    struct player *player = pending->player;
    int64_t id = pending->id;
    pending->call = NULL;
    shard_read_clock(player->shard);
    cookies_each_value(&player->cookies, hide_cookie,
                       player->shard->thread->session->setup.secrets);
    if (!response->status) {
        fail_call(pending, response->failure);
    } else if (!follow_redirect(pending, response)) {
        request_free(pending);
        TELL_AGENT(&player->agent, EVENT_RESPONSE, .number = id, .flags = response->status,
                   .text = response->headers, .text_size = response->headers_size,
                   .data = response->body, .size = response->size);
    }
}

/* A call starts from its timer, since it may fail at once, and the adapter is inside a hook. */
static void on_timer(struct timer *timer)
{
    struct async_request *pending = CONTAINER_OF(timer, struct async_request, timer);
    struct player *player = pending->player;
    struct shard *shard = player->shard;
    const struct endpoint *to = &pending->route->endpoint;
    int64_t awake_us = thread_awake_us(shard->thread), left_us = pending->due_awake_us - awake_us;
    struct error why;
    error_set(&why, "no answer came in %s", time_text(setup_of(player)->connect_timeout_us).text);
    if (left_us <= 0 && !agent_is_playing(&player->agent) && wheel_is_set(&player->deadline) &&
        player->play_by_awake_us <= awake_us) {
        /* The login's own deadline names the cause, whichever timer a stall put first. */
        wheel_set(&shard->wheel, timer, player->deadline.due_us);
    } else if (left_us <= 0) {
        fail_call(pending, (struct ending){ENDED_FAILED, 0, why.text});
    } else if (!allowlist_check(setup_of(player)->endpoint->allowlist, &to->url, &why)) {
        fail_call(pending, (struct ending){ENDED_OUR_SHORTAGE, 0, why.text});
    } else {
        wheel_set(&shard->wheel, timer, shard->thread->now_us + left_us);
        if (!pending->call)
            pending->call = http_start(
                shard->loop, &(struct http_request){to, pending->asked.method, pending->asked.body,
                                                    pending->asked.body_size, &player->cookies,
                                                    on_response, .user = pending});
    }
}

bool http_calls_start(struct agent *agent, const st_request *request, struct error *error)
{
    struct player *player = player_of(agent);
    if (!st_list_has("GET\0POST\0PUT\0PATCH\0DELETE\0HEAD\0OPTIONS\0", request->method))
        return fail(error, "\"%.20s\" is no HTTP method", request->method);
    if (player->call_count == MOST_CALLS)
        return fail(error, "more than the limit of %d are unanswered", MOST_CALLS);
    struct route *route = route_new(player, request->url, request->headers, false, error);
    struct async_request *pending =
        route ? request_new(player, request->id, 0, on_timer, error) : NULL;
    if (!pending) {
        route_free(route);
        return false;
    }
    size_t headers_size = 0, size = request->body ? request->body_size : 0;
    ST_EACH (header, or_empty(request->headers))
        headers_size += strlen(header) + 1;
    pending->route = route;
    pending->asked =
        (st_request){.method = arena_strdup(&pending->arena, request->method),
                     .headers = arena_copy(&pending->arena, request->headers, headers_size),
                     .body = arena_copy(&pending->arena, request->body, size),
                     .body_size = size};
    pending->redirects_left = request->follow ? MOST_REDIRECTS : 0;
    pending->due_awake_us = thread_awake_us(agent->thread) + setup_of(player)->connect_timeout_us;
    player->call_count++;
    player->shard->connecting++;
    return true;
}
