/* Tells which sent values are passwords or tokens, which must stay out of a draft. */
#include "base/secrets.h"
#include "base/text.h"
#include "model/evidence.h"

#include <stdlib.h>

#define PASSWORD_WORDS                                                                             \
    "pass\0password\0passwd\0passcode\0pwd\0pw\0pin\0otp\0secret\0sig\0signature\0"

bool slot_follows_bearer(const struct slot *slot)
{
    return slot->parent && strcmp(slot->parent->step, "( )") == 0 && strcmp(slot->step, "1") != 0;
}

/* With no keys, a login's second argument is taken for the password. */
bool slot_is_password(const struct slot *slot)
{
    if (name_has_word(slot->key, PASSWORD_WORDS))
        return true;
    for (const struct slot *outer = slot->parent; outer; outer = outer->parent)
        if (slot_is_named(outer, PASSWORD_WORDS))
            return true;
    const char *verb = slot->parent ? value_text(value_at(slot->parent->example, 0)) : NULL;
    bool has_verb = verb && name_has_word(verb, LOGIN_WORDS);
    /* In a line of text, a value may follow its label. */
    const st_value *before =
        slot->parent && text_is_digits(slot->step)
            ? value_at(slot->parent->example, strtoull(slot->step, NULL, 10) - 2)
            : NULL;
    if (name_has_word(or_empty(value_text(before)), "password\0passcode\0passwd\0pwd\0"))
        return true;
    const char *number = slot->parent ? slot->step : slot->path;
    long position = strtol(number + strspn(number, "#"), NULL, 10) - has_verb;
    return !slot->has_own_key && position >= 2 && value_text(slot->example) &&
           (has_verb || name_has_word(slot->key, LOGIN_WORDS));
}

bool kind_has_password(const struct kind *kind)
{
    return ANY(slot, kind->slots, kind->slot_count,
               slot->count && !slot->child_count && slot_is_password(slot));
}

bool slot_looks_random(const struct slot *slot)
{
    return ANY(one, slot->all, slot->count,
               value_text(one->value) && text_may_hold_secret(one->value->text));
}

bool slot_may_be_secret(const struct slot *slot)
{
    bool is_filled =
        ANY(one, slot->all, slot->count,
            one->value->type == ST_NUMBER || (value_text(one->value) && one->value->size));
    return is_filled && ((slot->has_own_key && secrets_name_suggests_one(slot->key) &&
                          (strcasecmp(slot->key, "key") != 0 || slot_is_distinctive(slot))) ||
                         slot_follows_bearer(slot) || name_has_word(slot->key, TOKEN_WORDS) ||
                         (slot_looks_random(slot) &&
                          !(name_has_word(slot->key, PUBLIC_WORDS) && slot_is_constant(slot))));
}

void slot_make_secret(struct model *model, struct slot *slot, bool password)
{
    slot->origin = ORIGIN_SECRET;
    slot->form = slot_follows_bearer(slot) ? "token"
                 : slot->has_own_key       ? identifier_from(&model->arena, slot->key)
                 : password                ? "password"
                                           : "token";
    /* Two fixed values under one name are two secrets. */
    uint32_t others = 0;
    EACH (other, model->slots, slot_is_constant(slot) && !password ? model->slot_count : 0) {
        if (other == slot || other->origin != ORIGIN_SECRET ||
            !text_starts_with(other->form, slot->form) || !slot_is_constant(other))
            continue;
        if (other->all[0].hash == slot->all[0].hash) {
            slot->form = other->form;
            return;
        }
        others += slot_before(other, slot->all[0].at->player->end) != NULL;
    }
    if (others)
        slot->form = arena_printf(&model->arena, "%s_%u", slot->form, others + 1);
}
