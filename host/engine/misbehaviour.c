#include "engine/misbehaviour.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

/* `pick` chooses among the first six variants only, since recordings hold it. */
enum { HUGE_TEXT = 100000, PICKED_VARIANTS = FIELD_HUGE + 1, MOST_LOGIN_MESSAGES = 255 };

static const struct {
    const char *name, *variants;
} kinds[MISBEHAVIOURS] = {
    [BEHAVES] = {"none", ""},
    [DROP] = {"drop", "return\0stay_away\0"},
    [RECONNECT] = {"reconnect", "after\0overlapping\0"},
    [OUT_OF_TURN] = {"out_of_turn", "not_on_offer\0before_login\0"},
    [REPEAT] = {"repeat", ""},
    [RACE] = {"race", ""},
    [MUTATE] = {"mutate", "missing\0null\0empty\0retyped\0negative\0huge\0fraction\0zero\0list\0"
                          "prototype\0unknown\0peer\0syntax\0zeros\0"},
    [GARBAGE] = {"garbage", "noise\0cut\0"},
    [SLOW_READER] = {"slow_reader", ""},
    [LAG] = {"lag", ""},
};

const char *misbehaviour_name(unsigned kind)
{
    return kinds[kind].name;
}

unsigned misbehaviour_variant_count(unsigned kind)
{
    unsigned count = 0;
    ST_EACH (variant, kinds[kind].variants)
        count++;
    return count ? count : 1;
}

const char *misbehaviour_variant_name(const struct misbehaviour *misbehaviour)
{
    unsigned index = 0;
    ST_EACH (variant, kinds[misbehaviour->kind].variants)
        if (index++ == misbehaviour->variant)
            return variant;
    return NULL;
}

bool misbehaviour_kind_named(const char *name, uint8_t *kind, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (*kind = DROP; *kind < MISBEHAVIOURS; ++*kind) {
        if (strcmp(name, kinds[*kind].name) == 0)
            return true;
        suggest(&suggestion, kinds[*kind].name);
    }
    return fail_unknown(error, "misbehaviour", &suggestion);
}

bool misbehaviour_read_details(const st_value *json, struct misbehaviour *misbehaviour,
                               bool *chosen, struct error *error)
{
    const st_value *how = value_get(json, "how"), *path = value_get(json, "path");
    struct suggestion suggestion = {.typed = value_text(how) ? how->text : "?"};
    if (path && (!value_text(path) || path->size >= sizeof misbehaviour->path))
        return fail(error, "\"path\" must be text of under %zu bytes", sizeof misbehaviour->path);
    snprintf(misbehaviour->path, sizeof misbehaviour->path, "%s", path ? path->text : "");
    int64_t place = 0;
    if (value_get(json, "loginMessage") && (!value_int(value_get(json, "loginMessage"), &place) ||
                                            place < 0 || place > MOST_LOGIN_MESSAGES))
        return fail(error, "\"loginMessage\" must be a number from 0 to %d", MOST_LOGIN_MESSAGES);
    misbehaviour->login_message = (uint8_t)place;
    *chosen = how != NULL;
    misbehaviour->variant = 0;
    if (!how)
        return true;
    ST_EACH (variant, kinds[misbehaviour->kind].variants) {
        if (strcmp(variant, suggestion.typed) == 0)
            return true;
        misbehaviour->variant++;
    }
    suggest_list(&suggestion, kinds[misbehaviour->kind].variants);
    return fail_unknown(error, "\"how\"", &suggestion);
}

bool misbehaviour_needs_action(unsigned kind)
{
    return kind >= OUT_OF_TURN && kind <= GARBAGE;
}

bool misbehaviour_spoils_type(const struct misbehaviour *misbehaviour)
{
    return misbehaviour->kind == MUTATE &&
           (misbehaviour->variant <= FIELD_RETYPED || misbehaviour->variant == FIELD_LIST);
}

const char *misbehaviour_describe(struct arena *arena, const struct misbehaviour *misbehaviour)
{
    const char *variant = misbehaviour_variant_name(misbehaviour),
               *name = misbehaviour_name(misbehaviour->kind);
    return variant ? arena_printf(arena, "%s (%s%s%s)", name, misbehaviour->path,
                                  *misbehaviour->path ? ": " : "", variant)
                   : name;
}

/* Spoiling what says which message this is would only ever reach the server's router. */
static bool usually_names_the_message(const st_value *message, uint64_t index)
{
    const char *key = value_key_at(message, index);
    return value_size(message) > 1 &&
           (key ? st_list_has("type\0op\0event\0cmd\0t\0", key) : !index);
}

static const char *step_to(struct arena *arena, const char *path, const st_value *parent,
                           uint64_t index)
{
    const char *key = value_key_at(parent, index), *dot = *path ? "." : "";
    return key ? arena_printf(arena, "%s%s%s", path, dot, key)
               : arena_printf(arena, "%s%s%u", path, dot, (unsigned)index);
}

/* Counts the fields down, and gives the path of the one at which `left` reaches 0. */
static const char *count_fields(struct arena *arena, const st_value *value, const char *path,
                                const char *type_path, int64_t *left)
{
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++) {
        const char *inner = step_to(arena, path, value, i);
        if (type_path ? strcmp(inner, type_path) == 0
                      : !*path && usually_names_the_message(value, i))
            continue;
        const char *found = (*left)-- == 0
                                ? inner
                                : count_fields(arena, value_at(value, i), inner, type_path, left);
        if (found)
            return found;
    }
    return NULL;
}

/* An id of the same shape that the server never issued. */
static const st_value *unknown_id(struct arena *arena, const st_value *value, double number)
{
    enum { FAR_AWAY = 7919, LETTERS_CHANGED = 3 };
    if (value_type(value) != ST_TEXT)
        return value_of_number(arena, number + FAR_AWAY);
    char *text = arena_copy(arena, value->text, value->size);
    for (size_t i = value->size, left = LETTERS_CHANGED; i-- > 0 && left;) {
        bool is_first = strchr("0aA", text[i]);
        if (!isalnum((unsigned char)text[i]))
            continue;
        text[i] = (char)(text[i] + (is_first ? 1 : -1));
        left--;
    }
    return value_of_text(arena, text, value->size);
}

/* Every number inside becomes 0, as in a direction with no length. */
static const st_value *zeroed(struct arena *arena, const st_value *value, bool is_whole)
{
    if (value_type(value) < ST_ARRAY)
        return value_type(value) == ST_NUMBER ? value_of_int(arena, 0) : value;
    st_member *members = arena_alloc(arena, value->size * sizeof *members);
    const st_value **items = arena_alloc(arena, value->size * sizeof(const st_value *));
    for (uint64_t i = 0; i < value->size; i++) {
        items[i] = is_whole && usually_names_the_message(value, i)
                       ? value_at(value, i)
                       : zeroed(arena, value_at(value, i), false);
        members[i] = (st_member){value_key_at(value, i), items[i]};
    }
    return value->type == ST_ARRAY ? value_of_items(arena, items, value->size)
                                   : value_of_members(arena, members, value->size);
}

static const st_value *spoiled(struct arena *arena, unsigned variant, const st_value *value,
                               const st_view *view)
{
    uint32_t type = value_type(value);
    double number = 0;
    value_number(value, &number);
    if (variant == FIELD_MISSING || variant == FIELD_NULL)
        return variant == FIELD_NULL ? value_null() : NULL;
    if (variant == FIELD_EMPTY)
        return type == ST_ARRAY    ? value_of_items(arena, NULL, 0)
               : type == ST_OBJECT ? value_of_members(arena, NULL, 0)
                                   : value_of_text(arena, "", 0);
    if (variant == FIELD_RETYPED)
        return type == ST_TEXT ? value_of_members(arena, NULL, 0) : value_of_text(arena, "x", 1);
    if (variant == FIELD_FRACTION || variant == FIELD_ZERO)
        return value_of_number(arena, variant == FIELD_ZERO ? 0
                                      : number >= 1         ? number - 0.5
                                                            : number + 0.5);
    if (variant == FIELD_LIST)
        return value_of_items(arena, &value, 1);
    if (variant == FIELD_PROTOTYPE)
        return value_of_string(arena, "__proto__");
    /* No parser takes this: not as a URL, a pattern, JSON or a format. */
    if (variant == FIELD_SYNTAX)
        return value_of_string(arena, "9%z([{\\");
    if (variant == FIELD_UNKNOWN || (variant == FIELD_PEER && !*view->players))
        return unknown_id(arena, value, number);
    if (variant == FIELD_PEER)
        return type == ST_NUMBER ? value_of_number(arena, strtod(view->players, NULL))
                                 : value_of_string(arena, view->players);
    if (variant == FIELD_NEGATIVE)
        return value_of_number(arena, number > 0 ? -number : -1);
    if (type != ST_TEXT)
        return value_of_number(arena, 0x1p53);
    return value_of_text(arena, memset(arena_alloc(arena, HUGE_TEXT), 'x', HUGE_TEXT), HUGE_TEXT);
}

static const st_value *rebuilt(struct arena *arena, const struct misbehaviour *misbehaviour,
                               const st_value *value, const char *path, const st_view *view)
{
    if (strcmp(path, misbehaviour->path) == 0 || strcmp(misbehaviour->path, WHOLE_MESSAGE) == 0)
        return misbehaviour->value ? misbehaviour->value
               : misbehaviour->variant == FIELD_ZEROS
                   ? zeroed(arena, value, !*path)
                   : spoiled(arena, misbehaviour->variant, value, view);
    if (value_type(value) < ST_ARRAY || !text_starts_with(misbehaviour->path, path))
        return value;
    st_member *members = arena_alloc(arena, value->size * sizeof *members);
    const st_value **items = arena_alloc(arena, value->size * sizeof(const st_value *));
    size_t count = 0;
    for (uint64_t i = 0; i < value->size; i++) {
        items[count] =
            rebuilt(arena, misbehaviour, value_at(value, i), step_to(arena, path, value, i), view);
        members[count] = (st_member){value_key_at(value, i), items[count]};
        count += items[count] != NULL;
    }
    return value->type == ST_ARRAY ? value_of_items(arena, items, count)
                                   : value_of_members(arena, members, count);
}

/* As `pick` counts up, each field meets each variant once before any pair comes again. */
const st_value *misbehaviour_mutate(struct arena *arena, struct misbehaviour *misbehaviour,
                                    const st_value *message, const char *type_path,
                                    const st_view *view)
{
    int64_t left = -1;
    count_fields(arena, message, "", type_path, &left);
    uint32_t count = (uint32_t)(-1 - left);
    if (!*misbehaviour->path && count) {
        left = misbehaviour->pick % count;
        if (!misbehaviour->keeps_variant)
            misbehaviour->variant =
                (uint8_t)((misbehaviour->pick / count + left) % PICKED_VARIANTS);
        snprintf(misbehaviour->path, sizeof misbehaviour->path, "%s",
                 count_fields(arena, message, "", type_path, &left));
    }
    return rebuilt(arena, misbehaviour, message, "", view);
}

const char *misbehaviour_garble(const struct misbehaviour *misbehaviour, const char *data,
                                size_t *size, bool binary)
{
    static const char noise[] = "}{ this is not a message";
    if (misbehaviour->variant == GARBAGE_NOISE) {
        *size = strlen(noise);
        return noise;
    }
    *size = binary ? *size * 2 / 3 : utf8_cut(data, *size, *size * 2 / 3);
    return data;
}
