#include "run/requests.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/reconnect.h"
#include "run/route.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_REQUESTS = 4096,
    MOST_CALLS = 64,
};

struct async_request {
    struct async_request *next, **link;
    struct player *player;
    int64_t id;
    struct timer timer;
    struct http_call *call; /* NULL for a plain timer */
};

struct http_call {
    struct connection connection;
    struct async_request *pending;
    struct route *route;
    struct http_request request;
    int64_t due_awake_us;
    bool started;
};

static struct async_request *request_new(struct player *player, int64_t id, int64_t delay_us,
                                         void (*fire)(struct timer *), struct error *error)
{
    if (player->request_count == MOST_REQUESTS) {
        error_set(error, "more than the limit of %d timers are waiting", MOST_REQUESTS);
        return NULL;
    }
    struct async_request *pending = must_alloc(sizeof *pending);
    *pending = (struct async_request){.next = player->requests,
                                      .link = &player->requests,
                                      .player = player,
                                      .id = id,
                                      .timer.fire = fire};
    if (pending->next)
        pending->next->link = &pending->next;
    player->requests = pending;
    player->request_count++;
    wheel_set(&player->shard->wheel, &pending->timer, player->shard->thread->now_us + delay_us);
    return pending;
}

static void request_free(struct async_request *pending)
{
    struct player *player = pending->player;
    *pending->link = pending->next;
    if (pending->next)
        pending->next->link = pending->link;
    player->request_count--;
    wheel_cancel(&pending->timer);
    if (pending->call) {
        player->call_count--;
        player->shard->connecting--;
        net_abort(&pending->call->connection);
        route_free(pending->call->route);
        free(pending->call);
    }
    free(pending);
}

void requests_cancel(struct player *player)
{
    for (struct async_request *pending = player->requests, *next = NULL; pending; pending = next) {
        next = pending->next;
        request_free(pending);
    }
}

static void on_timer_due(struct timer *timer)
{
    struct async_request *pending = CONTAINER_OF(timer, struct async_request, timer);
    struct agent *agent = &pending->player->agent;
    int64_t id = pending->id;
    request_free(pending);
    TELL_AGENT(agent, EVENT_TIMER, .number = id);
}

bool requests_start_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error)
{
    return request_new(player_of(agent), id, delay_us, on_timer_due, error) != NULL;
}

static void on_call_failed(struct connection *connection, const struct ending *ending)
{
    struct http_call *call = CONTAINER_OF(connection, struct http_call, connection);
    struct player *player = call->pending->player;
    const char *path = call->route->endpoint.url.path;
    int64_t id = call->pending->id;
    struct error why;
    shard_read_clock(player->shard);
    error_set(&why, "%s %.*s: %s", call->request.method, (int)strcspn(path, "?"), path,
              ending->text);
    struct ending named = {ending->kind, 0,
                           ending->kind == ENDED_OUR_SHORTAGE ? ending->text : why.text};
    if (!agent_is_playing(&player->agent) || player->shard->thread->session->run.watches_server) {
        reconnect_lose(player, &named, "http");
        return;
    }
    reconnect_report_failure(player, &named, "http");
    request_free(call->pending);
    TELL_AGENT(&player->agent, EVENT_RESPONSE, .number = id, .data = "");
}

static void on_answered(struct connection *connection, unsigned status, const char *headers,
                        const char *body, size_t size)
{
    struct http_call *call = CONTAINER_OF(connection, struct http_call, connection);
    struct player *player = call->pending->player;
    int64_t id = call->pending->id;
    shard_read_clock(player->shard);
    size_t headers_size = 0;
    ST_EACH (name, headers) {
        const char *value = strchr(name, '\0') + 1;
        const char *kept = strcmp(name, "set-cookie") == 0
                               ? cookies_take(&player->cookies, &call->route->endpoint.url, value)
                               : NULL;
        if (kept && strlen(kept) >= SHORTEST_SECRET)
            secrets_add(player->shard->thread->session->setup.secrets, kept, strlen(kept));
        name = value;
        headers_size = (size_t)(strchr(value, '\0') + 1 - headers);
    }
    request_free(call->pending);
    TELL_AGENT(&player->agent, EVENT_RESPONSE, .number = id, .flags = status, .text = headers,
               .text_size = headers_size, .data = body, .size = size);
}

static bool login_ran_out(const struct player *player)
{
    return !agent_is_playing(&player->agent) && wheel_is_set(&player->deadline) &&
           player->play_by_awake_us <= thread_awake_us(player->shard->thread);
}

/* A call starts from its timer, since it may fail at once, and the adapter is inside a hook. */
static void on_call_timer(struct timer *timer)
{
    static const struct net_handlers handlers = {.ended = on_call_failed, .answered = on_answered};
    struct async_request *pending = CONTAINER_OF(timer, struct async_request, timer);
    struct http_call *call = pending->call;
    struct shard *shard = pending->player->shard;
    int64_t left_us = call->due_awake_us - thread_awake_us(shard->thread);
    /* The login's own deadline names the cause, whichever timer a stall put first. */
    if (left_us <= 0 && login_ran_out(pending->player)) {
        wheel_set(&shard->wheel, timer, pending->player->deadline.due_us);
        return;
    }
    struct error why;
    error_set(&why, "no answer came in %s",
              time_text(shard->control->setup.connect_timeout_us).text);
    if (left_us <= 0 ||
        (!call->started && !net_resolve(shard->loop, &call->route->endpoint, &why))) {
        on_call_failed(&call->connection, &(struct ending){ENDED_FAILED, 0, why.text});
        return;
    }
    wheel_set(&shard->wheel, timer, shard->thread->now_us + left_us);
    if (call->started)
        return;
    call->started = true;
    net_connect(shard->loop, &call->connection, &call->route->endpoint, &call->request, &handlers);
}

static struct http_request kept_request(struct route *route, const st_request *request)
{
    struct buffer wanted = {0};
    ST_EACH (name, request->wanted_headers ? request->wanted_headers : "")
        for (size_t i = 0; i <= strlen(name); i++)
            buffer_add_char(&wanted, (char)tolower((unsigned char)name[i]));
    size_t size = request->body ? request->body_size : 0;
    struct http_request kept = {arena_strdup(&route->arena, request->method),
                                arena_copy(&route->arena, request->body, size), size,
                                arena_copy(&route->arena, wanted.data, wanted.size)};
    buffer_free(&wanted);
    if (size && !route_has_header(route, "Content-Type"))
        buffer_add_text(&route->endpoint.headers, "Content-Type: application/json\r\n");
    if ((size || strcmp(kept.method, "GET") != 0) && !route_has_header(route, "Content-Length"))
        buffer_printf(&route->endpoint.headers, "Content-Length: %zu\r\n", size);
    return kept;
}

bool requests_start_http(struct agent *agent, const st_request *request, struct error *error)
{
    struct player *player = player_of(agent);
    if (!st_list_has("GET\0POST\0PUT\0PATCH\0DELETE\0HEAD\0OPTIONS\0", request->method))
        return fail(error, "\"%.20s\" is no HTTP method", request->method);
    if (player->call_count == MOST_CALLS)
        return fail(error, "more than the limit of %d are unanswered", MOST_CALLS);
    struct route *route = route_new(player, request->url, request->headers, error);
    struct async_request *pending =
        route ? request_new(player, request->id, 0, on_call_timer, error) : NULL;
    if (!pending) {
        route_free(route);
        return false;
    }
    pending->call = must_alloc(sizeof *pending->call);
    *pending->call =
        (struct http_call){.pending = pending,
                           .route = route,
                           .request = kept_request(route, request),
                           .due_awake_us = thread_awake_us(agent->thread) +
                                           player->shard->control->setup.connect_timeout_us};
    player->call_count++;
    player->shard->connecting++;
    return true;
}

/* A letter is the index of its group's first player, then its key and its value. */
void requests_tell_group(struct agent *agent, const char *key, const char *json)
{
    struct shard *shard = player_of(agent)->shard;
    size_t index = (size_t)(player_of(agent) - shard->players);
    index -= index % agent->thread->session->run.group_size;
    buffer_add(&shard->group_values, &index, sizeof index);
    buffer_add(&shard->group_values, key, strlen(key) + 1);
    buffer_add(&shard->group_values, json, strlen(json) + 1);
}

void requests_deliver_group_values(struct shard *shard)
{
    struct buffer group_values = shard->group_values;
    shard->group_values = (struct buffer){0};
    for (size_t at = 0, first = 0; at < group_values.size;) {
        memcpy(&first, group_values.data + at, sizeof first);
        const char *key = group_values.data + at + sizeof first, *json = strchr(key, '\0') + 1;
        for (size_t i = 0; i < shard->thread->session->run.group_size; i++)
            TELL_AGENT(&shard->players[first + i].agent, EVENT_GROUP, .text = key, .data = json,
                       .size = strlen(json));
        at = (size_t)(strchr(json, '\0') + 1 - group_values.data);
    }
    buffer_free(&group_values);
}
