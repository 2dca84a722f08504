/* Finds the messages that list a room's players, and tests them against the recorded visits. */
#include "model/evidence.h"

#include <math.h>

/* Two players' recordings never agree to the millisecond. */
static const double SLACK_SECONDS = 0.3, NOTIFY_SECONDS = 1.5, MOST_MISSING_SECONDS = 0.6;
enum { MOST_SLOTS = 64, MOST_LISTED = 256 };

#define PLAYER_WORDS                                                                               \
    "seat\0seats\0slot\0index\0player\0players\0user\0users\0members\0who\0by\0from\0"

struct search {
    struct model *model;
    const struct identity *identity;
    const struct slot *slots[MOST_SLOTS]; /* those that hold the ids of a room's players */
    uint32_t slot_count;
};

struct visit *visit_of_id(const struct model *model, const struct identity *identity,
                          const struct occurrence *one)
{
    struct visit *nearest = NULL, *observer = one->at->visit;
    double least = INFINITY, seconds = one->at->seconds;
    EACH (id, identity->ids, observer ? identity->count : 0) {
        EACH (visit, model->visits, id->hash == one->hash ? model->visit_count : 0) {
            double distance = fmax(0, fmax(visit->start - seconds, seconds - visit->end));
            if (visit->player == id->at->player && visit->room == observer->room &&
                distance < least) {
                least = distance;
                nearest = visit;
            }
        }
    }
    return nearest;
}

static struct visit *subject_of(const struct search *search, const struct occurrence *one)
{
    return visit_of_id(search->model, search->identity, one);
}

/* A small number is otherwise a score, unless its list has many values and each is a player's. */
static bool may_be_an_id(const struct search *search, const struct slot *slot)
{
    enum { FEWEST_DIFFERENT = 3 };
    const struct variable *own = search->identity->variable;
    if (!slot->has_own_key || slot->example->type != ST_NUMBER || slot_is_distinctive(slot) ||
        name_has_word(slot->key, ID_WORDS PLAYER_WORDS) || strchr("#@", *slot->step) ||
        ANY(rule, own->rules, own->rule_count, strcmp(rule->slot->key, slot->key) == 0) ||
        ANY(known, search->slots, search->slot_count, strcmp(known->key, slot->key) == 0))
        return true;
    const struct identity *identity = search->identity;
    uint32_t count = MIN(slot->count, MOST_LISTED),
             own_ids = HOW_MANY(id, identity->ids, identity->count,
                                ANY(one, slot->all, count,
                                    one->hash == id->hash && one->at->player == id->at->player));
    return slot->is_listed && own_ids >= FEWEST_DIFFERENT && own_ids == identity->count;
}

/* A slot that names players of other rooms, as a lobby's does, is about no room. */
static void add_slot(struct search *search, const struct slot *slot)
{
    uint32_t named = 0, tried = 0;
    if (HAS(search->slots, search->slot_count, slot))
        return;
    if (search->model->answer_id && strcmp(slot->path, search->model->answer_id) == 0)
        return;
    if (!may_be_an_id(search, slot))
        return;
    EACH (one, slot->all, MIN(slot->count, MOST_LISTED)) {
        if (one->value->type == ST_NULL || (value_text(one->value) && !one->value->size) ||
            !one->at->visit)
            continue;
        /* A list of players has nobody twice, unlike a list of scores. */
        if (slot->is_listed && one > slot->all && one[-1].hash == one->hash &&
            one[-1].at == one->at)
            return;
        tried++;
        named += subject_of(search, one) != NULL;
    }
    if (named && named * 20 >= tried * 19 && search->slot_count < MOST_SLOTS && !slot->kind->sent)
        search->slots[search->slot_count++] = slot;
}

/* Whether the observer heard of the same player between two times, counted from this occurrence. */
static bool is_mentioned(const struct search *search, const struct occurrence *one, double from,
                         double until)
{
    EACH (slot, search->slots, search->slot_count) {
        const struct occurrence *last = slot_before(slot, one->at->visit->last + 1);
        for (uint32_t i = last ? (uint32_t)(last - slot->all) + 1 : 0; i--;) {
            const struct occurrence *other = &slot->all[i];
            double seconds = other->at->seconds - one->at->seconds;
            if (other->at->player != one->at->player || seconds < from)
                break;
            if (other->hash == one->hash && seconds < until &&
                subject_of(search, other) == subject_of(search, one))
                return true;
        }
    }
    return false;
}

/* Whether a player's move, such as a last chat line, explains a message better than its leaving. */
static bool follows_a_move(const struct visit *subject, const struct exchange *message)
{
    double from_leaving = subject->left_explicitly ? fabs(message->seconds - subject->end) : 0;
    EACH (at, subject->first, subject->last + 1 - subject->first) {
        double from_move = fabs(message->seconds - at->seconds);
        if (at->sent && !at->kind->is_leave && !at->kind->interval && from_move < SLACK_SECONDS &&
            (at->kind->reply == message->kind || from_move < from_leaving))
            return true;
    }
    return false;
}

/* An arrival is the first that is heard of a player, and a departure the last. */
static bool announces(const struct search *search, const struct slot *slot, enum verb verb)
{
    uint32_t proofs = 0;
    EACH (other, search->slots, search->slot_count)
        if (!slot->is_listed && other->is_listed && slot_value_at(other, slot->all[0].at))
            return false;
    EACH (one, slot->all, slot->count) {
        const struct exchange *message = one->at;
        const struct visit *subject = subject_of(search, one), *observer = message->visit;
        if (!subject || subject->player == one->at->player)
            continue;
        double since = message->seconds - fmax(subject->start, observer->start);
        if (verb == VERB_ADD
                ? since > NOTIFY_SECONDS ||
                      is_mentioned(search, one, -fmax(since, 0) - SLACK_SECONDS, -SLACK_SECONDS / 3)
                : message->seconds < subject->end - SLACK_SECONDS ||
                      is_mentioned(search, one, SLACK_SECONDS, INFINITY))
            return false;
        proofs += verb == VERB_ADD ? subject->start > observer->start
                                   : observer->end > message->seconds + SLACK_SECONDS / 3 &&
                                         !follows_a_move(subject, message);
    }
    return proofs;
}

static bool is_surely_there(const struct visit *observer, const struct visit *other, double seconds,
                            double slack)
{
    return other->room == observer->room && other->player != observer->player && other->is_listed &&
           seconds > other->start + slack && seconds < other->end - SLACK_SECONDS;
}

/* Whether each message with this list had everyone in it who was in the room. */
static bool lists_everyone(const struct search *search, const struct slot *slot)
{
    uint32_t messages = 0, short_ones = 0;
    for (uint32_t start = 0, end = 0; start < slot->count; start = end) {
        const struct exchange *message = slot->all[start].at;
        while (end < slot->count && slot->all[end].at == message)
            end++;
        messages++;
        if (message->visit && search->model->has_rooms)
            short_ones += ANY(
                other, search->model->visits, search->model->visit_count,
                is_surely_there(message->visit, other, message->seconds, SLACK_SECONDS * 2) &&
                    !ANY(one, slot->all + start, end - start, subject_of(search, one) == other));
    }
    return short_ones * 50 <= messages;
}

/* The result of replaying the list's rules on the recordings. */
struct trial {
    double longest_missing; /* seconds for which a player was there and not listed */
    double missing;         /* the same, summed over each pair of players */
    double longest_stay;    /* seconds for which one who dropped stayed listed, until it went */
    uint32_t pairs, drops, stale_entries;
    uint32_t never_listed; /* players who were together, and one never listed the other */
};

/* Follows one observer's list for one other visit. */
static void try_pair(const struct search *search, const struct variable *players,
                     const struct visit *observer, const struct visit *other, struct trial *trial)
{
    bool is_listed = false, was_ever_listed = false;
    double missing_since = INFINITY, longest_missing = 0;
    for (const struct exchange *message = observer->entry; message <= observer->last; message++) {
        bool was_listed = is_listed;
        EACH (rule, players->rules, players->rule_count) {
            const struct occurrence *last =
                rule->kind == message->kind ? slot_before(rule->slot, message + 1) : NULL;
            bool is_named = false, is_filled = last && last->at == message;
            for (uint32_t i = is_filled ? (uint32_t)(last - rule->slot->all) + 1 : 0;
                 i-- && rule->slot->all[i].at == message;) {
                const struct visit *subject = subject_of(search, &rule->slot->all[i]);
                is_named |= subject && subject->player == other->player;
            }
            is_listed = rule->verb == VERB_SET ? (is_filled ? is_named : is_listed)
                        : is_named             ? rule->verb == VERB_ADD
                                               : is_listed;
        }
        /* An observer who had to ask before it heard of a newcomer would not hear of the next. */
        trial->never_listed += is_listed && !was_ever_listed && message->kind->is_answer &&
                               message->cause && !message->cause->kind->is_entry &&
                               other->start > observer->start + SLACK_SECONDS;
        was_ever_listed |= is_listed;
        bool is_missing = !is_listed && is_surely_there(observer, other, message->seconds, 0) &&
                          is_surely_there(other, observer, message->seconds, 0);
        missing_since = is_missing ? fmin(missing_since, message->seconds) : INFINITY;
        longest_missing = fmax(longest_missing, message->seconds - missing_since);
        double stay = message->seconds - other->end;
        if (!was_listed || is_listed || stay < -SLACK_SECONDS)
            continue;
        /* A list that was asked for does not show when the server removed a player. */
        const struct exchange *cause = message->cause;
        if (other->left_explicitly) {
            trial->stale_entries += stay > MOST_MISSING_SECONDS;
        } else if (!message->kind->is_answer &&
                   !(cause && cause->kind->reply == message->kind &&
                     message->seconds - cause->seconds < SLACK_SECONDS / 3)) {
            trial->drops++;
            trial->longest_stay = fmax(trial->longest_stay, stay);
        }
    }
    /* Where rooms have no ids, two players who never list each other were simply not together. */
    if (was_ever_listed || search->model->has_rooms) {
        trial->longest_missing = fmax(trial->longest_missing, longest_missing);
        trial->missing += longest_missing;
    }
    trial->pairs += was_ever_listed;
    trial->never_listed +=
        !was_ever_listed && longest_missing > SLACK_SECONDS && search->model->has_rooms;
    bool came_back = other->has_next && other[1].room == other->room;
    trial->stale_entries += is_listed && other->left_explicitly && !came_back &&
                            observer->end > other->end + NOTIFY_SECONDS;
}

static struct trial try_rules(const struct search *search, const struct variable *players)
{
    struct trial trial = {0};
    EACH (observer, search->model->visits, search->model->visit_count)
        EACH (other, search->model->visits, search->model->visit_count)
            if (other->room == observer->room && other->player != observer->player &&
                other->start <= observer->end && observer->start <= other->end)
                try_pair(search, players, observer, other, &trial);
    return trial;
}

/* Whether it was the first list that some player got as it came in, or only ever came then. */
static bool comes_on_entering(const struct search *search, const struct slot *slot)
{
    bool is_always_early = true;
    EACH (one, slot->all, slot->count) {
        const struct exchange *message = one->at, *cause = one->at->cause;
        bool is_first = message->visit && message->seconds < message->visit->start + NOTIFY_SECONDS;
        is_always_early &=
            is_first && cause && cause->kind->is_early && cause->kind->reply == message->kind;
        EACH (other, search->slots, is_first ? search->slot_count : 0) {
            const struct occurrence *earlier =
                other->is_listed ? slot_before(other, one->at) : NULL;
            is_first &= !earlier || earlier->at < message->visit->first;
        }
        if (is_first)
            return true;
    }
    return is_always_early;
}

/* A list that lacks its receiver may be of what the others made, with the maker of each. */
static bool lists_receiver(const struct search *search, const struct slot *slot)
{
    return ANY(one, slot->all, slot->count,
               one->at->visit && subject_of(search, one) == one->at->visit);
}

/* A list that was complete by chance, such as a round's scores, would cause false findings. So
 * lists are added in this order, and past the first rank only if they improve the result. */
enum { LIST_WITH_RECEIVER, LIST_ON_ENTERING, LIST_AT_TIMES, LIST_EACH_TICK, LIST_RANKS };

static void add_list(const struct search *search, struct variable *players, const struct slot *list,
                     bool must_improve)
{
    EACH (rule, players->rules, players->rule_count)
        if (rule->verb == VERB_SET && slot_value_at(rule->slot, list->all[0].at))
            return;
    if (variable_has_slot(players, list) || !lists_everyone(search, list))
        return;
    struct trial before = must_improve ? try_rules(search, players) : (struct trial){0};
    variable_add_rule(search->model, players, VERB_SET, list);
    struct trial after = must_improve ? try_rules(search, players) : before;
    if (must_improve && after.missing > before.missing - SLACK_SECONDS &&
        after.stale_entries >= before.stale_entries && after.pairs <= before.pairs)
        players->rule_count--;
}

static void add_lists(const struct search *search, struct variable *players, int rank)
{
    EACH (slot, search->slots, search->slot_count) {
        if (slot->is_listed && rank == (slot->kind->interval               ? LIST_EACH_TICK
                                        : !comes_on_entering(search, slot) ? LIST_AT_TIMES
                                        : lists_receiver(search, slot)     ? LIST_WITH_RECEIVER
                                                                           : LIST_ON_ENTERING))
            add_list(search, players, slot, rank > LIST_WITH_RECEIVER);
    }
    /* The same list in another message, as after a resume, is as good. */
    for (uint32_t i = 0, count = players->rule_count; i < count; i++)
        EACH (slot, search->slots, players->rules[i].verb == VERB_SET ? search->slot_count : 0)
            if (slot->has_own_key && !slot->kind->interval &&
                strcmp(slot->path, players->rules[i].slot->path) == 0)
                add_list(search, players, slot, false);
}

/* Marks the visits that a list or an arrival mentions. Any other visit is a spectator's. */
static void find_listed_visits(struct search *search)
{
    EACH (visit, search->model->visits, search->model->visit_count)
        visit->is_listed = false;
    const struct slot *widest = NULL;
    EACH (slot, search->slots, search->slot_count)
        if (slot->is_listed && (!widest || slot->count > widest->count))
            widest = slot;
    EACH (slot, search->slots, search->slot_count) {
        EACH (one, slot->all, slot->count < MOST_LISTED * MOST_LISTED ? slot->count : 0) {
            struct visit *subject = subject_of(search, one);
            double seconds = one->at->seconds;
            if (subject && seconds >= subject->start - SLACK_SECONDS && seconds <= subject->end &&
                (slot == widest || subject->player != one->at->player))
                subject->is_listed = true;
        }
    }
}

struct roster learn_roster(struct model *model, const struct identity *identity)
{
    struct search search = {model, .identity = identity};
    /* The key of a list's ids vouches for other slots in the second pass. */
    for (int pass = 0; pass < 2; pass++)
        EACH (id, identity->ids, identity->count)
            EACH_SIGHTING (seen, model, id->hash)
                add_slot(&search, seen->slot);
    find_listed_visits(&search);
    struct variable *players = arena_zalloc(&model->arena, sizeof *players);
    *players = (struct variable){"players", .is_list = true};
    EACH (slot, search.slots, search.slot_count)
        for (enum verb verb = VERB_ADD; verb <= VERB_REMOVE && !slot->kind->is_answer; verb++)
            if (!(verb == VERB_ADD && slot->is_listed && lists_everyone(&search, slot)) &&
                announces(&search, slot, verb))
                variable_add_rule(model, players, verb, slot);
    struct trial trial = {0};
    struct roster roster = {0};
    for (int rank = 0; rank < LIST_RANKS && !roster.is_sure; rank++) {
        add_lists(&search, players, rank);
        trial = try_rules(&search, players);
        roster.is_sure = trial.pairs > 1 && trial.longest_missing < MOST_MISSING_SECONDS &&
                         !trial.stale_entries && !trial.never_listed;
    }
    roster.players = players->rule_count ? players : NULL;
    roster.has_watchers =
        ANY(visit, model->visits, model->visit_count, !visit->is_listed && !visit->opened_room);
    roster.reconnect_window =
        trial.drops ? ceil(trial.longest_stay * 1.25 + SLACK_SECONDS) : UNKNOWN_RECONNECT_WINDOW;
    roster.evidence = roster.is_sure     ? NULL
                      : trial.pairs <= 1 ? "no two recorded players listed each other"
                      : trial.stale_entries
                          ? "a recorded player who left would have stayed listed"
                          : "a recorded player would have been missing from another's list";
    return roster;
}
