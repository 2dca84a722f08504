/* Decides where each sent value comes from. What the server did not give, the client made up. */
#include "base/secrets.h"
#include "base/text.h"
#include "model/evidence.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_GENERATED = 40, SHORTEST_RANDOM = 10, UUID_SIZE = 36 };

#define COSMETIC_WORDS                                                                             \
    "color\0colour\0avatar\0skin\0class\0team\0icon\0emoji\0version\0text\0message\0"

#define SETTING_WORDS                                                                              \
    PUBLIC_WORDS "type\0mode\0map\0level\0protocol\0proto\0client\0app\0sdk\0platform\0locale\0la" \
                 "ng\0region\0"

/* A random id's form, for random_id(): '#' for a hex digit and '%' for a decimal one. */
static const char *form_of(struct arena *arena, const char *text)
{
    char *form = arena_strdup(arena, text);
    size_t size = strlen(form),
           letters = strspn(form, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    bool is_uuid = size == UUID_SIZE && form[8] == '-';
    bool has_prefix =
        !is_uuid && form[letters] &&
        (strchr("-_", form[letters]) || (letters < 3 && text_is_digits(form + letters)));
    size_t kept = has_prefix && letters < size / 2 ? letters : 0;
    char sign = text_is_digits(form + kept) ? '%' : '#';
    for (size_t i = kept; i < size; i++)
        form[i] = (char)(is_uuid && i == 14                ? '4'
                         : is_uuid && i == 19              ? '8'
                         : isalnum((unsigned char)form[i]) ? sign
                                                           : form[i]);
    return form;
}

static bool is_short_enough_to_generate(const struct slot *slot)
{
    return !ANY(one, slot->all, slot->count,
                value_text(one->value) && (one->value->size > LONGEST_GENERATED ||
                                           text_starts_with(one->value->text, "eyJ"))) &&
           !slot_follows_bearer(slot);
}

/* Whether the slot repeats values that the player generated or counted in another slot. */
static bool learn_from_own(struct model *model, struct slot *slot)
{
    const struct occurrence *sample = &slot->all[0];
    EACH_SIGHTING (seen, model, sample->hash) {
        struct slot *earlier = (struct slot *)seen->slot;
        bool is_generated = earlier->variable && earlier->variable->source >= SOURCE_AGENT;
        bool is_numbered = earlier->kind != slot->kind && strcmp(earlier->path, slot->path) == 0 &&
                           (earlier->origin == ORIGIN_COUNTER || earlier->origin == ORIGIN_RANDOM);
        if (seen->player != sample->at->player || seen->first > sample->at ||
            !(is_generated || is_numbered))
            continue;
        uint32_t hits = 0;
        EACH (one, slot->all, slot->count) {
            const struct occurrence *held = is_generated
                                                ? variable_before(earlier->variable, one->at + 1)
                                                : slot_before(earlier, one->at + 1);
            hits += held && held->hash == one->hash;
        }
        if (hits * 10 < slot->count * 8 || (!is_generated && earlier->count > slot->count * 4))
            continue;
        if (!is_generated && !earlier->kept_in) {
            earlier->kept_in = variable_new(
                model, arena_printf(&model->arena, "%s_id", earlier->kind->name), SOURCE_SENT);
            variable_add_rule(model, earlier->kept_in, VERB_SENT, earlier);
        }
        slot->origin = ORIGIN_VARIABLE;
        slot->variable = is_generated ? earlier->variable : earlier->kept_in;
        return true;
    }
    return false;
}

/* How far the values sent in a slot spread to other players. */
struct spread {
    uint32_t shared;  /* samples that another player sent too */
    uint32_t heard;   /* samples that another player received */
    uint32_t repeats; /* samples that the same player had sent here before */
    bool echoed_as_room;
    const struct slot *echo; /* where the sender first got one back */
};

static struct spread spread_of(const struct model *model, const struct slot *slot)
{
    struct spread spread = {0};
    EACH (one, slot->all, slot->count) {
        bool shared = false, heard = false;
        EACH_SIGHTING (seen, model, one->hash) {
            bool own = seen->player == one->at->player, sent = seen->slot->kind->sent;
            bool is_alike =
                sent && ((seen->slot->has_own_key ? strcmp(seen->slot->key, slot->key) == 0
                                                  : seen->slot == slot) ||
                         (value_is_distinctive(one->value) &&
                          sighting_earliest(model, one->hash, seen->player) == seen));
            shared |= !own && sent && seen->slot->kind->is_early && is_alike;
            heard |= !own && !sent;
            spread.repeats += own && seen->slot == slot && seen->first < one->at;
            spread.echoed_as_room |= own && !sent && slot_is_named(seen->slot, ROOM_WORDS);
            if (!sent && one == slot->all &&
                (!spread.echo || seen->slot->count > spread.echo->count))
                spread.echo = seen->slot;
        }
        spread.shared += shared;
        spread.heard += heard;
    }
    return spread;
}

/* Marks a slot as client-generated. A host's and a guest's name share one variable. */
static void mark_generated(struct model *model, struct slot *slot, enum source source,
                           const struct slot *echo)
{
    struct variable *variable = NULL;
    EACH (known, model->variables, model->variable_count) {
        EACH (rule, known->rules, known->source == source ? known->rule_count : 0) {
            const struct occurrence *had = slot_before(rule->slot, slot->all[0].at->player->end);
            bool is_alike = slot->has_own_key ? strcmp(rule->slot->key, slot->key) == 0
                                              : echo && echo == spread_of(model, rule->slot).echo;
            if ((is_alike || source == SOURCE_GROUP) &&
                (had ? had->hash == slot->all[0].hash : rule->slot->kind != slot->kind))
                variable = known;
        }
    }
    const char *text = value_text(slot->example);
    if (!variable) {
        variable = variable_new(model,
                                slot->has_own_key        ? slot->key
                                : source == SOURCE_GROUP ? "room_name"
                                                         : "name",
                                source);
        if (text && source == SOURCE_AGENT &&
            (slot_may_be_secret(slot) ||
             (strlen(text) >= SHORTEST_RANDOM && !text_is_word(text) &&
              name_has_word(slot->key, ID_WORDS) && !spread_of(model, slot).heard)))
            variable->form = form_of(&model->arena, text);
        if (source == SOURCE_AGENT && kind_has_password(slot->kind))
            variable->account = variable->name;
    }
    variable_add_rule(model, variable, VERB_SENT, slot);
    slot->origin = ORIGIN_VARIABLE;
    slot->variable = variable;
}

static bool is_first_generated(const struct slot *slot)
{
    return !ANY(sibling, slot->parent ? slot->parent->children : slot->kind->roots,
                slot->parent ? slot->parent->child_count : slot->kind->root_count,
                sibling->variable && sibling->variable->source == SOURCE_AGENT);
}

/* Where all the recorded players met in one room, only its name's form tells it from a setting. */
static bool looks_like_a_chosen_name(const struct model *model, const struct slot *slot)
{
    enum { FEWEST_DIGITS = 3 };
    const char *text = or_empty(value_text(slot->example)), *end = text;
    while (isalpha((unsigned char)*end))
        end++;
    const char *digits = end + (end > text && *end && strchr("-_ ", *end));
    bool is_numbered = end > text + 1 && text_is_digits(digits) && strlen(digits) >= FEWEST_DIGITS;
    bool is_echoed = slot->has_own_key && value_is_distinctive(slot->example) &&
                     SIGHTINGS(seen, model, slot->all[0].hash,
                               !seen->slot->kind->sent && strcmp(seen->slot->key, slot->key) == 0);
    return *text && (is_numbered || (is_echoed && slot_is_constant(slot))) && !strchr(text, '.') &&
           slot_player_count(slot) > 1 && !slot_is_named(slot, SETTING_WORDS);
}

static bool learn_from_group(struct model *model, struct slot *slot, const struct spread *spread)
{
    const st_value *value = slot->example;
    bool is_named_so =
        spread->echoed_as_room || (slot_is_named(slot, ROOM_WORDS) &&
                                   !name_has_word(slot->key, "type\0mode\0size\0version\0"));
    bool is_header = text_starts_with(slot->path, "headers.") && slot->kind->via != VIA_MESSAGE;
    slot->is_shared = spread->shared * 2 >= slot->count && !slot_is_constant(slot);
    if (spread->shared * 2 < slot->count || model->readings & READ_ROOMS_AS_FIXED || is_header ||
        (slot_may_be_secret(slot) &&
         (slot_is_constant(slot) || secrets_name_suggests_one(slot->key))) ||
        (value_text(value) && !value->size) ||
        !(is_named_so || looks_like_a_chosen_name(model, slot) ||
          (slot->is_shared && slot_is_distinctive(slot) && value_text(value))))
        return false;
    mark_generated(model, slot, SOURCE_GROUP, NULL);
    return true;
}

static bool is_prose(const struct slot *slot)
{
    enum { MOST_SPACES_IN_A_NAME = 2 };
    return ANY(one, slot->all, slot->count,
               value_text(one->value) && HOW_MANY(letter, one->value->text, one->value->size,
                                                  *letter == ' ') > MOST_SPACES_IN_A_NAME);
}

/* Under any key, a capitalized text is a name if nothing else can be one. */
static bool is_the_only_name(const struct model *model, const struct slot *slot)
{
    return !ANY(one, slot->all, slot->count,
                !isupper((unsigned char)*or_empty(value_text(one->value)))) &&
           !ANY(known, model->variables, model->variable_count, known->source == SOURCE_AGENT) &&
           !ANY(other, slot->kind->slots, slot->kind->slot_count, slot_is_named(other, NAME_WORDS));
}

static bool learn_from_agent(struct model *model, struct slot *slot, const struct spread *spread)
{
    const char *text = value_text(slot->example);
    bool is_one_of_several = slot_player_count(slot) > 1;
    bool is_name = name_has_word(slot->key, NAME_WORDS) && !name_has_word(slot->key, ROOM_WORDS) &&
                   (slot->has_own_key || is_first_generated(slot));
    bool is_id =
        slot_is_distinctive(slot) &&
        (is_one_of_several || spread->heard ? text || name_has_word(slot->key, ID_WORDS)
                                            : name_has_word(slot->key, "id\0uid\0uuid\0guid\0") &&
                                                  !secrets_name_suggests_one(slot->key));
    const struct exchange *earlier = slot->all[0].at->cause;
    bool is_first_message = earlier && earlier->via == VIA_CONNECT;
    bool is_shown = !slot->has_own_key && text && strlen(text) > 1 && !text_is_digits(text) &&
                    (spread->heard * 2 >= slot->count ||
                     (is_first_message && (slot_player_count(slot) > 2 ||
                                           name_has_word(slot->key, LOGIN_WORDS "hello\0")))) &&
                    is_first_generated(slot);
    is_shown |= is_one_of_several && spread->heard == slot->count && is_the_only_name(model, slot);
    bool is_account = kind_has_password(slot->kind) && model->recording->player_count == 1;
    if (spread->shared || (text && (!*text || strstr(text, "://"))) ||
        !is_short_enough_to_generate(slot) || slot_is_named(slot, COSMETIC_WORDS) ||
        !((is_name && text) || is_id || is_shown) || (!is_name && is_prose(slot)) ||
        (slot->count - spread->repeats) * 2 > slot_player_count(slot) * 3 + 1)
        return false;
    bool is_fixed = is_account || model->readings & READ_NAMES_AS_ACCOUNTS;
    if (is_fixed && slot_may_be_secret(slot))
        return false;
    mark_generated(model, slot, SOURCE_AGENT, spread->echo);
    if (is_fixed) {
        slot->variable->account = slot->variable->name;
        slot->variable->is_fixed = true;
    }
    return true;
}

/* A request's or a subscription's id, which the client never uses twice. */
static bool learn_as_request_id(struct model *model, struct slot *slot, const struct spread *spread)
{
    const st_value *value = slot->example;
    bool is_envelope = (model->request_id && strcmp(slot->path, model->request_id) == 0) ||
                       (strcmp(slot->path, "id") == 0 && model->sent_type.count &&
                        slot->kind->via == VIA_MESSAGE && slot->parent &&
                        value_get(slot->parent->example, "payload"));
    bool is_new_each_time =
        slot->count > slot_player_count(slot) && !spread->repeats && !spread->shared &&
        is_short_enough_to_generate(slot) && value_is_distinctive(value) && value_text(value) &&
        !secrets_name_suggests_one(slot->key) &&
        (slot_looks_random(slot) ||
         (slot_is_distinctive(slot) && name_has_word(slot->key, ID_WORDS "nonce\0")));
    if (!is_envelope && !is_new_each_time)
        return false;
    bool is_random = value_text(value) && value_is_distinctive(value);
    slot->origin = is_random ? ORIGIN_RANDOM : ORIGIN_COUNTER;
    slot->first = 1;
    slot->form = is_random ? form_of(&model->arena, value->text) : "";
    return true;
}

static bool is_fixed_part(const struct slot *slot)
{
    if (slot->kind->via == VIA_MESSAGE && slot->is_at_type)
        return true;
    if (slot->parent && strcmp(slot->parent->step, "(=)") == 0 && strcmp(slot->step, "1") == 0)
        return slot_is_constant(slot);
    if (slot->parent && strcmp(slot->parent->step, "( )") == 0)
        return !slot_follows_bearer(slot);
    return slot->kind->via != VIA_MESSAGE &&
           (st_list_has("method\0origin\0namespace\0room\0", slot->path) ||
            (slot->parent && strcmp(slot->parent->path, "path") == 0 && slot_is_constant(slot) &&
             strstr(value_text(slot->kind->type), value_text(slot->example))));
}

static void learn_leaf(struct model *model, struct slot *slot)
{
    struct spread spread = spread_of(model, slot);
    bool is_early = slot->kind->is_early;
    /* A part of a text, as of a URL, is at most a room's name. */
    int opening = slot->parent && slot->parent->parent ? slot->parent->parent->opening : 0;
    if ((opening == ':' || opening == '/') && !slot_looks_random(slot)) {
        if (is_early)
            learn_from_group(model, slot, &spread);
    } else if (slot_is_password(slot))
        slot_make_secret(model, slot, true);
    else if (!learn_as_request_id(model, slot, &spread) &&
             !(is_early && (learn_from_group(model, slot, &spread) ||
                            learn_from_agent(model, slot, &spread))) &&
             slot_may_be_secret(slot))
        slot_make_secret(model, slot, false);
}

static void learn_slot(struct model *model, struct slot *slot)
{
    enum { MOST_FOLLOWED = 300 };
    if (slot->origin || !slot->count || is_fixed_part(slot))
        return;
    uint32_t type = slot->example->type, count = slot->count;
    bool is_whole = type < ST_ARRAY ||
                    (slot->parent ? slot->kind->via == VIA_MESSAGE || slot->parent->parent
                                  : !model->sent_type.count && slot->kind->via == VIA_MESSAGE);
    slot->count = MIN(count, MOST_FOLLOWED);
    bool is_found =
        type > ST_BOOL && is_whole &&
        (learn_from_own(model, slot) || (slot->kind->is_early && learn_from_host(model, slot)) ||
         learn_from_server(model, slot));
    if (!is_found && (type == ST_TEXT || type == ST_NUMBER) &&
        (!slot->opening || slot_is_password(slot) ||
         (strchr(":/", slot->opening) && name_has_word(slot->key, TOKEN_WORDS))))
        learn_leaf(model, slot);
    slot->count = count;
    for (uint32_t i = 0; !slot->origin && i < slot->child_count; i++)
        learn_slot(model, slot->children[i]);
}

static void mark_needed_calls(struct model *model)
{
    EACH (kind, model->kinds, model->kind_count) {
        kind->is_needed |= kind->sent && kind->places[0]->sets_cookie;
        EACH (variable, model->variables, model->variable_count)
            EACH (rule, variable->rules, variable->rule_count)
                kind->is_needed |= rule->kind == kind->reply;
    }
}

static int by_first_use(const void *a, const void *b)
{
    const struct kind *first = *(struct kind *const *)a, *second = *(struct kind *const *)b;
    int order = second->is_early - first->is_early;
    return order ? order : ORDER(first->places[0]->index, second->places[0]->index);
}

/* A call to another host, such as analytics, is looked at only once its reply proves needed. */
void learn_origins(struct model *model)
{
    struct kind **kinds = (struct kind **)arena_copy(&model->arena, (void *)model->kinds,
                                                     model->kind_count * sizeof(struct kind *));
    qsort((void *)kinds, model->kind_count, sizeof(struct kind *), by_first_use);
    for (int pass = 0; pass < 3; pass++) {
        EACH (kind, kinds, model->kind_count)
            if (kind->sent && (kind_calls_other_host(kind) ? kind->is_needed : !pass))
                EACH (root, kind->roots, kind->root_count)
                    learn_slot(model, root);
        mark_needed_calls(model);
    }
}
