#include "cmd/introspect/accounts.h"

#include "base/hash.h"

static void add(struct account *to, const struct account *amounts)
{
    const st_usage *usage = &amounts->usage;
    to->usage.tokens +=
        usage->tokens != 0 ? usage->tokens : usage->input_tokens + usage->output_tokens;
    to->usage.input_tokens += usage->input_tokens;
    to->usage.output_tokens += usage->output_tokens;
    to->usage.cost += usage->cost;
    to->cached_tokens += amounts->cached_tokens;
    to->model_calls += amounts->model_calls;
    to->tool_calls += amounts->tool_calls;
    to->lacks_price |= amounts->lacks_price;
}

void accounts_add(struct accounts *accounts, const struct account *amounts)
{
    add(&accounts->total, amounts);
    if (!amounts->name)
        return;
    uint64_t key = hash_text(0, amounts->name);
    if (!map_find(&accounts->by_name, key)) {
        map_put(&accounts->by_name, key, (int64_t)accounts->count);
        const char *name = arena_strdup(&accounts->arena, amounts->name);
        ARENA_APPEND(&accounts->arena, accounts->all, accounts->count).name = name;
    }
    add(&accounts->all[map_get(&accounts->by_name, key)], amounts);
}

const struct account *accounts_find(const struct accounts *accounts, const char *name)
{
    static const struct account empty;
    const int64_t *index = map_find(&accounts->by_name, hash_text(0, name));
    return index ? &accounts->all[*index] : &empty;
}

void accounts_free(struct accounts *accounts)
{
    map_free(&accounts->by_name);
    arena_free(&accounts->arena);
    *accounts = (struct accounts){0};
}
