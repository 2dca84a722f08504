/* Checks the process started by --server: its exit, its output and its memory. */
#include "output.h"

enum { SLICES = 10, BYTES_PER_MIB = 1 << 20 };

struct options {
    const char *patterns;
    int64_t exit_wait_us, growth_window_us;
    double growth_share, growth_floor_mib;
};

/* One slice of the growth window. Using its lowest memory hides garbage collection cycles. */
struct slice {
    uint64_t least_bytes, fewest_playing, most_playing;
};

struct swarm {
    struct output output;
    struct slice slices[SLICES + 1];
    size_t current;
    int64_t slice_began_us;
};

static void report_at_place(st_ctx *ctx, const struct output *output, st_finding *finding)
{
    const char *place = output_place(ctx, output);
    finding->former_kind = place ? finding->kind : NULL;
    finding->kind = place ? place : finding->kind;
    st_report(ctx, finding);
}

static void report_matched(st_ctx *ctx, struct output *output)
{
    if (*output->matched.line)
        report_at_place(
            ctx, output,
            ST_FINDING(.rule = "server_log", .kind = output_signature(ctx, output),
                       .description = output->matched.line,
                       .metadata = ST_FIELDS(ctx, {"line", st_text(ctx, output->matched.line)},
                                             {"output", output_last_lines(ctx, output)})));
    *output->matched.line = '\0';
}

static void report_exit(st_ctx *ctx, struct swarm *swarm, const st_server_news *news)
{
    struct output *output = &swarm->output;
    const char *how = news->signal ? st_format(ctx, "signal %d", news->signal)
                                   : st_format(ctx, "status %d", news->status);
    const char *last_line = *output->matched.line ? output->matched.line
                            : output->count       ? output->lines[(output->count - 1) % LINES_KEPT]
                                                  : "nothing";
    const char *site =
        *output->matched.line ? output->matched.site + strspn(output->matched.site, " ") : "";
    report_at_place(
        ctx, output,
        ST_FINDING(.rule = "server_exit",
                   .kind = *output->matched.line ? output_signature(ctx, output) : how,
                   .description = st_format(ctx, "The server ended with %s, having printed: %s%s%s",
                                            how, last_line, *site ? " " : "", site),
                   .metadata = ST_FIELDS(ctx,
                                         {news->signal ? "signal" : "status",
                                          st_int(ctx, news->signal ? news->signal : news->status)},
                                         {"inFlight", news->in_flight},
                                         {"output", output_last_lines(ctx, output)})));
    memset(swarm, 0, sizeof *swarm);
}

static void judge_growth(st_ctx *ctx, const struct slice *slices)
{
    const struct options *options = ctx->options;
    uint64_t fewest = UINT64_MAX, most = 0;
    bool rises = true;
    for (size_t i = 0; i <= SLICES; i++) {
        fewest = slices[i].fewest_playing < fewest ? slices[i].fewest_playing : fewest;
        most = slices[i].most_playing > most ? slices[i].most_playing : most;
        rises &= i < 2 || slices[i].least_bytes > slices[i - 2].least_bytes;
    }
    double before = (double)slices[0].least_bytes / BYTES_PER_MIB,
           after = (double)slices[SLICES].least_bytes / BYTES_PER_MIB;
    /* Load is steady while the players stay within a third of their peak. */
    if (!rises || 3 * fewest < 2 * most || after - before < options->growth_floor_mib ||
        after < before * (1 + options->growth_share))
        return;
    st_report(ctx,
              ST_FINDING(.rule = "memory_growth", .cooldown_us = ST_ONCE,
                         .description = st_format(
                             ctx, "Under steady load, memory rose from %.0f to %.0f MiB in %.0f s",
                             before, after, (double)options->growth_window_us / ST_SECONDS(1)),
                         .metadata = ST_FIELDS(ctx, {"fromMiB", st_number(ctx, before)},
                                               {"toMiB", st_number(ctx, after)})));
}

static void note_usage(st_ctx *ctx, struct swarm *swarm, const st_server_news *news)
{
    struct slice *slice = &swarm->slices[swarm->current];
    if (slice->least_bytes &&
        ctx->now_us - swarm->slice_began_us >=
            ((const struct options *)ctx->options)->growth_window_us / SLICES) {
        if (swarm->current == SLICES) {
            judge_growth(ctx, swarm->slices);
            memmove(swarm->slices, swarm->slices + 1, SLICES * sizeof *slice);
        }
        swarm->current += swarm->current < SLICES;
        *(slice = &swarm->slices[swarm->current]) = (struct slice){0};
    }
    if (!slice->least_bytes) {
        *slice = (struct slice){news->memory_bytes, news->playing, news->playing};
        swarm->slice_began_us = ctx->now_us;
    }
    slice->least_bytes =
        news->memory_bytes < slice->least_bytes ? news->memory_bytes : slice->least_bytes;
    slice->fewest_playing =
        news->playing < slice->fewest_playing ? news->playing : slice->fewest_playing;
    slice->most_playing = news->playing > slice->most_playing ? news->playing : slice->most_playing;
}

static void on_server(st_ctx *ctx, const st_server_news *news)
{
    struct swarm *swarm = ctx->swarm;
    const struct options *options = ctx->options;
    struct output *output = &swarm->output;
    st_checked(ctx, 1);
    /* A server may log a non-fatal error just before the fatal one. */
    bool ends_otherwise =
        news->kind == ST_SERVER_EXIT && *output->thrown.line &&
        ctx->now_us - output->thrown.time_us <= options->exit_wait_us &&
        (!*output->matched.line || (output->thrown.number > output->matched.number &&
                                    strcmp(output->thrown.site, output->matched.site) != 0));
    if (ends_otherwise || ctx->now_us - output->matched.time_us > options->exit_wait_us)
        report_matched(ctx, output);
    if (ends_otherwise)
        output->matched = output->thrown;
    if (news->kind == ST_SERVER_OUTPUT)
        output_add(ctx, output, news->line, options->patterns);
    else if (news->kind == ST_SERVER_USAGE)
        note_usage(ctx, swarm, news);
    else if (news->kind == ST_SERVER_EXIT)
        report_exit(ctx, swarm, news);
}

static void on_end(st_ctx *ctx)
{
    report_matched(ctx, &((struct swarm *)ctx->swarm)->output);
    st_not_checked(ctx,
                   ctx->run->watches_server ? "the run was too short" : "there is no --server");
}

static const st_option options[] = {
    {"patterns", ST_OPTION_LIST, offsetof(struct options, patterns),
     "panic:, panicked at, fatal error:, Traceback (most recent call last), Uncaught, uncaught "
     "exception, "
     "uncaughtException, UnhandledPromiseRejection, Unhandled exception, Unhandled Exception, "
     "Exception in thread, "
     "TypeError:, ReferenceError:, Sanitizer:, runtime error:, Segmentation fault",
     0, 0, "Texts that make a line of output a finding"},
    {"exit_wait", ST_OPTION_TIME, offsetof(struct options, exit_wait_us), "3s", 0, ST_SECONDS(3600),
     "An exit this soon after a logged failure is the same fault"},
    {"growth_window", ST_OPTION_TIME, offsetof(struct options, growth_window_us), "5m",
     ST_SECONDS(1), ST_SECONDS(86400), "How long memory must rise"},
    {"growth_share", ST_OPTION_NUMBER, offsetof(struct options, growth_share), "20%", 0, 0,
     "By at least this share"},
    {"growth_floor", ST_OPTION_NUMBER, offsetof(struct options, growth_floor_mib), "50", 0, 0,
     "And by at least this many MiB"},
    {0},
};

static const st_rule rules[] = {
    {"server_exit", "The server died", ST_CRASH, 0},
    {"server_log", "The server logged a failure", ST_BUG, 0},
    {"memory_growth", "The server's memory keeps growing", ST_WARNING, 0},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "server",
        .version = "1",
        .help = "The process under --server: its end, its output and its memory",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .swarm_size = sizeof(struct swarm),
        .on_server = on_server,
        .on_end = on_end,
    };
    return &plugin;
}
