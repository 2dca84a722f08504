/* How the input of each agent's model calls grows. */
#pragma once

#include <detector.h>

enum { CONTEXTS = 256, NAME_BYTES = 200 };

struct contexts {
    struct context {
        char agent[NAME_BYTES];
        double first, largest;
        uint64_t calls;
    } all[CONTEXTS];
    size_t count;
};

void contexts_note(struct contexts *contexts, const char *agent, double input_tokens);
void contexts_check(st_ctx *ctx, const struct contexts *contexts, double growth,
                    double least_tokens);
