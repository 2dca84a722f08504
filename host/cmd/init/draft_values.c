/* Prints each sent value by where it comes from. */
#include "base/text.h"
#include "cmd/init/draft.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CHOICES = 12, LONGEST_CHOICES = 300, MOST_FREE_FIELDS = 4, FEWEST_FOR_A_RANGE = 3 };

void list_add_once(struct buffer *list, const char *item)
{
    if (!st_list_has(list->data, item))
        buffer_add(list, item, strlen(item) + 1);
}

const char *draft_use(struct draft *draft, const struct variable *variable)
{
    if (!HAS(draft->used, draft->used_count, variable))
        ADD(draft->model, draft->used, draft->used_count) = variable;
    return arena_printf(arena_of(draft), "state.%s", variable->name);
}

static const char *parameter(struct sending *sending, const struct slot *slot, const char *choices)
{
    struct arena *arena = arena_of(sending->draft);
    const char *stem = identifier_from(arena, slot->has_own_key ? slot->key : "value"),
               *name = stem;
    for (int number = 2; ANY(taken, sending->names, sending->name_count, strcmp(taken, name) == 0);
         number++)
        name = arena_printf(arena, "%s_%d", stem, number);
    ARENA_APPEND(arena, sending->names, sending->name_count) = name;
    sending->params = arena_printf(arena, "%s%s%s = %s", or_empty(sending->params),
                                   sending->params ? ", " : "", name, choices);
    return arena_printf(arena, "p.%s", name);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : llabs(a);
}

/* Numbers fill a range, unless they are few or keep to steps, as bets of 10, 20 and 30 do. */
static const char *range_of(const struct draft *draft, const struct slot *slot, size_t distinct)
{
    double low = INFINITY, high = -INFINITY, first = 0;
    int64_t step = 0;
    bool is_whole = true;
    EACH (one, slot->all, slot->count) {
        double number = 0;
        char *end = NULL;
        if (value_text(one->value) && draft->model->recording->separator)
            number = strtod(one->value->text, &end);
        if ((end ? *end || !one->value->size : !value_number(one->value, &number)) ||
            !(fabs(number) < 0x1p50))
            return NULL;
        first = one == slot->all ? number : first;
        is_whole &= number == floor(number);
        step = common_divisor(step, (int64_t)(number - first));
        low = fmin(low, number);
        high = fmax(high, number);
    }
    if (distinct < FEWEST_FOR_A_RANGE || (is_whole && step != 1 && distinct < MOST_CHOICES))
        return NULL;
    return arena_printf(arena_of(draft), is_whole ? "range(%.0f, %.0f)" : "range(%.12g, %.12g)",
                        low, high);
}

static const char *as_recorded(struct sending *sending, const struct slot *slot,
                               const st_value *value)
{
    struct arena *arena = arena_of(sending->draft);
    struct map seen = {0};
    struct buffer choices = {0};
    EACH (one, slot->all, sending->is_action ? slot->count : 0)
        if (map_count(&seen, one->hash) == 1 && seen.count <= MOST_CHOICES &&
            choices.size < LONGEST_CHOICES)
            lua_list_add(&choices, "%s", lua_literal(arena, one->value));
    size_t distinct = seen.count;
    map_free(&seen);
    /* A number past 64 bits is decoded, which cannot be done while the script loads. */
    bool is_deferred = strstr(buffer_text(&choices), "json.decode(") != NULL;
    const char *list = arena_printf(arena, is_deferred ? "function() return { %s } end" : "{ %s }",
                                    arena_take(arena, &choices));
    if (distinct < 2)
        return lua_literal(arena, value);
    const char *range = range_of(sending->draft, slot, distinct);
    return parameter(sending, slot, range ? range : list);
}

static bool holds_json(const struct slot *slot)
{
    return slot->opening == '{' || slot->opening == 'b';
}

static uint32_t free_fields_of(const struct slot *slot)
{
    uint32_t count = 0;
    EACH (child, slot->children, slot->opening && !holds_json(slot) ? 0 : slot->child_count)
        count += free_fields_of(child);
    return count ? count : !slot_is_constant(slot);
}

/* Many values that vary together, as a chess move's do, are kept together. */
static bool is_taken_whole(const struct slot *slot)
{
    bool varies_in_size =
        ANY(one, slot->all, slot->count,
            one->value->type >= ST_ARRAY && one->value->size != slot->example->size) ||
        ANY(child, slot->children, slot->child_count, child->count != slot->count);
    return !slot_is_learned(slot) && (!slot->child_count || (slot->opening && !holds_json(slot)) ||
                                      varies_in_size || free_fields_of(slot) > MOST_FREE_FIELDS);
}

static const char *converted(struct sending *sending, const char *expression,
                             const st_value *source, const st_value *wanted)
{
    if (!source || source->type == wanted->type ||
        (source->type != ST_TEXT && source->type != ST_NUMBER))
        return expression;
    return arena_printf(arena_of(sending->draft),
                        wanted->type == ST_TEXT ? "tostring(%s)" : "tonumber(%s)", expression);
}

static const char *from_variable(struct sending *sending, const struct slot *slot,
                                 const st_value *value)
{
    struct draft *draft = sending->draft;
    const struct model *model = draft->model;
    const struct variable *variable = slot->variable;
    const char *expression = draft_use(draft, variable);
    const char *awaited = arena_printf(arena_of(draft), "known(\"%s\")", variable->name);
    if (variable->is_list && sending->is_action)
        expression = parameter(
            sending, slot, arena_printf(arena_of(draft), "function() return %s end", expression));
    else if (variable->is_list)
        expression = variable == model->entry_code
                         ? "room"
                         : arena_printf(arena_of(draft), "chosen_by_group(%s)", awaited);
    else if (!sending->is_action && variable->source <= SOURCE_HOST)
        expression = variable == model->room && model->entry_code && !model->entry_code->is_list
                         ? draft_use(draft, model->entry_code)
                     : variable == model->room && model->entry_code ? "room"
                                                                    : awaited;
    else if (variable->source != SOURCE_AGENT && variable->source != SOURCE_GROUP &&
             variable != model->player_id && variable != model->room &&
             !strstr(or_empty(sending->needs), expression))
        sending->needs = arena_printf(arena_of(draft), "%s%s%s ~= nil", or_empty(sending->needs),
                                      sending->needs ? " and " : "", expression);
    return converted(sending, expression,
                     variable == model->room && model->entry_code ? model->entry_code->example
                                                                  : variable->example,
                     value);
}

static const char *generated_value(struct sending *sending, const struct slot *slot,
                                   const st_value *value)
{
    struct draft *draft = sending->draft;
    struct arena *arena = arena_of(draft);
    if (slot->origin == ORIGIN_SECRET) {
        list_add_once(&draft->secrets, slot->form);
        return arena_printf(arena, value->type == ST_NUMBER ? "tonumber(secrets.%s)" : "secrets.%s",
                            slot->form);
    }
    if (slot->origin == ORIGIN_RANDOM)
        return arena_printf(arena, "random_id(%s)", lua_quoted(arena, slot->form));
    const char *number =
        slot->origin == ORIGIN_COUNTER
            ? arena_printf(arena, "message_number(%.0f)", slot->first)
            : arena_printf(arena, "%.0f + math.floor(%.0f * now())", slot->first, slot->per_second);
    return value->type == ST_NUMBER ? number
           : slot->form && *slot->form
               ? arena_printf(arena, "%s .. %s", lua_quoted(arena, slot->form), number)
               : arena_printf(arena, "tostring(%s)", number);
}

static const char *from_parts(struct sending *sending, const struct slot *slot,
                              const st_value *value)
{
    struct arena *arena = arena_of(sending->draft);
    struct buffer items = {0};
    EACH (child, slot->children, slot->child_count) {
        const st_value *part = slot_value_at(child, sending->example);
        if (!part || (value->type == ST_OBJECT && text_may_hold_secret(child->key)))
            continue;
        lua_list_add(&items, "%s",
                     value->type == ST_OBJECT ? lua_key(arena, value_of_string(arena, child->key))
                                              : "");
        buffer_add_text(&items, draft_value(sending, child, part));
    }
    const char *inside = arena_take(arena, &items);
    return slot->opening == '{'   ? arena_printf(arena, "json.encode(%s)", inside)
           : slot->opening == 'b' ? arena_printf(arena, "base64.encode(%s)", inside)
           : slot->opening ? arena_printf(arena, "join_parts(\"%c\", %s)", slot->opening, inside)
                           : arena_printf(arena, "{ %s }", inside);
}

const char *draft_value(struct sending *sending, const struct slot *slot, const st_value *value)
{
    const char *expression = NULL;
    if (slot->origin == ORIGIN_VARIABLE)
        expression = from_variable(sending, slot, value);
    else if (slot->origin == ORIGIN_PEER)
        expression = converted(sending,
                               sending->is_action ? parameter(sending, slot, "other_players")
                                                  : "other_players()[1]",
                               sending->draft->model->roster.players->example, value);
    else if (slot->origin != ORIGIN_RECORDED)
        expression = generated_value(sending, slot, value);
    else
        expression = is_taken_whole(slot) ? as_recorded(sending, slot, value)
                                          : from_parts(sending, slot, value);
    return slot->kept_in ? arena_printf(arena_of(sending->draft), "keep_as(\"%s\", %s)",
                                        slot->kept_in->name, expression)
                         : expression;
}
