/* Reports error replies, refused logins, and messages that cannot be decoded. */
#include <detector.h>

#include <stdlib.h>

struct options {
    int64_t repeat_limit;
    const char *expected_errors;
};

struct agent {
    int64_t *counts; /* one for each expected code */
};

/* Counts an error, and returns the agent's total for that code; 0 if the code is not expected. */
static int64_t count_expected(st_ctx *ctx, const char *code)
{
    const struct options *options = ctx->options;
    struct agent *agent = ctx->agent;
    size_t total = 0, found = SIZE_MAX;
    ST_EACH (expected,
             options->expected_errors ? options->expected_errors : ctx->run->expected_errors) {
        if (strcmp(expected, code) == 0)
            found = total;
        total++;
    }
    if (found >= total)
        return 0;
    if (!agent->counts)
        agent->counts = calloc(total, sizeof *agent->counts);
    if (agent->counts)
        return ++agent->counts[found];
    st_give_up(ctx, "out of memory");
    return 0;
}

static void report(st_ctx *ctx, const char *rule, const st_error *error, const char *description)
{
    st_report(ctx, ST_FINDING(.rule = rule, .kind = error->code, .description = description,
                              .metadata = ST_FIELDS(ctx, {"code", st_text(ctx, error->code)},
                                                    {"message", st_text(ctx, error->text)})));
}

static void on_error_reply(st_ctx *ctx, const st_error *error)
{
    const struct options *options = ctx->options;
    int64_t count = count_expected(ctx, error->code);
    if (!count)
        report(ctx, "unexpected_error", error,
               st_format(ctx, "The server replied with the error %.200s%s%.1000s", error->code,
                         *error->text ? ": " : "", error->text));
    else if (count == options->repeat_limit)
        report(ctx, "repeated_error", error,
               st_format(ctx, "One agent got %s %lld times", error->code, (long long)count));
}

static void on_error(st_ctx *ctx, const st_error *error)
{
    if (error->kind == ST_ERROR_REPLY)
        on_error_reply(ctx, error);
    else if (error->kind == ST_ERROR_REJECTED)
        report(ctx, "connect_rejected", error, st_format(ctx, "Refused: %.1000s", error->text));
    else if (error->kind == ST_ERROR_MALFORMED)
        report(ctx, "malformed_message", error,
               st_format(ctx, "A message could not be read: %.1000s", error->text));
}

static void on_received(st_ctx *ctx, const st_message *message)
{
    (void)message;
    st_checked(ctx, 1);
}

static void on_free(st_ctx *ctx)
{
    free(((struct agent *)ctx->agent)->counts);
}

static const st_option options[] = {
    {"repeat_limit", ST_OPTION_INT, offsetof(struct options, repeat_limit), "50", 1, 1e9,
     "Which repeat of one expected code, to one agent, is reported"},
    {"expected_errors", ST_OPTION_LIST, offsetof(struct options, expected_errors), NULL, 0, 0,
     "Error codes of ordinary play; replaces the adapter's list"},
    {0},
};

static const st_rule rules[] = {
    {"unexpected_error", "Unexpected error reply", ST_BUG, 10},
    {"connect_rejected", "Connection refused by the game", ST_BUG, 5},
    {"repeated_error", "The same error, again and again", ST_WARNING, 5},
    {"malformed_message", "Malformed message", ST_BUG, 5},
    {0},
};

const st_plugin *swarmtest_plugin(void)
{
    static const st_plugin plugin = {
        ST_PLUGIN_HEAD(ST_DETECTOR),
        .name = "protocol",
        .version = "1",
        .help = "Error replies, refusals, and messages that cannot be read",
        .options = options,
        .options_size = sizeof(struct options),
        .rules = rules,
        .agent_size = sizeof(struct agent),
        .on_received = on_received,
        .on_error = on_error,
        .on_free = on_free,
    };
    return &plugin;
}
