#include "context.h"

#include <stdio.h>

enum { FEWEST_CALLS = 3 };

void contexts_note(struct contexts *contexts, const char *agent, double input_tokens)
{
    size_t index = 0;
    if (input_tokens <= 0)
        return;
    while (index < contexts->count &&
           strncmp(contexts->all[index].agent, agent, NAME_BYTES - 1) != 0)
        index++;
    if (index == CONTEXTS)
        return;
    struct context *context = &contexts->all[index];
    if (index == contexts->count) {
        contexts->count++;
        snprintf(context->agent, sizeof context->agent, "%s", agent);
    }
    /* A small first call, as for a title, is no measure of the work that follows. */
    if (++context->calls <= 2 && input_tokens > context->first)
        context->first = input_tokens;
    context->largest = input_tokens > context->largest ? input_tokens : context->largest;
}

void contexts_check(st_ctx *ctx, const struct contexts *contexts, double growth,
                    double least_tokens)
{
    for (const struct context *context = contexts->all; context < contexts->all + contexts->count;
         context++)
        if (context->calls >= FEWEST_CALLS && context->largest >= least_tokens &&
            context->largest >= growth * context->first)
            st_report(
                ctx,
                ST_FINDING(
                        .rule = "context_growth", .subject = context->agent,
                        .description = st_format(
                            ctx,
                            "Over %llu model calls, the input of %s grew from %.0f tokens to %.0f. "
                            "Summarize its history, or shorten what its tools return.",
                            (unsigned long long)context->calls, context->agent, context->first,
                            context->largest),
                        .metadata =
                            ST_FIELDS(ctx, {"agentId", st_text(ctx, context->agent)},
                                      {"firstInputTokens", st_number(ctx, context->first)},
                                      {"largestInputTokens", st_number(ctx, context->largest)})));
}
