#include "engine/packed_text.h"

#include "value/json_read.h"

#include <ctype.h>
#include <string.h>

enum { MOST_DIGITS = 7, MOST_PARTS = 256, LONGEST_KEY = 40 };

const st_value *text_as_number(struct arena *arena, const st_value *text)
{
    const char *digits = value_text(text);
    if (!digits || !(isdigit((unsigned char)*digits) || *digits == '-') ||
        (text->size > MOST_DIGITS && !strpbrk(digits, "-.")))
        return NULL;
    const st_value *number = json_parse(arena, digits, text->size, NULL);
    return value_type(number) == ST_NUMBER ? number : NULL;
}

static const st_value *parts_of(struct arena *arena, const char *text, const char *sign)
{
    const st_value *parts[MOST_PARTS];
    size_t count = 0;
    for (char *rest = arena_strdup(arena, text); rest && count < MOST_PARTS;)
        parts[count++] = value_of_string(arena, strsep(&rest, sign));
    return value_of_items(arena, parts, count);
}

/* As in a URL's query. */
static const st_value *named_parts_of(struct arena *arena, const char *text)
{
    st_member members[MOST_PARTS];
    size_t count = 0;
    for (char *rest = arena_strdup(arena, text); rest && count < MOST_PARTS;) {
        char *value = strsep(&rest, "&"), *key = strsep(&value, "=");
        members[count++] = (st_member){key, value_of_string(arena, value ? value : "")};
    }
    return value_of_members(arena, members, count);
}

const st_value *text_unpacked(struct arena *arena, const st_value *text, bool is_text_format)
{
    const char *all = value_text(text);
    if (all && (*all == '{' || *all == '['))
        return json_parse(arena, all, text->size, NULL);
    if (!all || !is_text_format)
        return NULL;
    if (strchr(all, '&') && strchr(all, '=') && !strchr(all, ' '))
        return named_parts_of(arena, all);
    size_t key = strcspn(all, "= |;,:~");
    if (key && key < LONGEST_KEY && all[key] == '=' && all[key + 1] != '=' &&
        !strchr(all + key + 1, '='))
        return value_of_members(
            arena, &(st_member){arena_copy(arena, all, key), value_of_string(arena, all + key + 1)},
            1);
    ST_EACH (sign, strchr(all, ' ') ? "" : "|\0;\0,\0:\0~\0")
        if (strchr(all, *sign))
            return parts_of(arena, all, sign);
    return NULL;
}
