/* An adapter for any server. It has no login, and sends the frames that a tree gives. */
#include "template.h"

#include <stdlib.h>

/* A frame that is unanswered for this long is assumed to need no reply. */
#define REPLY_TIMEOUT_US ST_SECONDS(5)

struct agent {
    int64_t sent, received;
    int64_t replies_owed, last_send_awake_us;
};

static void on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    struct agent *agent = ctx->agent;
    agent->received++;
    if (ctx->awake_us - agent->last_send_awake_us > REPLY_TIMEOUT_US)
        agent->replies_owed = 0;
    if (agent->replies_owed) {
        agent->replies_owed--;
        st_mark(ctx, ST_MESSAGE_REPLY);
    }
}

/* Returns the bytes, or NULL unless `hex` is pairs of digits with optional spaces between them. */
static const char *decode_hex(st_ctx *ctx, const char *hex, uint64_t *size)
{
    char *bytes = st_scratch(ctx, strlen(hex) / 2);
    for (*size = 0; *(hex += strspn(hex, " ")); hex += 2) {
        char pair[] = {hex[0], hex[1], '\0'};
        if (strspn(pair, "0123456789abcdefABCDEF") != 2)
            return NULL;
        bytes[(*size)++] = (char)strtol(pair, NULL, 16);
    }
    return bytes;
}

static const char *check_send(st_ctx *ctx, const st_action *action, const st_value *params)
{
    (void)action;
    const char *hex = st_get_text(ctx, params, "hex");
    uint64_t size = 0;
    if (st_size_of(ctx, params) != 1)
        return "send takes exactly one of \"text\", \"json\" and \"hex\"";
    if (hex && !decode_hex(ctx, hex, &size))
        return "\"hex\" must be pairs of hexadecimal digits";
    struct template_facts facts = {.dry_run = true};
    template_fill_json(ctx, &facts, params);
    return facts.problem;
}

static void send(st_ctx *ctx, const st_action *action, const st_value *params)
{
    (void)action;
    struct agent *agent = ctx->agent;
    struct template_facts facts = {.count = ++agent->sent};
    const st_value *text = st_get(ctx, params, "text");
    const char *hex = st_get_text(ctx, params, "hex");
    uint64_t size = 0;
    agent->replies_owed++;
    agent->last_send_awake_us = ctx->awake_us;
    if (text) {
        text = template_fill_text(ctx, &facts, text);
        st_send(ctx, st_as_text(ctx, text), st_size_of(ctx, text), 0);
    } else if (hex) {
        const char *bytes = decode_hex(ctx, hex, &size);
        st_send(ctx, bytes, size, ST_MESSAGE_BINARY);
    } else {
        st_send_value(ctx, template_fill_json(ctx, &facts, st_get(ctx, params, "json")), 0);
    }
}

static const st_value *state(st_ctx *ctx)
{
    const struct agent *agent = ctx->agent;
    return ST_FIELDS(ctx, {"agent", st_int(ctx, ctx->view->agent)},
                     {"sent", st_int(ctx, agent->sent)},
                     {"received", st_int(ctx, agent->received)});
}

static const st_param send_params[] = {
    {.name = "text", .type = ST_TEXT}, {.name = "json"}, {.name = "hex", .type = ST_TEXT}, {0}};

static const st_action actions[] = {
    {.name = "send",
     .help = "One frame: text, a JSON value, or binary as hex",
     .params = send_params,
     .perform = send,
     .check = check_send},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_ADAPTER),
        .name = "raw",
        .version = "1",
        .help = "Any server: no login, and the frames that a tree spells out",
        .agent_size = sizeof(struct agent),
        .game_flags = ST_GAME_MAY_BE_QUIET,
        .on_connect = st_playing,
        .on_received = on_received,
        .actions = actions,
        .state = state,
        .state_fields = "agent, sent, received",
    };
    return &plugin;
}
