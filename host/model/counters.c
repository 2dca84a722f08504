/* Finds the sent values that count messages, or tell the time. */
#include "model/evidence.h"

#include <math.h>
#include <stdlib.h>

#define COUNTER_WORDS "id\0rid\0ref\0seq\0sequence\0req\0request\0nonce\0counter\0serial\0"

/* A number, or a text that ends in one, such as "req-7". */
static bool number_in(const st_value *value, double *number, size_t *prefix)
{
    const char *text = value_text(value);
    if (!text)
        return value_number(value, number);
    size_t size = strlen(text);
    while (size && strchr("0123456789", text[size - 1]))
        size--;
    *prefix = size;
    *number = strtod(text + size, NULL);
    return text[size];
}

static void make_counter(struct model *model, struct slot *slot, double first)
{
    size_t prefix = 0;
    number_in(slot->example, &(double){0}, &prefix);
    slot->origin = ORIGIN_COUNTER;
    slot->first = first;
    slot->form = prefix ? arena_copy(&model->arena, slot->example->text, prefix) : "";
}

static int by_place(const void *a, const void *b)
{
    const struct exchange *first = ((const struct occurrence *)a)->at,
                          *second = ((const struct occurrence *)b)->at;
    return first->player != second->player ? ORDER(first->player, second->player)
                                           : ORDER(first, second);
}

/* Bets of 10, 20 and 30 rise too, so a counter must rise by one, and from a common start. */
static bool is_counter(const struct occurrence *all, uint32_t count, bool is_named_so,
                       bool spans_kinds, double *first)
{
    enum { STEPS_WITH_NO_HINT = 6 };
    uint32_t steps = 0, by_one = 0, other_starts = 0;
    double last = 0;
    for (uint32_t i = 0; i < count; i++) {
        double number = 0;
        if (!number_in(all[i].value, &number, &(size_t){0}) || fabs(number) > 0x1p50)
            return false;
        if (!i)
            *first = number;
        if (i && on_same_connection(all[i].at, all[i - 1].at)) {
            steps++;
            by_one += number == last + 1;
        } else {
            other_starts += number != *first && !all[i].at->connection;
        }
        last = number;
    }
    return steps >= (is_named_so   ? 1
                     : spans_kinds ? 3
                                   : STEPS_WITH_NO_HINT) &&
           by_one * 10 >= steps * 9 && (is_named_so || !other_starts);
}

/* An id such as "campId" rises too, if the server numbers its things and tells the players first.
 */
static bool is_given_first(const struct model *model, const struct slot *slot)
{
    if (!slot->has_own_key || st_list_has(COUNTER_WORDS, slot->key))
        return false;
    uint32_t given = 0;
    EACH (one, slot->all, slot->count)
        given +=
            SIGHTINGS(seen, model, one->hash,
                      !seen->slot->kind->sent && seen->first->seconds < one->at->seconds &&
                          (seen->player == one->at->player || value_is_distinctive(one->value)) &&
                          strcmp(seen->slot->key, slot->key) == 0) > 0;
    return given * 10 >= slot->count * 8;
}

static bool is_alike(const struct slot *slot, const struct slot *other)
{
    return other->kind->sent && other->kind->via == slot->kind->via && other->count &&
           strcmp(other->path, slot->path) == 0 && value_type(other->example) > ST_BOOL;
}

/* One counter often runs through every kind of message, at the same path. */
static void find_counter(struct model *model, struct slot *slot)
{
    struct occurrence *all = NULL;
    uint32_t count = 0, kinds = 0;
    EACH (other, model->slots, model->slot_count) {
        if (!is_alike(slot, other))
            continue;
        if (!kinds++ && other != slot)
            break;
        EACH (one, other->all, other->count)
            APPEND(all, count) = *one;
    }
    double first = 0;
    bool is_named_so = slot_is_named(slot, COUNTER_WORDS);
    if (count)
        qsort(all, count, sizeof *all, by_place);
    if (count && is_counter(all, count, is_named_so, kinds > 1, &first)) {
        EACH (other, model->slots, model->slot_count)
            if (is_alike(slot, other))
                make_counter(model, other, first);
    } else if (is_counter(slot->all, slot->count,
                          is_named_so && name_has_word(slot->key, "seq\0sequence\0"), false,
                          &first)) {
        make_counter(model, slot, first);
    }
    free(all);
}

/* A message may give its number twice, as Phoenix's join does. */
static void find_second_counter(struct model *model, struct slot *slot)
{
    EACH (sibling, slot->parent->children, slot->parent->child_count) {
        bool is_same = sibling->origin == ORIGIN_COUNTER && sibling->count == slot->count &&
                       !slot->has_own_key && value_text(slot->example);
        for (uint32_t i = 0; is_same && i < slot->count; i++)
            is_same = slot->all[i].hash == sibling->all[i].hash;
        if (is_same)
            make_counter(model, slot, sibling->first);
    }
}

static bool is_clock(const struct slot *slot, double per_second)
{
    enum { DAY_SECONDS = 86400, FEWEST_STEPS = 2 };
    uint32_t steps = 0, in_step = 0;
    double last = 0;
    for (uint32_t i = 0; i < slot->count; i++) {
        double seconds = 0;
        const st_value *value = slot->all[i].value;
        if (value_text(value) ? !text_is_digits(value->text) : value->type != ST_NUMBER)
            return false;
        number_in(value, &seconds, &(size_t){0});
        seconds /= per_second;
        if (fabs(seconds - slot->all[i].at->seconds) < DAY_SECONDS && seconds > DAY_SECONDS)
            return true;
        if (i && on_same_connection(slot->all[i].at, slot->all[i - 1].at)) {
            double passed = slot->all[i].at->seconds - slot->all[i - 1].at->seconds;
            steps++;
            in_step += seconds > last && fabs(seconds - last - passed) <= 0.02 + passed * 0.03;
        }
        last = seconds;
    }
    return steps >= FEWEST_STEPS && in_step * 10 >= steps * 9;
}

static void find_clock(struct slot *slot)
{
    static const double units[] = {1000, 1};
    EACH (per_second, units, COUNT_OF(units)) {
        if (slot->origin || !is_clock(slot, *per_second))
            continue;
        slot->origin = ORIGIN_CLOCK;
        slot->per_second = *per_second;
        number_in(slot->example, &slot->first, &(size_t){0});
    }
}

static bool is_unexplained_leaf(const struct slot *slot)
{
    return slot->kind->sent && !slot->is_at_type && !slot->origin && slot->count &&
           (slot->example->type == ST_NUMBER || slot->example->type == ST_TEXT);
}

void learn_counters(struct model *model)
{
    EACH (slot, model->slots, model->slot_count)
        if (is_unexplained_leaf(slot) && !is_given_first(model, slot))
            find_counter(model, slot);
    EACH (slot, model->slots, model->slot_count) {
        if (is_unexplained_leaf(slot) && slot->parent)
            find_second_counter(model, slot);
        if (is_unexplained_leaf(slot))
            find_clock(slot);
    }
}
