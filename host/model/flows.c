/* Traces a sent value to the message in which the server gave it to the player or its host. */
#include "base/secrets.h"
#include "model/evidence.h"

#include <math.h>

enum { MOST_SAMPLES = 40, MOST_SOURCES = 24, MOST_RULES = 4, ENOUGH_BITS = 8, SHORTEST_CODE = 4 };

static const double DIRECT_REPLY_SECONDS = 0.25;

#define NUMBER_WORDS "no\0nr\0number\0"

struct search {
    struct model *model;
    const struct slot *sent;
    const struct occurrence *samples[MOST_SAMPLES];
    uint32_t sample_count;
    const struct slot *sources[MOST_SOURCES];
    uint32_t source_count;
    bool is_distinctive;
};

/* Such as "cardId" or "lotNo", but not a bare "number". */
static bool is_named_as_id(const struct slot *slot)
{
    return slot_is_named(slot, ID_WORDS) ||
           (slot_is_named(slot, NUMBER_WORDS) && !st_list_has(NUMBER_WORDS, slot->key));
}

/* A common value is in many slots by chance, so only those that hold it now are tried. */
static void find_sources(struct search *search)
{
    const struct slot *sent = search->sent;
    for (uint32_t i = 0, stride = (sent->count - 1) / MOST_SAMPLES + 1; i < sent->count;
         i += stride)
        search->samples[search->sample_count++] = &sent->all[i];
    for (int pass = 0; pass < 2; pass++) {
        EACH (sample, search->samples, search->sample_count) {
            EACH_SIGHTING (seen, search->model, sample->hash) {
                bool is_alike =
                    strcasecmp(seen->slot->key, sent->key) == 0 ||
                    (slot_is_named(sent, ID_WORDS) && slot_is_named(seen->slot, ID_WORDS));
                if (seen->player == sample->at->player && seen->first < sample->at &&
                    !seen->slot->kind->sent && (pass || is_alike) &&
                    (search->is_distinctive || is_alike ||
                     slot_holds(seen->slot, sample->at, sample->hash)) &&
                    search->source_count < MOST_SOURCES &&
                    !HAS(search->sources, search->source_count, seen->slot))
                    search->sources[search->source_count++] = seen->slot;
            }
        }
    }
}

static bool was_seen_in(const struct model *model, const struct slot *slot,
                        const struct exchange *at, uint64_t hash)
{
    return SIGHTINGS(seen, model, hash,
                     seen->slot == slot && seen->player == at->player && seen->first < at);
}

/* Whether an agent that kept `variable` would have had this value in it. */
static bool would_hold(const struct model *model, const struct variable *variable,
                       const struct exchange *at, uint64_t hash)
{
    const struct occurrence *latest = variable_before(variable, at);
    return ANY(rule, variable->rules, variable->rule_count,
               rule->verb == VERB_ADD ? was_seen_in(model, rule->slot, at, hash)
                                      : latest && slot_before(rule->slot, at) == latest &&
                                            slot_holds(rule->slot, at, hash));
}

static uint32_t hits_of(const struct search *search, const struct variable *variable)
{
    return HOW_MANY(sample, search->samples, search->sample_count,
                    would_hold(search->model, variable, sample->at, sample->hash));
}

/* Of two slots that explain as much, the one that gave the value sooner is the better. */
static double lateness_of(const struct search *search, const struct slot *slot)
{
    const struct occurrence *sample = search->samples[0];
    const struct sighting *earliest =
        sighting_earliest(search->model, sample->hash, sample->at->player);
    return (earliest && earliest->slot == slot ? 0 : 0.2) +
           (strcasecmp(slot->key, search->sent->key) ? 0.1 : 0);
}

/* Adds the rules of one verb that explain the most samples, while one explains more. */
static uint32_t add_best_rules(const struct search *search, struct variable *variable,
                               enum verb verb)
{
    uint32_t hits = hits_of(search, variable);
    while (variable->rule_count < MOST_RULES) {
        struct rule *rule = &variable->rules[variable->rule_count++], best = {0};
        double most = hits + 0.5;
        EACH (source, search->sources, search->source_count) {
            *rule = (struct rule){verb, source->kind, source};
            double score = verb == VERB_SET && source->is_listed != variable->is_list
                               ? 0
                               : hits_of(search, variable) - lateness_of(search, source);
            best = score > most ? *rule : best;
            most = fmax(score, most);
        }
        *rule = best;
        if (!best.slot) {
            variable->rule_count--;
            break;
        }
        hits = hits_of(search, variable);
    }
    return hits;
}

/* Returns the evidence in bits, which is higher the less often other samples' values also fit. */
static double bits_of(const struct search *search, const struct variable *variable)
{
    double bits = 0;
    EACH (sample, search->samples, search->sample_count) {
        double fitting = HOW_MANY(other, search->samples, search->sample_count,
                                  would_hold(search->model, variable, sample->at, other->hash));
        if (would_hold(search->model, variable, sample->at, sample->hash))
            bits -= log2(fitting / search->sample_count);
    }
    return bits;
}

/* Gives `variable` its best rules anew, and returns whether they are convincing. */
static bool finds_rules(const struct search *search, struct variable *variable, enum verb verb,
                        bool is_list)
{
    enum { SHORTEST_RARE_WORD = 3 };
    *variable = (struct variable){.is_list = is_list, .rules = variable->rules};
    uint32_t hits = add_best_rules(search, variable, verb);
    uint32_t first_seen = 0, words = 0, texts = 0;
    EACH (sample, search->samples, search->sample_count) {
        /* A value that the player itself sent first says nothing about the server. */
        const struct sighting *earliest =
            sighting_earliest(search->model, sample->hash, sample->at->player);
        first_seen += earliest && (!earliest->slot->kind->sent ||
                                   (!search->is_distinctive && is_named_as_id(search->sent) &&
                                    !is_named_as_id(earliest->slot)));
        texts += value_text(sample->value) && !text_is_digits(sample->value->text);
        words += value_text(sample->value) && sample->value->size >= SHORTEST_RARE_WORD;
    }
    if (!variable->rule_count || !variable->rules[0].slot ||
        first_seen * 10 < search->sample_count * 7)
        return false;
    bool is_named_so = is_named_as_id(search->sent) ||
                       (variable->is_list && name_has_word(search->sent->key, ROOM_WORDS));
    if (search->is_distinctive ||
        (is_named_so && (is_named_as_id(variable->rules[0].slot) || texts == search->sample_count)))
        return hits * 10 >= search->sample_count * 8;
    double bits = bits_of(search, variable);
    bool is_alike = search->sent->has_own_key &&
                    strcasecmp(variable->rules[0].slot->key, search->sent->key) == 0;
    return hits * 10 >= search->sample_count * 9 &&
           bits >=
               (is_alike || words == search->sample_count ? 2 : ENOUGH_BITS) * variable->rule_count;
}

/* Adds a removal rule for each slot in which a list's items are always seen for the last time. */
static void add_removals(struct model *model, struct variable *list)
{
    const struct slot *added = list->rules[list->rule_count - 1].slot;
    EACH (item, added->all, MIN(added->count, MOST_SAMPLES))
        EACH_SIGHTING (seen, model, item->hash)
            if (slot_is_single(seen->slot) && seen->slot->count > 1 &&
                !ANY(one, seen->slot->all, seen->slot->count,
                     SIGHTINGS(later, model, one->hash,
                               later->player == one->at->player && later->last > one->at)))
                variable_add_rule(model, list, VERB_REMOVE, seen->slot);
}

static struct variable *register_variable(struct model *model, const struct variable *found,
                                          const char *name)
{
    EACH (known, model->variables, model->variable_count)
        if (known->is_list == found->is_list && known->source <= SOURCE_HOST &&
            variable_covers(known, found))
            return known;
    struct variable *variable = variable_new(
        model, found->is_list ? arena_printf(&model->arena, "%s_list", name) : name, SOURCE_SERVER);
    variable->is_list = found->is_list;
    EACH (rule, found->rules, found->rule_count)
        variable_add_rule(model, variable, rule->verb, rule->slot);
    if (found->rules[found->rule_count - 1].verb == VERB_ADD &&
        slot_is_distinctive(found->rules[0].slot))
        add_removals(model, variable);
    /* A token may be replaced by a later message, though no recorded player used the new one. */
    EACH (slot, model->slots,
          !found->is_list && secrets_name_suggests_one(variable->name) ? model->slot_count : 0)
        if (slot_is_single(slot) && strcmp(slot->key, found->rules[0].slot->key) == 0 &&
            slot->has_own_key)
            variable_add_rule(model, variable, VERB_SET, slot);
    return variable;
}

bool learn_from_server(struct model *model, struct slot *sent)
{
    struct search search = {model, sent, .is_distinctive = slot_is_distinctive(sent)};
    struct rule rules[MOST_RULES];
    struct variable found = {.rules = rules};
    find_sources(&search);
    bool is_found = finds_rules(&search, &found, VERB_SET, false) ||
                    finds_rules(&search, &found, VERB_SET, true) ||
                    ((search.is_distinctive || is_named_as_id(sent)) &&
                     finds_rules(&search, &found, VERB_ADD, true));
    if (!is_found || !rules[0].slot)
        return false;
    sent->origin = ORIGIN_VARIABLE;
    sent->variable = register_variable(
        model, &found,
        rules[0].slot->has_own_key && (!sent->has_own_key || sent->kind->via != VIA_MESSAGE)
            ? rules[0].slot->key
            : sent->key);
    return true;
}

/* Whether a value came to a player by itself, as the direct result of something that it sent. */
static bool is_a_reply(const struct sighting *seen)
{
    const struct exchange *cause = slot_is_single(seen->slot) ? seen->first->cause : NULL;
    return cause && (seen->slot->kind->is_answer || cause->kind->reply == seen->slot->kind ||
                     (cause->kind->is_early &&
                      seen->first->seconds - cause->seconds < DIRECT_REPLY_SECONDS));
}

/* Where the server gave a player this value, before the player had sent it; or NULL. */
static const struct sighting *first_given_to(const struct model *model,
                                             const struct recorded_player *player,
                                             const struct occurrence *sample)
{
    const struct sighting *given = NULL;
    const struct exchange *first_sent = player->end;
    bool is_informative = value_is_distinctive(sample->value) ||
                          (value_text(sample->value) && sample->value->size >= SHORTEST_CODE);
    EACH_SIGHTING (seen, model, sample->hash) {
        if (seen->player != player)
            continue;
        if (seen->slot->kind->sent && seen->slot->origin != ORIGIN_COUNTER)
            first_sent = MIN(seen->first, first_sent);
        else if ((!given || seen->first < given->first) && is_a_reply(seen) &&
                 (is_informative || slot_is_named(seen->slot, ID_WORDS) ||
                  name_has_word(seen->slot->key, ROOM_WORDS)))
            given = seen;
    }
    return given && given->first < first_sent ? given : NULL;
}

/* The slot in which the server first gave this value to anyone, if that was another player. */
static const struct slot *given_to_another(const struct model *model,
                                           const struct occurrence *sample)
{
    const struct sighting *first = NULL;
    double earliest = sample->at->seconds;
    EACH (player, model->recording->players, model->recording->player_count) {
        const struct sighting *given = first_given_to(model, player, sample);
        if (given && given->first->seconds <= earliest) {
            earliest = given->first->seconds;
            first = given;
        }
    }
    /* What a player sent before anyone was given it is that player's own, such as its id. */
    EACH_SIGHTING (seen, model, sample->hash)
        if (seen->slot->kind->sent && seen->slot->origin != ORIGIN_COUNTER &&
            value_is_distinctive(sample->value) && seen->first->seconds < earliest)
            return NULL;
    return first && first->player != sample->at->player ? first->slot : NULL;
}

bool learn_from_host(struct model *model, struct slot *sent)
{
    const struct slot *given = NULL;
    uint32_t guests = 0, hosts = 0, doubtful = 0;
    bool may_be_code = slot_is_distinctive(sent) || slot_is_named(sent, ID_WORDS) ||
                       name_has_word(sent->key, ROOM_WORDS "join\0") ||
                       (!sent->has_own_key && !sent->child_count);
    EACH (sample, sent->all, may_be_code && sent->example->type < ST_ARRAY ? sent->count : 0) {
        const struct slot *slot = given_to_another(model, sample);
        /* Two players who are each given the same value, as from a queue, need not share it. */
        if (first_given_to(model, sample->at->player, sample)) {
            hosts++;
        } else if (slot && slot_before(slot, sample->at)) {
            /* Every player has its own value there, so this may be another's id, and no room's. */
            doubtful++;
        } else if (slot) {
            guests++;
            given = slot;
        }
    }
    if (guests < doubtful || !guests || (guests + hosts + doubtful) * 10 < sent->count * 7)
        return false;
    struct rule rule = {VERB_SET, given->kind, given};
    sent->origin = ORIGIN_VARIABLE;
    sent->variable = register_variable(
        model, &(struct variable){.rules = &rule, .rule_count = 1},
        given->has_own_key && strcasecmp(given->key, "id") != 0 ? given->key : "code");
    sent->variable->source = SOURCE_HOST;
    return true;
}
