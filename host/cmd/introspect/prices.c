#include "cmd/introspect/prices.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { TOKENS_PRICED = 1000000, YEAR_DIGITS = 4 };

static bool read_price(const struct setting *setting, struct arena *arena, struct price *price,
                       struct error *error)
{
    double *amounts[] = {&price->input, &price->output, &price->cached};
    size_t count = 0;
    bool ok = true;
    ST_EACH (part, text_split_commas(arena, setting->value)) {
        char *end = NULL;
        const char *digits = part + (*part == '$');
        double amount = strtod(digits, &end);
        ok = ok && count < 3 && end > digits && !*end && isfinite(amount) && amount >= 0;
        if (ok)
            *amounts[count++] = amount;
    }
    price->cached = count == 3 ? price->cached : price->input;
    /* "2,50, 10" may have decimal commas. */
    const char *tight = setting->value;
    while ((tight = strchr(tight, ',')) && tight[1] == ' ')
        tight++;
    return (ok && count >= 2 && !(tight && strstr(setting->value, ", "))) ||
           fail(error,
                "%s: a price is for a million input, output and optionally cached tokens, as in "
                "\"2.50, 10, 1.25\"; not \"%.60s\"",
                setting->origin, setting->value);
}

bool prices_load(struct prices *prices, struct settings *settings, struct error *error)
{
    for (const struct setting *setting = settings->all; setting < settings->all + settings->count;
         setting++) {
        if (!setting->key || strcmp(setting->section, "prices") != 0)
            continue;
        struct price *price = &ARENA_APPEND(&settings->arena, prices->all, prices->count);
        price->model = setting->key;
        if (!settings_check_single(settings, setting, error) ||
            !read_price(setting, &settings->arena, price, error))
            return false;
    }
    return true;
}

/* A price holds for its model's dated versions too. Returns how well it fits, or 0. */
static size_t fit_of(const struct price *price, const char *model)
{
    size_t size = strlen(price->model);
    const char *slash = strrchr(model, '/');
    if (strcmp(price->model, "*") == 0)
        return 1;
    if (strncmp(model, price->model, size) != 0)
        return slash ? fit_of(price, slash + 1) : 0;
    const char *rest = model + size;
    bool is_dated = *rest && strchr("_@", *rest) && strspn(rest + 1, "0123456789") >= YEAR_DIGITS;
    return !*rest || is_dated || strcmp(rest, "_latest") == 0 ? 1 + size : 0;
}

bool prices_apply(const struct prices *prices, st_signal *signal)
{
    st_usage *usage = &signal->usage;
    if (!prices->count || usage->input_tokens + usage->output_tokens == 0)
        return false;
    struct arena arena = {0};
    const char *model = settings_name(&arena, or_empty(signal->model));
    const struct price *best = NULL;
    for (const struct price *price = prices->all; price < prices->all + prices->count; price++)
        if (fit_of(price, model) && (!best || fit_of(price, model) >= fit_of(best, model)))
            best = price;
    arena_free(&arena);
    double cached = fmin(signal->cached_tokens, usage->input_tokens);
    if (best)
        usage->cost = ((usage->input_tokens - cached) * best->input + cached * best->cached +
                       usage->output_tokens * best->output) /
                      TOKENS_PRICED;
    return best != NULL;
}
