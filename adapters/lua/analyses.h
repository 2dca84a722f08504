/* The analyses of signals as values, under the names that their JSON has. */
#pragma once

#include <introspect.h>

#define USAGE_FIELDS(ctx, usage)                                                                   \
    {"tokens", st_number(ctx, (usage).tokens ? (usage).tokens                                      \
                                             : (usage).input_tokens + (usage).output_tokens)},     \
        {"inputTokens", st_number(ctx, (usage).input_tokens)},                                     \
        {"outputTokens", st_number(ctx, (usage).output_tokens)},                                   \
    {                                                                                              \
        "cost", st_number(ctx, (usage).cost)                                                       \
    }

/* `which` is an ST_ANALYSIS_*. */
const st_value *analysis_value(st_ctx *ctx, int which);
