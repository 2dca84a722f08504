/* Listens to a feed of signals. A frame holds one signal, an array, or one signal on each line. */
#include <detector.h>

static void decode(st_ctx *ctx, const st_message *frame)
{
    if (frame->value) {
        st_deliver(ctx, frame->data, frame->size, frame->value);
        return;
    }
    for (const char *line = frame->data, *end = line + frame->size; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t size = (size_t)((newline ? newline : end) - line);
        void *mark = st_scratch_mark(ctx);
        if (strspn(line, " \t\r") < size)
            st_deliver(ctx, line, size, st_from_json(ctx, line, size));
        st_scratch_rewind(ctx, mark);
        line += size + 1;
    }
}

/* A feed may carry other traffic too, such as a greeting, which is ignored. */
static void take(st_ctx *ctx, const st_value *value)
{
    const char *why = NULL;
    if (st_emit_signal(ctx, value, &why) == ST_SIGNAL_BROKEN)
        st_malformed(ctx, why);
}

static void on_received(st_ctx *ctx, const st_message *message)
{
    if (!message->value)
        st_malformed(ctx, "it is not JSON");
    else if (st_type_of(ctx, message->value) != ST_ARRAY)
        take(ctx, message->value);
    else
        for (uint64_t i = 0; i < st_size_of(ctx, message->value); i++)
            take(ctx, st_at(ctx, message->value, i));
}

struct options {
    const char *subscribe;
};

static void on_connect(st_ctx *ctx)
{
    const char *subscribe = ((const struct options *)ctx->options)->subscribe;
    if (subscribe)
        st_send(ctx, subscribe, strlen(subscribe), 0);
    st_playing(ctx);
}

static const st_option options[] = {
    {"subscribe", ST_OPTION_TEXT, offsetof(struct options, subscribe), NULL, 0, 0,
     "A text frame to send first"},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_ADAPTER),
        .name = "signals",
        .version = "1",
        .help = "Listens to a live feed of signals between agents",
        .options = options,
        .options_size = sizeof(struct options),
        .game_flags = ST_GAME_SIGNAL_FEED | ST_GAME_MAY_BE_QUIET,
        .on_connect = on_connect,
        .decode = decode,
        .on_received = on_received,
    };
    return &plugin;
}
