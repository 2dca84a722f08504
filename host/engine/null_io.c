#include "engine/agent.h"

static void no_send(struct agent *agent, const void *data, size_t size, bool binary)
{
    (void)agent, (void)data, (void)size, (void)binary;
}

static void no_ping(struct agent *agent, int64_t id)
{
    (void)agent, (void)id;
}

static void no_close(struct agent *agent, uint16_t code)
{
    (void)agent, (void)code;
}

static void no_playing(struct agent *agent)
{
    (void)agent;
}

static bool no_connect(struct agent *agent, const st_handshake *handshake, struct error *error)
{
    (void)agent, (void)handshake, (void)error;
    return true;
}

static bool no_http(struct agent *agent, const st_request *request, struct error *error)
{
    (void)request;
    return no_connect(agent, NULL, error);
}

static bool no_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error)
{
    (void)delay_us, (void)id;
    return no_connect(agent, NULL, error);
}

static void no_telling(struct agent *agent, const char *key, const char *json)
{
    (void)agent, (void)key, (void)json;
}

static void no_rejection(struct agent *agent, const char *why)
{
    no_telling(agent, why, NULL);
}

const struct agent_io null_io = {no_send, no_ping,  no_close,   no_playing,  no_connect,
                                 no_http, no_timer, no_telling, no_rejection};
