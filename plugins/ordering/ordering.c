/* Detects sequence numbers that are skipped, repeated or out of order. */
#include <detector.h>

enum { STREAMS = 4, GAPS = 4, NAME_BYTES = 24 };

struct options {
    int64_t confirm_checks;
};

struct stream {
    char name[NAME_BYTES];
    uint64_t hash; /* hash of the full name; 0 marks an unused entry */
    int64_t last;
    uint64_t unreadable; /* undecodable messages since `last`; each may have held a number */
};

struct gap {
    uint64_t stream;
    int64_t first, last, missing; /* `missing` is 0 in an unused entry */
    int64_t checks;
};

struct agent {
    struct stream streams[STREAMS];
    struct gap gaps[GAPS];
    uint64_t streams_made;
};

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    while (*name)
        hash = (hash ^ (unsigned char)*name++) * 0x100000001b3U;
    return hash | 1;
}

static struct stream *stream_with(struct agent *agent, uint64_t hash)
{
    for (struct stream *stream = agent->streams; stream < agent->streams + STREAMS; stream++)
        if (stream->hash == hash)
            return stream;
    return NULL;
}

static void note_gap(struct agent *agent, const struct stream *stream, int64_t number)
{
    uint64_t missing = (uint64_t)number - (uint64_t)stream->last - 1;
    if (missing <= stream->unreadable)
        return;
    missing -= stream->unreadable;
    for (struct gap *gap = agent->gaps; gap < agent->gaps + GAPS; gap++) {
        if (!gap->missing) {
            *gap = (struct gap){stream->hash, stream->last + 1, number - 1,
                                missing > INT64_MAX ? INT64_MAX : (int64_t)missing, 0};
            return;
        }
    }
}

static void report_disorder(st_ctx *ctx, const struct stream *stream, const char *name,
                            int64_t number)
{
    struct agent *agent = ctx->agent;
    for (struct gap *gap = agent->gaps; gap < agent->gaps + GAPS; gap++)
        gap->missing -= gap->missing && gap->stream == stream->hash && number >= gap->first &&
                        number <= gap->last;
    st_report(ctx,
              ST_FINDING(.rule = "out_of_order", .cooldown_us = ST_ONCE,
                         .description = st_format(ctx, "In %.100s, number %lld came after %lld",
                                                  name, (long long)number, (long long)stream->last),
                         .metadata = ST_FIELDS(ctx, {"stream", st_text(ctx, name)},
                                               {"number", st_int(ctx, number)},
                                               {"previous", st_int(ctx, stream->last)})));
}

static void on_sequence(st_ctx *ctx, const char *name, int64_t number, bool starts)
{
    if (ctx->run->game_flags & ST_GAME_LOSSY)
        return;
    struct agent *agent = ctx->agent;
    uint64_t hash = hash_of(name);
    struct stream *stream = stream_with(agent, hash);
    if (!stream || starts) {
        stream = stream ? stream : &agent->streams[agent->streams_made++ % STREAMS];
        *stream = (struct stream){.hash = hash, .last = number};
        snprintf(stream->name, sizeof stream->name, "%s", name);
        return;
    }
    st_checked(ctx, 1);
    if (number <= stream->last) {
        report_disorder(ctx, stream, name, number);
        return;
    }
    note_gap(agent, stream, number);
    stream->last = number;
    stream->unreadable = 0;
}

static void on_error(st_ctx *ctx, const st_error *error)
{
    struct agent *agent = ctx->agent;
    for (struct stream *stream = agent->streams; stream < agent->streams + STREAMS; stream++)
        stream->unreadable += error->kind == ST_ERROR_MALFORMED;
}

static void on_sample(st_ctx *ctx)
{
    struct agent *agent = ctx->agent;
    for (struct gap *gap = agent->gaps; gap < agent->gaps + GAPS && !ctx->catching_up; gap++) {
        if (!gap->missing || ++gap->checks < ((const struct options *)ctx->options)->confirm_checks)
            continue;
        const struct stream *stream = stream_with(agent, gap->stream);
        const char *name = stream ? stream->name : "a stream";
        st_report(ctx,
                  ST_FINDING(.rule = "sequence_gap", .cooldown_us = ST_ONCE,
                             .description = st_format(
                                 ctx, "In %s, %lld was followed by %lld, and the rest never came",
                                 name, (long long)gap->first - 1, (long long)gap->last + 1),
                             .metadata = ST_FIELDS(ctx, {"stream", st_text(ctx, name)},
                                                   {"firstMissing", st_int(ctx, gap->first)},
                                                   {"lastMissing", st_int(ctx, gap->last)})));
        gap->missing = 0;
    }
}

static void on_close(st_ctx *ctx, const st_close *close)
{
    (void)close;
    memset(ctx->agent, 0, sizeof(struct agent));
}

static void on_end(st_ctx *ctx)
{
    st_not_checked(ctx, ctx->run->game_flags & ST_GAME_LOSSY
                            ? "over UDP, messages may be lost or reordered"
                            : "the adapter saw no numbered stream");
}

static const st_option options[] = {
    {"confirm_checks", ST_OPTION_INT, offsetof(struct options, confirm_checks), "2", 1, 1000,
     "Checks for which a number must stay missing"},
    {0},
};

static const st_rule rules[] = {
    {"sequence_gap", "A numbered message never came", ST_BUG, 5},
    {"out_of_order", "A numbered message came late or twice", ST_BUG, 5},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "ordering",
        .version = "1",
        .help = "Numbered streams that skip, repeat or go back",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .on_sequence = on_sequence,
        .on_error = on_error,
        .on_sample = on_sample,
        .on_close = on_close,
        .on_end = on_end,
    };
    return &plugin;
}
