/* Finds what names a room, each player's visits to rooms, and what begins and ends a visit. */
#include "model/evidence.h"

#define LEAVE_WORDS                                                                                \
    "leave\0quit\0exit\0part\0bye\0goodbye\0logout\0disconnect\0resign\0forfeit\0depart\0withdraw" \
    "\0abandon\0"
#define END_WORDS "over\0end\0ended\0finished\0closed\0result\0results\0kicked\0"

static const double LINGER_SECONDS = 0.5;

/* A player's id is in the lists of the very message that might name the room. */
static bool is_listed_beside(const struct model *model, const struct slot *slot)
{
    return value_is_distinctive(slot->example) &&
           SIGHTINGS(seen, model, slot->all[0].hash,
                     seen->slot->is_listed && seen->slot->kind == slot->kind);
}

/* Whether some message gives every player a value of its own, and gave this one to somebody. */
static bool is_a_players_id(const struct model *model, uint64_t hash)
{
    EACH_SIGHTING (seen, model, hash)
        if (slot_is_single(seen->slot) && model->recording->player_count > 1 &&
            slot_player_count(seen->slot) == model->recording->player_count &&
            !ANY(one, seen->slot->all, seen->slot->count,
                 SIGHTINGS(other, model, one->hash, other->slot == seen->slot) > 1))
            return true;
    return false;
}

static bool is_named_like_a_room(const struct slot *slot)
{
    bool is_id = name_has_word(slot->key, ID_WORDS "name\0") || st_list_has(ROOM_WORDS, slot->key);
    bool is_bare = st_list_has("id\0code\0name\0", slot->key) && slot->parent;
    return slot->has_own_key && is_id &&
           name_has_word(is_bare ? slot->parent->key : slot->key, ROOM_WORDS);
}

/* How much a received slot looks like the id of a room that the server chose. */
static double room_score(const struct model *model, const struct slot *slot)
{
    uint32_t players = model->recording->player_count, shared = 0, changes = 0, distinct = 0;
    bool is_named_so = is_named_like_a_room(slot);
    if (!slot_is_single(slot) || slot->example->type < ST_NUMBER ||
        slot_player_count(slot) * 10 < players * 7 || !(is_named_so || slot_is_distinctive(slot)) ||
        is_listed_beside(model, slot) ||
        (!is_named_so &&
         (is_a_players_id(model, slot->all[0].hash) ||
          SIGHTINGS(seen, model, slot->all[0].hash,
                    seen->slot->variable && seen->slot->variable->source == SOURCE_AGENT))))
        return 0;
    EACH (one, slot->all, slot->count) {
        if (one > slot->all && one->hash == one[-1].hash && one->at->player == one[-1].at->player)
            continue;
        uint32_t holders = SIGHTINGS(seen, model, one->hash, seen->slot == slot);
        const struct sighting *earliest = sighting_earliest(model, one->hash, one->at->player);
        changes++;
        shared += holders > 1 && earliest && (is_named_so || earliest->first == one->at);
        distinct += holders < players;
    }
    const struct exchange *cause = slot->all[0].at->cause;
    if ((players > 1 && shared * 10 < changes * 7) || changes > players * 10 || !cause ||
        !(is_named_so || (distinct && value_text(slot->example))))
        return 0;
    return 1 + 2 * is_named_so + slot_is_distinctive(slot) + 1.0 / (2 + slot->all[0].at->index) -
           0.01 * changes / players;
}

static void find_room_from_server(struct model *model)
{
    const struct slot *best = NULL;
    double most = 0;
    EACH (slot, model->slots, model->slot_count) {
        double score = room_score(model, slot);
        best = score > most ? slot : best;
        most = MAX(score, most);
    }
    if (!best)
        return;
    model->room = arena_zalloc(&model->arena, sizeof *model->room);
    /* The rules are the slots in which each player first heard of each room. */
    EACH (one, best->all, best->count) {
        const struct sighting *earliest = sighting_earliest(model, one->hash, one->at->player);
        bool is_usable =
            earliest && slot_is_single(earliest->slot) && value_is_distinctive(one->value);
        variable_add_rule(model, model->room, VERB_SET, is_usable ? earliest->slot : best);
    }
}

static bool has_several_values(const struct variable *variable)
{
    return variable && ANY(rule, variable->rules, variable->rule_count,
                           ANY(one, rule->slot->all, rule->slot->count,
                               one->hash != variable->rules[0].slot->all[0].hash));
}

static bool is_same_for_all(const struct variable *variable)
{
    return variable && variable->source == SOURCE_GROUP && !has_several_values(variable);
}

/* The code that players give to enter: their host's, their own, or one from the server's list. */
static void find_entry_code(struct model *model)
{
    int best = 0;
    EACH (slot, model->slots, model->slot_count) {
        struct variable *variable = slot->kind->is_early ? slot->variable : NULL;
        if (!variable)
            continue;
        bool is_picked = variable->is_list && slot->count <= slot_player_count(slot) * 2 &&
                         (name_has_word(slot->key, ROOM_WORDS) ||
                          name_has_word(variable->rules[0].slot->path,
                                        "rooms\0lobbies\0tables\0games\0matches\0channels\0") ||
                          name_has_word(slot->kind->name, "join\0enter\0sit\0"));
        int score = variable->source == SOURCE_HOST    ? 6
                    : variable->source == SOURCE_GROUP ? is_same_for_all(variable) ? 1 : 4
                    : is_picked                        ? 2
                                                       : 0;
        score += score && name_has_word(slot->key, ROOM_WORDS "code\0");
        model->entry_code = score > best ? variable : model->entry_code;
        best = MAX(score, best);
    }
}

/* With no other sign of rooms, a word that some players share at the start is a room's name. */
static void take_shared_word_for_room(struct model *model)
{
    EACH (slot, model->slots, model->readings & READ_ROOMS_AS_FIXED ? 0 : model->slot_count) {
        if (!slot->is_shared || slot->origin || !value_text(slot->example) || model->entry_code ||
            slot_player_count(slot) < model->recording->player_count ||
            name_has_word(slot->key,
                          "mode\0type\0team\0class\0color\0colour\0role\0lang\0language\0"))
            continue;
        slot->origin = ORIGIN_VARIABLE;
        model->entry_code = slot->variable = variable_new(model, "room_name", SOURCE_GROUP);
        variable_add_rule(model, slot->variable, VERB_SENT, slot);
    }
}

/* Whether a slot's value is the room that its player is in. */
static bool tells_room(const struct model *model, const struct slot *slot)
{
    const struct variable *code = model->entry_code;
    if (model->room)
        return variable_has_slot(model->room, slot);
    return (code->source == SOURCE_HOST && variable_has_slot(code, slot)) ||
           (slot->variable == code && slot->kind->is_early);
}

/* The room that this exchange shows its player to be in, or 0. */
static uint64_t room_in(const struct model *model, const struct exchange *at)
{
    EACH (slot, at->kind->slots, at->kind->slot_count) {
        const st_value *value = tells_room(model, slot) ? slot_value_at(slot, at) : NULL;
        if (value_type(value) > ST_BOOL)
            return value_hash(value);
    }
    return 0;
}

/* `last` is the player's visit before this one, or NULL. */
static struct visit *start_visit(struct model *model, struct visit *last, struct exchange *at,
                                 uint64_t room)
{
    struct exchange *cause = at->sent ? at : at->cause, *entry = cause ? cause : at->player->all;
    if (last) {
        last->last = (entry > last->first ? entry : at) - 1;
        last->has_next = true;
    }
    if (cause && model->has_rooms && (!last || entry > last->first))
        cause->kind->is_entry = true;
    ADD(model, model->visits, model->visit_count) =
        (struct visit){at->player, entry, at, at->player->end - 1, room, entry, .is_first = !last};
    return &model->visits[model->visit_count - 1];
}

static bool only_logged_in_since(const struct exchange *since, const struct exchange *at)
{
    return !ANY(one, since, at - since,
                one->kind == at->kind ||
                    (one->sent && !one->kind->interval && !one->kind->is_early));
}

/* Once the kinds that lead into a room are known, a second pass finds returns to the same room. */
static void find_visits(struct model *model)
{
    model->visits = NULL;
    model->visit_count = 0;
    EACH (player, model->recording->players, model->recording->player_count) {
        struct visit *last = NULL;
        EACH (at, player->all, player->count) {
            uint64_t room = model->has_rooms ? room_in(model, at) : at->via == VIA_CONNECT;
            bool is_same = last && room == last->room;
            bool enters = is_same && at->kind->is_entry && at->via == VIA_MESSAGE &&
                          at->connection == last->first->connection;
            /* A host may have to join the room that it has just made. */
            if (enters && only_logged_in_since(last->entry, at))
                last->first = at;
            else if (room && (!is_same || enters))
                last = start_visit(model, last, at, room);
        }
    }
}

static void assign_visits(struct model *model)
{
    EACH (visit, model->visits, model->visit_count) {
        for (struct exchange *at = visit->entry; at <= visit->last; at++)
            at->visit = at >= visit->first || !at->visit ? visit : at->visit;
        visit->start = visit->first->seconds;
        visit->end = visit->last->seconds;
    }
}

static void find_last_moves(const struct model *model)
{
    EACH (kind, model->kinds, model->kind_count) {
        bool is_sent_in_lobby =
            kind->is_entry || kind->interval || ANY(at, kind->places, kind->count, !at->visit);
        EACH (at, kind->places, kind->sent && !is_sent_in_lobby ? kind->count : 0)
            at->visit->last_move = MAX(at, at->visit->last_move);
    }
}

/* A message with a text of the player's choice, such as a farewell, is chat. */
static bool has_free_text(const struct kind *kind)
{
    return kind->sent && ANY(slot, kind->slots, kind->slot_count,
                             !slot->origin && !slot->child_count && value_text(slot->example) &&
                                 !text_is_digits(slot->example->text) &&
                                 !slot_is_distinctive(slot) && !slot_is_constant(slot));
}

/* Whether a kind always ends a player's moves in a room, and is not merely the last recorded. */
static bool is_ending(const struct model *model, const struct kind *kind)
{
    bool is_named_so = name_has_word(value_text(kind->type) ? kind->type->text : "",
                                     kind->sent ? LEAVE_WORDS : END_WORDS);
    uint32_t proofs = 0;
    EACH (at, kind->places, kind->count) {
        const struct visit *visit = at->visit;
        if (!visit || at <= visit->first || at < visit->last_move)
            return false;
        bool others_stay =
            ANY(other, model->visits, model->visit_count,
                other->room == visit->room && other->end > visit->end + LINGER_SECONDS);
        bool stopped_sending = others_stay && visit->end < at->seconds + LINGER_SECONDS;
        proofs += kind->sent && stopped_sending
                      ? 2U
                      : visit->has_next && (kind->sent || !visit->left_explicitly);
    }
    proofs += proofs && kind->sent && kind->count > 1;
    return proofs + is_named_so + (is_named_so && kind->sent) >= 2 && !kind->is_entry &&
           !kind->interval && !kind->is_answer && kind->via != VIA_CONNECT &&
           (is_named_so || !has_free_text(kind));
}

static void find_endings(struct model *model)
{
    for (int sent = 1; sent >= 0; sent--) {
        EACH (kind, model->kinds, model->kind_count) {
            if (kind->sent != sent || !is_ending(model, kind) || !(sent || model->room))
                continue;
            kind->is_leave = sent;
            if (!sent)
                ADD(model, model->room->rules, model->room->rule_count) =
                    (struct rule){VERB_CLEAR, kind, NULL};
            EACH (at, kind->places, kind->count) {
                at->visit->left_explicitly = true;
                at->visit->end = MIN(at->seconds, at->visit->end);
            }
        }
    }
}

static void size_groups(struct model *model)
{
    model->group_size = 1;
    EACH (visit, model->visits, model->visit_count) {
        visit->opened_room = !ANY(other, model->visits, model->visit_count,
                                  other->room == visit->room && other->start < visit->start);
        uint32_t present = model->has_rooms ? players_in_room(model, visit->room, visit->start) : 1;
        model->group_size = MAX(present, model->group_size);
        model->can_reenter |=
            visit->has_next && visit->last->connection == visit[1].first->connection;
    }
    if (model->readings & READ_GROUPS_AS_PAIRS && model->group_size > 2)
        model->group_size = 2;
    if (model->entry_code && model->entry_code->is_list) {
        const struct slot *list = model->entry_code->rules[0].slot;
        model->most_groups = HOW_MANY(one, list->all, list->count, one->at == list->all[0].at);
    }
}

/* A fixed name, such as a channel's, is no room's if something else tells the rooms apart. */
static void restore_fixed_names(struct model *model)
{
    EACH (slot, model->slots, model->slot_count) {
        if (slot->variable != model->entry_code && is_same_for_all(slot->variable)) {
            slot->origin = ORIGIN_RECORDED;
            slot->variable = NULL;
        }
    }
}

void learn_rooms(struct model *model)
{
    find_entry_code(model);
    if (!model->entry_code || is_same_for_all(model->entry_code))
        find_room_from_server(model);
    if (model->entry_code && has_several_values(model->room))
        model->entry_code = NULL;
    else if (model->entry_code)
        model->room = NULL;
    restore_fixed_names(model);
    if (!model->entry_code && !model->room)
        take_shared_word_for_room(model);
    model->has_rooms = model->entry_code || model->room;
    find_visits(model);
    find_visits(model);
    if (model->entry_code)
        model->room = arena_zalloc(&model->arena, sizeof *model->room);
    if (model->room)
        model->room->name = "room_id";
    assign_visits(model);
    find_last_moves(model);
    find_endings(model);
    size_groups(model);
}
