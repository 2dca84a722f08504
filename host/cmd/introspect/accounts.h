/* Calls and tokens, for each agent and each model. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

#include <detector.h>

struct account {
    const char *name;
    st_usage usage;
    double cached_tokens;
    uint64_t model_calls, tool_calls;
    bool lacks_price;
};

/* Starts zeroed. They are in order of first appearance. */
struct accounts {
    struct arena arena;
    struct map by_name;
    struct account *all, total;
    size_t count;
};

/* Adds the amounts to the account of that name, and to the total. */
void accounts_add(struct accounts *accounts, const struct account *amounts);
/* Returns an empty account if there is none of that name. */
const struct account *accounts_find(const struct accounts *accounts, const char *name);
void accounts_free(struct accounts *accounts);
