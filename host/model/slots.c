/* Takes each kind's messages apart into slots, and notes who saw which value where. */
#include "base/base64.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/evidence.h"
#include "value/json_read.h"

/* These bound the work on a recording of any length. */
enum { MOST_PER_PLAYER = 1500, MOST_SLOTS = 20000, MOST_CHILDREN = 64, MOST_ITEMS = 64 };
enum {
    DEEPEST = 11,
    ITEMS_PER_SLOT = 40000,
    FEWEST_ITEMS = 8,
    LONGEST_TUPLE = 8,
    LONGEST_ID = 2048
};
enum { LAST_TAIL = 5, MOST_VALUES = 3000000 };

struct splitting {
    struct model *model;
    struct json_reader reader;
    size_t values;
};

static struct slot *slot_new(struct model *model, struct slot wanted)
{
    struct slot *slot = memcpy(arena_alloc(&model->arena, sizeof wanted), &wanted, sizeof wanted);
    slot->is_at_type =
        ANY(path, model->sent_type.paths, model->sent_type.count, strcmp(path, slot->path) == 0);
    ADD(model, slot->kind->slots, slot->kind->slot_count) = slot;
    return ADD(model, model->slots, model->slot_count) = slot;
}

/* `key` is NULL for a step that is no member's name. NULL past the limits. */
static struct slot *child_of(struct splitting *splitting, struct slot *slot, const char *step,
                             const char *key)
{
    struct model *model = splitting->model;
    EACH (child, slot->children, slot->child_count)
        if (strcmp(child->step, step) == 0)
            return child;
    if (!slot->kind->sent && (slot->child_count == MOST_CHILDREN ||
                              model->slot_count > MOST_SLOTS || splitting->values > MOST_VALUES))
        return NULL;
    step = arena_strdup(&model->arena, step);
    bool lists = !key && (strchr("*@#", *step) || (*step != '(' && strchr(step, '+')));
    struct slot *child = slot_new(
        model,
        (struct slot){slot->kind, slot, .step = step,
                      .path = path_below(&model->arena, slot->path, step),
                      .key = key ? key : slot->key,
                      .has_own_key = key || (slot->has_own_key && (lists || *step == '(')),
                      .is_listed = slot->is_listed || lists, .is_in_record = slot->is_in_record});
    return ADD(model, slot->children, slot->child_count) = child;
}

static void add(struct splitting *splitting, struct slot *slot, const struct exchange *at,
                const st_value *value)
{
    if (!slot || !value)
        return;
    bool is_large = value_type(value) >= ST_ARRAY && !slot->kind->sent &&
                    (!slot->parent || value->size > LONGEST_TUPLE * 2);
    splitting->values++;
    slot->example = slot->count ? slot->example : value;
    ADD(splitting->model, slot->all, slot->count) =
        (struct occurrence){at, value, is_large ? 0 : value_hash(value)};
}

static bool is_data(const struct splitting *splitting, const char *key)
{
    return map_find(&splitting->model->texts, hash_text(0, key)) || text_is_digits(key) ||
           (strpbrk(key, "0123456789") && strlen(key) > 4 &&
            strspn(key, "abcdefghijklmnopqrstuvwxyz") + 2 < strlen(key)) ||
           text_looks_random(key);
}

/* An object whose keys are data, such as players by their ids, is a list. */
static bool holds_maps(const struct splitting *splitting, const struct slot *slot)
{
    uint32_t data = 0, keys = 0;
    EACH (one, slot->all, slot->count) {
        for (uint32_t i = 0;
             one->value->type == ST_OBJECT && i < one->value->size && i < MOST_ITEMS; i++, keys++)
            data += is_data(splitting, value_key_at(one->value, i));
    }
    return slot->parent && keys && data * 10 >= keys * 9;
}

static uint32_t items_allowed(const struct slot *slot)
{
    return MIN(MOST_ITEMS, MAX(FEWEST_ITEMS, ITEMS_PER_SLOT / slot->count));
}

static void split_objects(struct splitting *splitting, struct slot *slot)
{
    struct arena *arena = &splitting->model->arena;
    bool is_map = !slot->kind->sent && holds_maps(splitting, slot);
    EACH (one, slot->all, slot->count) {
        for (uint32_t i = 0; one->value->type == ST_OBJECT && i < one->value->size; i++) {
            const char *key = value_key_at(one->value, i);
            if (is_map && i < items_allowed(slot)) {
                add(splitting, child_of(splitting, slot, "@", NULL), one->at,
                    value_of_string(arena, key));
                add(splitting, child_of(splitting, slot, "*", NULL), one->at,
                    value_at(one->value, i));
            } else if (!is_map && (slot->kind->sent || (*key && !strchr("*@#(", *key)))) {
                add(splitting,
                    child_of(splitting, slot, strchr(key, '.') ? path_step(arena, key) : key, key),
                    one->at, value_at(one->value, i));
            }
        }
    }
}

static void add_items(struct splitting *splitting, struct slot *slot, const char *step,
                      uint32_t first, uint32_t count)
{
    struct slot *child = child_of(splitting, slot, step, NULL);
    EACH (one, slot->all, slot->count)
        for (uint32_t i = first; one->value->type == ST_ARRAY && i < first + count; i++)
            add(splitting, child, one->at, value_at(one->value, i));
}

/* Seats are often an array with null for each that is free, and are numbered from 0. */
static void add_taken_places(struct splitting *splitting, struct slot *slot)
{
    EACH (one, slot->all, slot->count)
        for (uint32_t i = 0;
             one->value->type == ST_ARRAY && i < one->value->size && i < items_allowed(slot); i++)
            if (value_at(one->value, i)->type != ST_NULL)
                add(splitting, child_of(splitting, slot, "#", NULL), one->at,
                    value_of_int(&splitting->model->arena, i));
}

static bool is_numeric(const st_value *value)
{
    const char *text = value_text(value);
    return text ? *text && !text[strspn(text, "-.0123456789")] : value->type == ST_NUMBER;
}

/* Whether the items from `first` on are records of this width, such as id, name, id, name. Two
 * lengths may differ by a width by chance, so it takes a third, or fields that are unlike. */
static bool holds_records(const struct slot *slot, uint32_t first, uint32_t width, uint32_t spread)
{
    uint32_t pairs = 0, misfits = 0;
    bool has_unlike_fields = false;
    EACH (one, slot->all, slot->count) {
        uint32_t size = one->value->type == ST_ARRAY ? one->value->size : first;
        if ((size - first) % width)
            return false;
        for (uint32_t i = first; i + width < MIN(size, MOST_ITEMS); i++, pairs++) {
            bool is_number = is_numeric(value_at(one->value, i));
            misfits += is_number != is_numeric(value_at(one->value, i + width));
            has_unlike_fields |= is_number != is_numeric(value_at(one->value, i + 1));
        }
    }
    return pairs && misfits * 10 <= pairs && (has_unlike_fields || spread > width);
}

/* Returns the width of the records that the arrays end in, and sets where they start; or 0. */
static uint32_t find_records(const struct slot *slot, uint32_t shortest, uint32_t longest,
                             uint32_t *first)
{
    for (uint32_t width = MIN(longest - shortest, LONGEST_TUPLE * 2); width > 1; width--)
        for (*first = !slot->parent; *first <= MIN(shortest, LONGEST_TUPLE); ++*first)
            if (holds_records(slot, *first, width, longest - shortest))
                return width;
    return 0;
}

/* The step "2+3" is the second item and every third after it. */
static void add_fields(struct splitting *splitting, struct slot *slot, uint32_t first,
                       uint32_t width)
{
    for (uint32_t field = first; field < first + width; field++) {
        const char *step = arena_printf(&splitting->model->arena, "%u+%u", field + 1, width);
        struct slot *child = child_of(splitting, slot, step, NULL);
        if (!child)
            return;
        child->is_in_record = true;
        EACH (one, slot->all, slot->count)
            for (uint32_t i = 0; one->value->type == ST_ARRAY && i < items_allowed(slot); i++)
                add(splitting, child, one->at, value_at(one->value, field + i * width));
    }
}

/* Whether every text starts with the same word and "=". */
static bool holds_named_values(const struct slot *slot)
{
    const char *first = or_empty(value_text(slot->example));
    size_t size = strspn(first, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return size && first[size] == '=' &&
           !ANY(one, slot->all, slot->count,
                strncmp(or_empty(value_text(one->value)), first, size + 1) != 0);
}

/* An array may be a list of like things, a tuple, or a tuple that ends in a list or in records. */
static void split_arrays(struct splitting *splitting, struct slot *slot)
{
    uint32_t shortest = UINT32_MAX, longest = 0, type = 0;
    bool is_mixed = false, has_gaps = false, is_message = !slot->parent;
    EACH (one, slot->all, slot->count) {
        if (one->value->type != ST_ARRAY)
            continue;
        shortest = MIN(one->value->size, shortest);
        longest = MAX(one->value->size, longest);
        for (uint32_t i = 0; i < one->value->size && i < LONGEST_TUPLE; i++) {
            has_gaps |= !is_message && value_at(one->value, i)->type == ST_NULL;
            if (!is_message && value_at(one->value, i)->type == ST_NULL)
                continue;
            is_mixed |= type && value_at(one->value, i)->type != type;
            type = value_at(one->value, i)->type;
        }
    }
    bool is_tuple = is_mixed || (type < ST_ARRAY && (is_message || shortest == longest));
    bool may_hold_records =
        !slot->kind->sent && !slot->is_listed && longest && (is_mixed || type < ST_ARRAY);
    uint32_t first = 0,
             width = may_hold_records ? find_records(slot, shortest, longest, &first) : 0;
    uint32_t positions = slot->kind->sent ? shortest : !is_tuple ? 0 : width ? first : longest;
    char step[16];
    for (uint32_t i = 0;
         longest && i < positions && i < (slot->kind->sent ? MOST_ITEMS : LONGEST_TUPLE * 2); i++) {
        snprintf(step, sizeof step, "%u", i + 1);
        add_items(splitting, slot, step, i, 1);
    }
    if (slot->parent && slot->parent->opening == '=' && slot->child_count > 1 &&
        holds_named_values(slot->parent)) {
        slot->children[1]->key = slot->children[0]->example->text;
        slot->children[1]->has_own_key = true;
        return;
    }
    if (slot->kind->sent || !longest)
        return;
    if (has_gaps && !is_mixed)
        add_taken_places(splitting, slot);
    if (!is_mixed && !(is_tuple && slot->is_listed))
        add_items(splitting, slot, "*", 0, items_allowed(slot));
    for (uint32_t i = 1;
         is_message && is_tuple && i < LAST_TAIL && i <= shortest && i + 1 < longest; i++) {
        snprintf(step, sizeof step, "%u+", i + 1);
        if (shortest < longest || !is_mixed)
            add_items(splitting, slot, step, i, items_allowed(slot));
    }
    add_fields(splitting, slot, first, width);
}

static const st_value *parts_of(struct arena *arena, const char *text, char sign)
{
    const st_value *parts[MOST_ITEMS];
    size_t count = 0;
    for (const char *end = text - !!*text; *text && end && count < MOST_ITEMS;) {
        const char *start = end + 1;
        end = count + 1 < MOST_ITEMS ? strchr(start, sign) : NULL;
        parts[count++] = value_of_text(arena, start, end ? (size_t)(end - start) : strlen(start));
    }
    return value_of_items(arena, parts, count);
}

/* A text format packs lists into its fields. Elsewhere a sign counts only if every text has it. */
static char opening_of(const struct splitting *splitting, const struct slot *slot)
{
    const char *separator = splitting->model->recording->separator;
    if (separator && holds_named_values(slot))
        return ANY(one, slot->all, slot->count,
                   strchr(one->value->text, '&') && strchr(strchr(one->value->text, '&'), '='))
                   ? '&'
                   : '=';
    for (const char *sign = separator ? "{b |;,:=~" : "{b :/"; *sign; sign++) {
        uint32_t with = 0, texts = 0, prose = 0;
        EACH (one, slot->all, slot->count) {
            const char *text = value_text(one->value);
            if (!text || !*text || strlen(text) != one->value->size)
                continue;
            texts++;
            with += *sign == '{'   ? strchr("{[", *text) != NULL
                    : *sign == 'b' ? text_starts_with(text, "eyJ") && !strchr(text, '.')
                    : *sign == ' ' ? strncasecmp(text, "Bearer ", strlen("Bearer ")) == 0
                                   : strchr(text, *sign) != NULL;
            prose += !strchr("{b ", *sign) && (strchr(text, ' ') || one->value->size > LONGEST_ID ||
                                               (slot->kind->sent && strstr(text, "://")));
        }
        if (with && prose * 4 <= texts &&
            (with == texts || (separator && !slot->kind->sent && !strchr("{b", *sign))))
            return *sign;
    }
    return '\0';
}

static const st_value *inside_of(struct splitting *splitting, const st_value *text, char opening)
{
    struct arena *arena = &splitting->model->arena;
    size_t size = 0;
    const char *bytes = opening == 'b' ? base64_decoded(arena, text->text, &size) : NULL;
    return opening == 'b'   ? bytes ? value_of_text(arena, bytes, size) : NULL
           : opening == '{' ? json_read(&splitting->reader, arena, text->text, text->size)
                            : parts_of(arena, text->text, opening);
}

static void split_texts(struct splitting *splitting, struct slot *slot)
{
    char opening = opening_of(splitting, slot), by_sign[] = {'(', opening, ')', '\0'};
    const char *step = opening == '{' ? "(json)" : opening == 'b' ? "(base64)" : by_sign;
    EACH (one, slot->all, opening ? slot->count : 0) {
        const st_value *inside =
            value_text(one->value) ? inside_of(splitting, one->value, opening) : NULL;
        if (!inside)
            continue;
        slot->opening = opening;
        add(splitting, child_of(splitting, slot, step, NULL), one->at, inside);
    }
}

static void split(struct splitting *splitting, struct slot *slot, int depth)
{
    if (!slot->count || (depth > DEEPEST && !slot->kind->sent))
        return;
    split_objects(splitting, slot);
    split_arrays(splitting, slot);
    if (depth <= DEEPEST)
        split_texts(splitting, slot);
    for (uint32_t i = 0; i < slot->child_count; i++)
        split(splitting, slot->children[i], depth + 1);
}

static void split_kind(struct splitting *splitting, struct kind *kind)
{
    struct model *model = splitting->model;
    uint32_t of_player = 0;
    for (uint32_t i = 0; i < kind->count; i++) {
        const struct exchange *at = kind->places[i];
        of_player = i && at->player == kind->places[i - 1]->player ? of_player + 1 : 0;
        const st_value *args = at->args;
        for (uint32_t j = 0; of_player < MOST_PER_PLAYER && j < args->size && j < MOST_ITEMS; j++) {
            if (j == kind->root_count)
                ADD(model, kind->roots, kind->root_count) = slot_new(
                    model, (struct slot){kind, .step = "",
                                         .path = j ? arena_printf(&model->arena, "#%u", j + 1) : "",
                                         .key = kind->name});
            add(splitting, kind->roots[j], at, value_at(args, j));
        }
    }
    for (uint32_t i = 0; i < kind->root_count; i++)
        split(splitting, kind->roots[i], 0);
}

/* Fractions and booleans are too common to trace. A container matters only if it was sent. */
static bool is_worth_following(const struct model *model, const struct slot *slot,
                               const struct occurrence *one)
{
    uint32_t type = one->value->type;
    if (type >= ST_ARRAY)
        return one->value->size && one->hash &&
               (slot->kind->sent || map_find(&model->sightings, one->hash));
    return (type == ST_TEXT && one->value->size) ||
           (type == ST_NUMBER &&
            (one->value->form == NUMBER_DIGITS || value_int(one->value, &(int64_t){0})));
}

static void note_sightings(struct model *model, const struct slot *slot)
{
    EACH (one, slot->all, slot->count) {
        if (!is_worth_following(model, slot, one))
            continue;
        struct sighting *newest = sighting_first(model, one->hash);
        if (newest && newest->slot == slot && newest->player == one->at->player) {
            newest->last = one->at;
            continue;
        }
        struct sighting *seen = arena_alloc(&model->arena, sizeof *seen);
        *seen = (struct sighting){slot, one->at->player, one->at, one->at, newest};
        map_put(&model->sightings, one->hash, (intptr_t)seen);
    }
}

void learn_slots(struct model *model)
{
    struct splitting splitting = {.model = model};
    /* Rare kinds go first, so that a flood cannot use up their share of the limits. */
    for (int pass = 0; pass < 3; pass++)
        EACH (kind, model->kinds, model->kind_count)
            if (pass == (kind->sent ? 0 : kind->count < MOST_PER_PLAYER ? 1 : 2))
                split_kind(&splitting, kind);
    json_reader_free(&splitting.reader);
    EACH (slot, model->slots, model->slot_count)
        note_sightings(model, slot);
}
