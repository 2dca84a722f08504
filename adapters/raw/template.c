#include "template.h"

#include <ctype.h>
#include <stdlib.h>

enum { USUAL_RANDOM_LIMIT = 1000000 };

static const st_value *random_between(st_ctx *ctx, const struct template_facts *facts,
                                      const char *range)
{
    char *middle = NULL, *end = NULL;
    long long low = strtoll(range, &middle, 10);
    long long high = *middle == ':' ? strtoll(middle + 1, &end, 10) : 0;
    if (middle == range || !end || end == middle + 1 || *end || high < low)
        return NULL;
    uint64_t drawn = facts->dry_run ? 0 : st_random(ctx, (uint64_t)high - (uint64_t)low + 1);
    return st_int(ctx, (int64_t)((uint64_t)low + drawn));
}

static const st_value *look_up(st_ctx *ctx, const struct template_facts *facts, const char *name)
{
    uint32_t agent = facts->dry_run ? 0 : ctx->view->agent;
    /* Columns are named in lower case, with "_" for spaces and "-". */
    char *column = (char *)st_format(ctx, "%s", name);
    for (char *at = column; *at; at++)
        *at = (char)(*at == ' ' || *at == '-' ? '_' : tolower((unsigned char)*at));
    if (st_get(ctx, st_credentials(ctx), column))
        return st_get(ctx, st_credentials(ctx), column);
    if (strcmp(name, "agent") == 0)
        return st_int(ctx, agent);
    if (strcmp(name, "name") == 0)
        return st_text(ctx, st_format(ctx, "agent-%u", agent));
    if (strcmp(name, "count") == 0)
        return st_int(ctx, facts->count);
    if (strcmp(name, "time") == 0)
        return st_int(ctx, ctx->now_us / ST_MS(1));
    if (strcmp(name, "random") == 0)
        return st_int(ctx, facts->dry_run ? 0 : (int64_t)st_random(ctx, USUAL_RANDOM_LIMIT));
    if (strncmp(name, "random:", strlen("random:")) == 0)
        return random_between(ctx, facts, name + strlen("random:"));
    return NULL;
}

/* Also matches near misses such as {{ Name }}, so that they get an error. Other braces are text. */
static size_t placeholder_size(const char *at)
{
    if (at[0] != '{' || at[1] != '{' || !isalpha((unsigned char)at[2 + strspn(at + 2, " ")]))
        return 0;
    size_t size = 2;
    while (isalnum((unsigned char)at[size]) || (at[size] && strchr("_:-,. ", at[size])))
        size++;
    return strncmp(at + size, "}}", 2) == 0 ? size + 2 : 0;
}

static const st_value *value_of(st_ctx *ctx, struct template_facts *facts, const char *at)
{
    const char *name = st_format(ctx, "%.*s", (int)placeholder_size(at) - 4, at + 2);
    const st_value *value = look_up(ctx, facts, name);
    if (!value)
        facts->problem = st_format(ctx,
                                   "unknown placeholder {{%s}}; there are {{agent}}, {{name}}, "
                                   "{{count}}, {{time}}, {{random}}, {{random:LOW:HIGH}} and the "
                                   "columns of --credentials",
                                   name);
    return value;
}

const st_value *template_fill_text(st_ctx *ctx, struct template_facts *facts, const st_value *text)
{
    const char *from = st_as_text(ctx, text), *filled = "";
    size_t size = st_size_of(ctx, text), copied = 0, filled_size = 0;
    for (size_t at = 0; at <= size; at++) {
        size_t skipped = placeholder_size(from + at);
        if (!skipped && (at < size || !copied))
            continue;
        const char *shown = skipped ? st_as_id(ctx, value_of(ctx, facts, from + at)) : NULL;
        size_t shown_size = shown ? strlen(shown) : 0;
        char *grown = st_scratch(ctx, filled_size + at - copied + shown_size);
        memcpy(grown, filled, filled_size);
        memcpy(grown + filled_size, from + copied, at - copied);
        filled_size += at - copied;
        if (shown)
            memcpy(grown + filled_size, shown, shown_size);
        filled = grown;
        filled_size += shown_size;
        copied = at + skipped;
        at += skipped ? skipped - 1 : 0;
    }
    return copied ? st_text_sized(ctx, filled, filled_size) : text;
}

const st_value *template_fill_json(st_ctx *ctx, struct template_facts *facts, const st_value *json)
{
    uint32_t type = st_type_of(ctx, json);
    uint64_t size = st_size_of(ctx, json);
    if (type == ST_TEXT && strcmp(st_as_text(ctx, json), "__random__") == 0)
        facts->problem = "raw has no values to offer for \"__random__\"; use {{random:LOW:HIGH}}";
    if (type == ST_TEXT && size && placeholder_size(st_as_text(ctx, json)) == size)
        return value_of(ctx, facts, st_as_text(ctx, json));
    if (type == ST_TEXT)
        return template_fill_text(ctx, facts, json);
    if (type != ST_ARRAY && type != ST_OBJECT)
        return json;
    const st_value **items = st_scratch(ctx, size * sizeof(const st_value *));
    st_member *members = st_scratch(ctx, size * sizeof *members);
    for (uint64_t i = 0; i < size; i++) {
        items[i] = template_fill_json(ctx, facts, st_at(ctx, json, i));
        members[i] = (st_member){st_key_at(ctx, json, i), items[i]};
    }
    return type == ST_ARRAY ? st_array(ctx, items, size) : st_object(ctx, members, size);
}
