/* Finds each player's own id, and the sent values that are that id, its room's, or a peer's. */
#include "base/secrets.h"
#include "model/evidence.h"

#include <stdlib.h>

enum { MOST_CANDIDATES = 8, MOST_IDS_EACH = 12 };

#define OWN_WORDS "you\0your\0me\0my\0self\0own\0seat\0slot\0"
#define OTHER_WORDS "opponent\0other\0enemy\0rival\0host\0peer\0from\0partner\0winner\0next\0turn\0"

/* Up to this score, a value is taken for an id only if the game lists its players by it. */
static const double WEAK_SCORE = 1;

struct candidate {
    const struct slot *slot;
    double score;
};

static const struct visit *visit_near(const struct model *model, const struct exchange *at)
{
    return FIND(visit, model->visits, model->visit_count,
                visit->player == at->player && visit->last >= at);
}

/* Players in different rooms may have the same seat, but in one room no two have the same id. */
static bool clashes(const struct model *model, const struct occurrence *a,
                    const struct occurrence *b)
{
    if (a->hash != b->hash || a->at->player == b->at->player)
        return false;
    const struct visit *first = visit_near(model, a->at), *second = visit_near(model, b->at);
    return value_is_distinctive(a->value) || !first || !second ||
           (first->room == second->room && first->start < second->end &&
            second->start < first->end);
}

/* Adds a slot's values as its receivers' own ids, unless that would give two players one. */
static bool add_ids(struct model *model, struct identity *identity, const struct slot *slot)
{
    struct identity grown = {identity->variable, NULL, 0};
    EACH (id, identity->ids, identity->count)
        ADD(model, grown.ids, grown.count) = *id;
    EACH (one, slot->all, slot->count) {
        bool is_known = one->value->type == ST_NULL;
        EACH (id, grown.ids, grown.count) {
            if (clashes(model, id, one))
                return false;
            is_known |= id->hash == one->hash && id->at->player == one->at->player;
            /* An id changes only between visits. */
            if (id->at->player == one->at->player && id->hash != one->hash && !is_known &&
                visit_near(model, id->at) == visit_near(model, one->at) &&
                id->at->connection == one->at->connection)
                return false;
        }
        if (!is_known)
            ADD(model, grown.ids, grown.count) = *one;
        if (grown.count > MOST_IDS_EACH * model->recording->player_count)
            return false;
    }
    *identity = grown;
    return true;
}

/* An id is shown to others, or with one recording is at least named like one. */
static double id_score(struct model *model, const struct slot *slot)
{
    bool is_named_so = slot_is_named(slot, ID_WORDS OWN_WORDS "player\0");
    if (!slot_is_single(slot) || slot->example->type < ST_NUMBER ||
        (model->room && variable_has_slot(model->room, slot)) ||
        (model->entry_code && variable_has_slot(model->entry_code, slot)))
        return 0;
    const struct exchange *at = slot->all[0].at;
    bool shown = SIGHTINGS(seen, model, slot->all[0].hash,
                           seen->player != at->player && !seen->slot->kind->sent);
    bool listed = SIGHTINGS(seen, model, slot->all[0].hash, seen->slot->is_listed);
    uint32_t position = HOW_MANY(one, at->player->all, at->index, !one->sent);
    if (!(model->recording->player_count > 1
              ? shown
              : is_named_so && (listed || !secrets_name_suggests_one(slot->key))) ||
        !add_ids(model, &(struct identity){0}, slot))
        return 0;
    if (slot->has_own_key && !is_named_so && !slot_is_distinctive(slot))
        return SIGHTINGS(seen, model, slot->all[0].hash,
                         seen->slot->is_listed && strcmp(seen->slot->key, slot->key) == 0)
                   ? WEAK_SCORE / (1 + position)
                   : 0;
    return 10 + 4.0 * slot_player_count(slot) / model->recording->player_count +
           3.0 / (1 + position) + is_named_so + 2 * slot_is_distinctive(slot) + listed +
           name_has_word(slot->key, OWN_WORDS) - 6 * name_has_word(slot->path, OTHER_WORDS);
}

static int by_score(const void *a, const void *b)
{
    return ORDER(((const struct candidate *)b)->score, ((const struct candidate *)a)->score);
}

static uint32_t players_in(const struct model *model, const struct identity *identity)
{
    return HOW_MANY(player, model->recording->players, model->recording->player_count,
                    ANY(id, identity->ids, identity->count, id->at->player == player));
}

static bool tells_sooner(const struct identity *identity, const struct slot *slot)
{
    return ANY(one, slot->all, slot->count,
               ANY(id, identity->ids, identity->count,
                   id->hash == one->hash && id->at->player == one->at->player && one->at < id->at));
}

/* A host and a guest may be told their ids in different messages. */
static struct identity identity_from(struct model *model, const struct slot *seed,
                                     const struct candidate *candidates, uint32_t count)
{
    struct identity identity = {.variable = arena_zalloc(&model->arena, sizeof(struct variable))};
    add_ids(model, &identity, seed);
    variable_add_rule(model, identity.variable, VERB_SET, seed);
    for (int any_key = 0; any_key < 2; any_key++) {
        EACH (other, candidates, count) {
            struct identity grown = identity;
            if ((any_key || strcmp(other->slot->key, seed->key) == 0) &&
                slot_is_distinctive(other->slot) == slot_is_distinctive(seed) &&
                add_ids(model, &grown, other->slot) &&
                (players_in(model, &grown) > players_in(model, &identity) ||
                 (!any_key &&
                  (grown.count > identity.count || tells_sooner(&identity, other->slot))))) {
                identity = grown;
                variable_add_rule(model, identity.variable, VERB_SET, other->slot);
            }
        }
    }
    return identity;
}

struct choice {
    struct identity identity;
    struct roster roster;
    double score;
};

/* The best id is the one by which the game lists a room's players. */
static void consider(struct model *model, struct choice *best, struct identity identity,
                     double score)
{
    if (players_in(model, &identity) * 10 < model->recording->player_count * 7)
        return;
    struct roster roster = learn_roster(model, &identity);
    bool is_weak = score > 0 && score <= WEAK_SCORE;
    if (is_weak && !roster.players)
        return;
    score -= is_weak ? 3 * WEAK_SCORE : 0;
    score += 100 * roster.is_sure + 20 * (roster.players != NULL) +
             10 * (roster.is_sure && roster.reconnect_window < UNKNOWN_RECONNECT_WINDOW);
    if (score > best->score)
        *best = (struct choice){identity, roster, score};
}

static void relate_slot(struct model *model, const struct identity *identity, struct slot *slot)
{
    uint32_t own = 0, peers = 0, room = 0, count = MIN(slot->count, 200);
    EACH (one, slot->all, count) {
        const struct visit *subject = visit_of_id(model, identity, one);
        own += ANY(id, identity->ids, identity->count,
                   id->hash == one->hash && id->at->player == one->at->player && id->at < one->at);
        peers += subject && subject->player != one->at->player;
        room +=
            one->at->visit && one->at->visit->room == one->hash && one->at > one->at->visit->first;
    }
    bool is_informative = slot_is_distinctive(slot) || value_text(slot->example) ||
                          slot->variable ||
                          slot_is_named(slot, ID_WORDS "target\0seat\0player\0to\0") || count > 8;
    const struct variable *players = model->roster.players;
    is_informative |=
        players && slot->has_own_key &&
        ANY(rule, players->rules, players->rule_count, strcmp(rule->slot->key, slot->key) == 0);
    bool is_part = slot->parent && slot->parent->parent && slot->parent->parent->opening;
    if (!is_part &&
        (!is_informative ||
         (value_text(slot->example) && !slot->variable && !slot->has_own_key &&
          text_is_digits(slot->example->text) && !slot_is_distinctive(slot) && count <= 8)))
        return;
    if (peers == count && model->roster.players && !slot->kind->is_entry)
        slot->variable = NULL;
    else if (own == count && model->player_id && model->player_id->source == SOURCE_SERVER &&
             !(slot->variable && slot->variable->source >= SOURCE_AGENT))
        slot->variable = model->player_id;
    else if (room == count && model->has_rooms && !slot->kind->is_entry &&
             !(slot->kind->is_early && slot->variable == model->entry_code))
        slot->variable = model->room;
    else
        return;
    slot->origin = slot->variable ? ORIGIN_VARIABLE : ORIGIN_PEER;
}

void learn_players(struct model *model)
{
    struct candidate *candidates = NULL;
    uint32_t count = 0;
    EACH (slot, model->slots, model->slot_count) {
        double score = id_score(model, slot);
        if (score > 0)
            ADD(model, candidates, count) = (struct candidate){slot, score};
    }
    if (count)
        qsort(candidates, count, sizeof *candidates, by_score);
    struct choice best = {0};
    for (uint32_t i = 0; i < count && i < MOST_CANDIDATES; i++)
        consider(model, &best, identity_from(model, candidates[i].slot, candidates, count),
                 candidates[i].score);
    EACH (variable, model->variables, model->variable_count) {
        struct identity identity = {.variable = variable};
        if (variable->source == SOURCE_AGENT && !variable->is_fixed)
            EACH (rule, variable->rules, variable->rule_count)
                add_ids(model, &identity, rule->slot);
        consider(model, &best, identity, -1);
    }
    model->player_id = best.identity.variable;
    model->roster = best.roster;
    if (model->player_id && model->player_id->source == SOURCE_SERVER)
        model->player_id->name = "player_id";
    EACH (id, best.identity.ids, best.identity.count)
        model->roster.ids_per_room |= !value_is_distinctive(id->value) &&
                                      model->player_id->source == SOURCE_SERVER && model->has_rooms;
    EACH (slot, model->slots, model->slot_count)
        if (slot->kind->sent && slot->count && slot->example->type > ST_BOOL &&
            slot->example->type < ST_ARRAY && slot->origin != ORIGIN_COUNTER &&
            slot->origin != ORIGIN_CLOCK && !value_equal(slot->example, slot->kind->type))
            relate_slot(model, &best.identity, slot);
}
