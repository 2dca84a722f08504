#include "model/evidence.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

uint32_t players_in_room(const struct model *model, uint64_t room, double seconds)
{
    return HOW_MANY(visit, model->visits, model->visit_count,
                    visit->room == room && visit->start <= seconds && visit->end >= seconds);
}

bool on_same_connection(const struct exchange *a, const struct exchange *b)
{
    return a->player == b->player && a->connection == b->connection;
}

bool kind_calls_other_host(const struct kind *kind)
{
    return kind->via == VIA_HTTP && value_at_path(kind->places[0]->args, "0.origin");
}

uint64_t value_hash(const st_value *value)
{
    char digits[24];
    int64_t whole = 0;
    uint32_t type = value_type(value);
    if (type == ST_TEXT)
        return hash_bytes(ST_TEXT, value->text, value->size);
    if (type == ST_NUMBER && value->form == NUMBER_DIGITS)
        return hash_bytes(ST_TEXT, value->text, strlen(value->text));
    if (value_int(value, &whole))
        return hash_bytes(ST_TEXT, digits,
                          (size_t)snprintf(digits, sizeof digits, "%" PRId64, whole));
    if (type == ST_NUMBER)
        return hash_bytes(ST_NUMBER, &value->number, sizeof value->number);
    uint64_t hash = hash_bytes(type, &(bool){value_truth(value)}, sizeof(bool));
    for (uint64_t i = 0; i < value_size(value); i++) {
        uint64_t item = value_hash(value_at(value, i));
        const char *key = value_key_at(value, i);
        hash = key ? hash + hash_text(item, key) : hash_bytes(hash, &item, sizeof item);
    }
    return hash;
}

const char *path_step(struct arena *arena, const char *key)
{
    char *step = arena_alloc(arena, 2 * strlen(key) + 1), *end = step;
    for (; *key; *end++ = *key++)
        if (*key == '.')
            *end++ = '\\';
    *end = '\0';
    return step;
}

const char *path_below(struct arena *arena, const char *path, const char *step)
{
    return *path ? arena_printf(arena, "%s.%s", path, step) : step;
}

struct sighting *sighting_first(const struct model *model, uint64_t hash)
{
    return (void *)map_get(&model->sightings, hash); /* NOLINT(performance-no-int-to-ptr) */
}

const struct sighting *sighting_earliest(const struct model *model, uint64_t hash,
                                         const struct recorded_player *player)
{
    const struct sighting *earliest = NULL;
    EACH_SIGHTING (seen, model, hash)
        if (seen->player == player && (!earliest || seen->first < earliest->first ||
                                       (seen->first == earliest->first && !seen->slot->is_listed)))
            earliest = seen;
    return earliest;
}

const struct occurrence *slot_before(const struct slot *slot, const struct exchange *at)
{
    uint32_t low = 0;
    for (uint32_t high = slot->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const struct exchange *there = slot->all[middle].at;
        if (there->player == at->player ? there < at : there->player < at->player)
            low = middle + 1;
        else
            high = middle;
    }
    return low && slot->all[low - 1].at->player == at->player ? &slot->all[low - 1] : NULL;
}

const st_value *slot_value_at(const struct slot *slot, const struct exchange *at)
{
    const struct occurrence *found = slot_before(slot, at + 1);
    return found && found->at == at ? found->value : NULL;
}

bool slot_holds(const struct slot *slot, const struct exchange *at, uint64_t hash)
{
    const struct occurrence *last = slot_before(slot, at);
    for (uint32_t i = last ? (uint32_t)(last - slot->all) + 1 : 0;
         i && slot->all[i - 1].at == last->at; i--)
        if (slot->all[i - 1].hash == hash)
            return true;
    return false;
}

bool slot_is_single(const struct slot *slot)
{
    return !slot->kind->sent && !slot->is_listed && slot->count &&
           value_type(slot->example) < ST_ARRAY;
}

bool slot_is_learned(const struct slot *slot)
{
    return slot->origin != ORIGIN_RECORDED ||
           ANY(child, slot->children, slot->child_count, slot_is_learned(child));
}

bool slot_is_named(const struct slot *slot, const char *words)
{
    return slot->has_own_key && name_has_word(slot->key, words);
}

bool slot_is_constant(const struct slot *slot)
{
    return !ANY(one, slot->all, slot->count, one->hash != slot->all[0].hash);
}

uint32_t slot_player_count(const struct slot *slot)
{
    return HOW_MANY(one, slot->all, slot->count,
                    one == slot->all || one->at->player != one[-1].at->player);
}

bool slot_is_distinctive(const struct slot *slot)
{
    uint32_t distinctive = HOW_MANY(one, slot->all, slot->count, value_is_distinctive(one->value));
    return distinctive &&
           distinctive * 2 >= HOW_MANY(one, slot->all, slot->count, one->value->type != ST_NULL);
}

static int by_size(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

double median(double *numbers, size_t count)
{
    if (!count)
        return 0;
    qsort(numbers, count, sizeof *numbers, by_size);
    return numbers[count / 2];
}

static bool is_taken(const struct model *model, const char *name)
{
    return ANY(other, model->variables, model->variable_count, strcmp(other->name, name) == 0) ||
           st_list_has("player_id\0room_id\0players\0room\0", name);
}

struct variable *variable_new(struct model *model, const char *name, enum source source)
{
    struct variable *variable = arena_zalloc(&model->arena, sizeof *variable);
    const char *stem = identifier_from(&model->arena, name);
    if (text_is_digits(stem + strlen("type_") * (strncmp(stem, "type_", strlen("type_")) == 0)))
        stem = "value";
    if (st_list_has("player_id\0room_id\0room\0", stem))
        stem = *stem == 'p' ? "given_player_id" : "room_code";
    variable->name = stem;
    for (int number = 2; is_taken(model, variable->name); number++)
        variable->name = arena_printf(&model->arena, "%s_%d", stem, number);
    variable->source = source;
    return ADD(model, model->variables, model->variable_count) = variable;
}

void variable_add_rule(struct model *model, struct variable *variable, enum verb verb,
                       const struct slot *slot)
{
    if (variable_has_slot(variable, slot))
        return;
    ADD(model, variable->rules, variable->rule_count) = (struct rule){verb, slot->kind, slot};
    if (!variable->example && slot->count)
        variable->example = slot->example;
}

bool variable_has_slot(const struct variable *variable, const struct slot *slot)
{
    return ANY(rule, variable->rules, variable->rule_count, rule->slot == slot);
}

bool variable_covers(const struct variable *variable, const struct variable *part)
{
    return !ANY(rule, part->rules, part->rule_count, !variable_has_slot(variable, rule->slot));
}

const struct occurrence *variable_before(const struct variable *variable, const struct exchange *at)
{
    const struct occurrence *latest = NULL;
    EACH (rule, variable->rules, variable->rule_count) {
        const struct occurrence *last =
            rule->verb == VERB_SET || rule->verb == VERB_SENT ? slot_before(rule->slot, at) : NULL;
        if (last && (!latest || last->at > latest->at))
            latest = last;
    }
    return latest;
}
