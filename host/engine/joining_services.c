/* What an adapter calls to get into a game, and back in. */
#include "engine/history.h"
#include "engine/lifecycle.h"
#include "engine/messages.h"
#include "engine/services.h"
#include "engine/trace.h"

static const int64_t LONGEST_DELAY_US = ST_SECONDS(86400);

/* A struct from an older plugin is shorter. */
static void copy_grown(void *to, size_t size, const void *from, uint64_t from_size)
{
    memcpy(memset(to, 0, size), from, from_size < size ? from_size : size);
}

static int64_t within_a_day(int64_t delay_us)
{
    return delay_us < 0 ? 0 : delay_us > LONGEST_DELAY_US ? LONGEST_DELAY_US : delay_us;
}

/* NULL also for an agent that is on its way out, whose requests nobody would see through. */
static struct agent *present_agent(st_ctx *ctx, const char *what)
{
    struct agent *agent = played_agent(ctx, what);
    return agent && !agent->closing && agent->view.phase != ST_OUT ? agent : NULL;
}

const st_value *service_credentials(st_ctx *ctx)
{
    return value_at(call_of(ctx)->thread->session->setup.credentials,
                    ctx->view ? ctx->view->agent : 0);
}

void service_connect(st_ctx *ctx, const st_handshake *handshake)
{
    struct agent *agent = present_agent(ctx, "st_connect");
    st_handshake whole = {0};
    struct error error = {"it is for once after each on_prepare"};
    if (!agent)
        return;
    if (handshake)
        copy_grown(&whole, sizeof whole, handshake, handshake->struct_size);
    const char *url = whole.url ? whole.url : ctx->run->url_path;
    trace_data(agent, "connect", url, strlen(url), false);
    bool ready = agent->preparing;
    agent->preparing = false;
    if (!ready || !AGENT_REQUEST(agent, connect, agent, &whole, &error))
        call_fail(call_of(ctx), "agent-%u cannot connect: %s", agent->view.agent, error.text);
}

/* A JSON body counts as a message, so it is logged and may be mutated. */
static void prepare_body(st_ctx *ctx, struct agent *agent, st_request *request)
{
    struct history *history = agent->thread->session->history;
    if (!history)
        return;
    const char *authority = strstr(request->url, "//"),
               *path = authority ? authority + 2 + strcspn(authority + 2, "/") : request->url;
    /* The rest of a path may hold an id. */
    agent->last_call = arena_printf(&history->arena, "%s %.*s", request->method,
                                    (int)strcspn(path, "?0123456789"), path);
    const st_value *body =
        request->body ? st_from_json(ctx, request->body, request->body_size) : NULL;
    const st_value *sent = body ? agent_prepare_message(agent, agent->last_call, body, 0) : NULL;
    if (sent == body)
        return;
    request->body = st_to_json(ctx, sent);
    request->body_size = strlen(request->body);
}

void service_http(st_ctx *ctx, const st_request *request)
{
    struct agent *agent = present_agent(ctx, "st_http");
    st_request whole;
    struct error error = {"it has no URL"};
    if (!agent)
        return;
    copy_grown(&whole, sizeof whole, request, request->struct_size);
    whole.method = whole.method ? whole.method : whole.body ? "POST" : "GET";
    agent->thread->tally.count.http_calls++;
    if (agent_is_playing(agent)) {
        agent->thread->tally.count.sent_in_play++;
        agent->thread->tally.last_sent_us = agent->thread->now_us;
    }
    if (whole.url)
        prepare_body(ctx, agent, &whole);
    if (whole.url)
        trace_data(agent, st_format(ctx, "-> %s %s", whole.method, whole.url),
                   whole.body ? whole.body : "", whole.body_size, false);
    if (!whole.url || !AGENT_REQUEST(agent, http, agent, &whole, &error))
        call_fail(call_of(ctx), "agent-%u cannot make its HTTP call: %s", agent->view.agent,
                  error.text);
}

void service_timer(st_ctx *ctx, int64_t delay_us, int64_t id)
{
    struct agent *agent = present_agent(ctx, "st_timer");
    struct error error;
    if (agent && !AGENT_REQUEST(agent, timer, agent, within_a_day(delay_us), id, &error))
        call_fail(call_of(ctx), "agent-%u: %s", agent->view.agent, error.text);
}

void service_tell_group(st_ctx *ctx, const char *key, const st_value *value)
{
    struct agent *agent = played_agent(ctx, "st_tell_group");
    if (agent && key)
        AGENT_OUTPUT(agent, tell_group, agent, key, st_to_json(ctx, value));
}

void service_rejoin(st_ctx *ctx, int64_t delay_us, bool resume)
{
    struct agent *agent = played_agent(ctx, "st_reconnect or st_new_match");
    if (agent && agent->return_plan == STAYS_OUT)
        agent_come_back(agent, within_a_day(delay_us), resume);
}

void service_expect_close(st_ctx *ctx)
{
    struct agent *agent = played_agent(ctx, "st_expect_close");
    if (agent)
        agent->expects_close = true;
}

void service_leave(st_ctx *ctx, bool dismissed)
{
    struct agent *agent = played_agent(ctx, "st_leave");
    if (!agent || agent->closing)
        return;
    agent->thread->tally.count.closed_by_server += dismissed && !agent->view.misbehaved;
    if (dismissed)
        agent_hang_up(agent, CLOSE_NORMAL);
    else
        agent_leave(agent);
}
