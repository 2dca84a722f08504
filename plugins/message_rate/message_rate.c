/* Detects a server that repeats a message, or floods a player. */
#include <detector.h>

enum { SAMPLE_CHARACTERS = 200 };

struct options {
    int64_t duplicate_limit, window, cooldown_us;
    double flood_rate;
};

struct agent {
    uint64_t last_hash;
    int64_t in_a_row;
    uint32_t kept, next;
    int64_t arrivals_us[]; /* a ring buffer of `window` entries */
};

static uint64_t agent_size_for(const void *options)
{
    return sizeof(struct agent) +
           (uint64_t)((const struct options *)options)->window * sizeof(int64_t);
}

static const st_value *sample_of(st_ctx *ctx, const st_message *message)
{
    uint64_t size = 0;
    for (int characters = 0; size < message->size; size++) {
        bool continues =
            !(message->flags & ST_MESSAGE_BINARY) && (message->data[size] & 0xC0) == 0x80;
        if (!continues && ++characters > SAMPLE_CHARACTERS)
            break;
    }
    return st_text_sized(ctx, message->data, size);
}

static void check_duplicates(st_ctx *ctx, const st_message *message)
{
    const struct options *options = ctx->options;
    struct agent *agent = ctx->agent;
    if (!agent->in_a_row || message->hash != agent->last_hash) {
        agent->last_hash = message->hash;
        agent->in_a_row = 1;
        return;
    }
    if (message->flags & ST_MESSAGE_REPLY || ++agent->in_a_row != options->duplicate_limit)
        return;
    st_report(ctx,
              ST_FINDING(.rule = "duplicates",
                         .description = st_format(ctx, "The same message came %lld times in a row",
                                                  (long long)agent->in_a_row),
                         .metadata = ST_FIELDS(ctx, {"count", st_int(ctx, agent->in_a_row)},
                                               {"sample", sample_of(ctx, message)})));
}

static void check_flood(st_ctx *ctx)
{
    const struct options *options = ctx->options;
    struct agent *agent = ctx->agent;
    /* Messages queued during a host stall arrive all at once, which is not the server's fault. */
    if (ctx->catching_up) {
        agent->kept = 0;
        return;
    }
    agent->arrivals_us[agent->next] = ctx->now_us;
    agent->next = agent->next + 1 == options->window ? 0 : agent->next + 1;
    if (agent->kept < options->window && ++agent->kept < options->window)
        return;
    double span_us = (double)(ctx->now_us - agent->arrivals_us[agent->next]);
    double gaps = (double)(options->window - 1);
    if (gaps * ST_SECONDS(1) <= options->flood_rate * span_us)
        return;
    double rate = gaps * ST_SECONDS(1) / (span_us > 1 ? span_us : 1);
    st_report(ctx,
              ST_FINDING(.rule = "flood", .cooldown_us = options->cooldown_us,
                         .description = st_format(ctx, "%lld messages came in %.1f ms",
                                                  (long long)options->window, span_us / ST_MS(1)),
                         .metadata = ST_FIELDS(ctx, {"perSecond", st_int(ctx, (int64_t)rate)})));
}

static void on_received(st_ctx *ctx, const st_message *message)
{
    if (message->flags & ST_MESSAGE_HEARTBEAT || ctx->run->game_flags & ST_GAME_SIGNAL_FEED)
        return;
    /* What shares a frame, such as the lines of one text, was sent once. */
    struct agent *agent = ctx->agent;
    if (message->flags & ST_MESSAGE_SAME_FRAME) {
        agent->in_a_row = message->hash == agent->last_hash ? agent->in_a_row : 0;
        return;
    }
    st_checked(ctx, 1);
    check_duplicates(ctx, message);
    check_flood(ctx);
}

static void on_start(st_ctx *ctx)
{
    if (ctx->run->game_flags & ST_GAME_SIGNAL_FEED)
        st_not_checked(ctx, "a feed of signals may come in bursts");
}

#define AT(field) offsetof(struct options, field)

static const st_option options[] = {
    {"duplicate_limit", ST_OPTION_INT, AT(duplicate_limit), "10", 2, 1e9,
     "Identical messages in a row that are reported"},
    {"window", ST_OPTION_INT, AT(window), "100", 2, 100000, "Messages over which a rate is taken"},
    {"flood_rate", ST_OPTION_NUMBER, AT(flood_rate), "500", 0.001, 1e9,
     "Messages a second, to one agent, above which it is a flood"},
    {"cooldown", ST_OPTION_TIME, AT(cooldown_us), "10s", 0, 0, "Between one agent's floods"},
    {0},
};

static const st_rule rules[] = {
    {"duplicates", "Duplicate messages", ST_WARNING, 5},
    {"flood", "Message flood", ST_WARNING, 5},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "message_rate",
        .version = "1",
        .help = "A server that repeats itself, or floods a player",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size_for = agent_size_for,
        .on_start = on_start,
        .on_received = on_received,
    };
    return &plugin;
}
