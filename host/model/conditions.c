/* Finds the conditions of each action: the player's turn, or a phase of the game. */
#include "model/evidence.h"

#include <math.h>

#define TURN_WORDS "turn\0next\0current\0active\0host\0drawer\0leader\0owner\0dealer\0acting\0act\0"
#define PHASE_WORDS "phase\0state\0status\0stage\0turn\0playing\0started\0"

/* The bits of evidence that a condition needs, without and with a name that suggests it. */
static const double ENOUGH_BITS = 8, ENOUGH_BITS_IF_NAMED = 1.5, MOST_OF_THE_TIME = 0.8;
static const double START_SECONDS = 0.3, ECHO_SECONDS = 0.05;
enum { MOST_TRIED = 200 };

static bool holds(const struct condition *condition, const struct exchange *at)
{
    const struct occurrence *now = variable_before(condition->variable, at);
    if (!now || !condition->equals)
        return now && value_equal(now->value, condition->value);
    const struct occurrence *own = variable_before(condition->equals, at);
    return own && own->hash == now->hash;
}

/* Returns the share of the time in rooms for which the condition held. */
static double share_of_time(const struct model *model, const struct condition *condition)
{
    double held = 0, total = 0;
    EACH (visit, model->visits, model->visit_count) {
        ptrdiff_t stride = (visit->last - visit->first) / MOST_TRIED + 1;
        for (const struct exchange *at = visit->first; visit->last - at >= stride; at += stride) {
            double seconds = at[stride].seconds - at->seconds;
            total += seconds;
            held += holds(condition, at + stride) ? seconds : 0;
        }
    }
    return total > 0 ? held / total : 1;
}

/* Whether what the variable last had was the echo of something that the player itself did. */
static bool is_own_echo(const struct condition *condition, const struct exchange *at)
{
    const struct exchange *given = variable_before(condition->variable, at)->at;
    const struct exchange *cause = given->cause;
    return condition->equals && cause && !cause->kind->is_early &&
           cause->kind->reply == given->kind && given->seconds - cause->seconds < ECHO_SECONDS;
}

/* Returns by what fraction the evidence for this condition exceeds the threshold. */
static double margin_of(const struct model *model, const struct action *action,
                        const struct condition *condition, bool is_named_so)
{
    uint32_t tried = MIN(action->kind->count, MOST_TRIED), echoes = 0;
    EACH (at, action->kind->places, tried) {
        if (!holds(condition, at))
            return 0;
        echoes += is_own_echo(condition, at);
    }
    double share = echoes * 10 > tried * 7 && !is_named_so ? 1 : share_of_time(model, condition);
    return share > MOST_OF_THE_TIME ? 0
                                    : -log2(fmax(share, 0.2)) * tried /
                                              (is_named_so ? ENOUGH_BITS_IF_NAMED : ENOUGH_BITS) -
                                          1;
}

static void keep_if_better(const struct model *model, const struct action *action,
                           struct condition *best, struct condition tried, bool is_named_so)
{
    tried.margin = margin_of(model, action, &tried, is_named_so);
    if (tried.margin > best->margin)
        *best = tried;
}

/* The first turn is often given in another message than the later ones. Adds the likeliest slot. */
static struct condition with_first_turn(struct model *model, const struct action *action,
                                        struct condition turn, bool is_named_so)
{
    const struct occurrence *own = NULL;
    uint32_t later = 0;
    EACH (at, action->kind->places, MIN(action->kind->count, MOST_TRIED)) {
        if (!variable_before(turn.variable, at))
            own = variable_before(turn.equals, at);
        else if (!holds(&turn, at))
            return turn;
        else
            later++;
    }
    struct condition best = turn;
    if (!own || later * 2 <= action->kind->count)
        return turn;
    EACH_SIGHTING (seen, model, own->hash) {
        if (seen->player != own->at->player || !slot_is_single(seen->slot))
            continue;
        struct condition wider = {arena_zalloc(&model->arena, sizeof(struct variable)),
                                  .equals = turn.equals};
        EACH (rule, turn.variable->rules, turn.variable->rule_count)
            variable_add_rule(model, wider.variable, VERB_SET, rule->slot);
        variable_add_rule(model, wider.variable, VERB_SET, seen->slot);
        keep_if_better(model, action, &best, wider, is_named_so);
    }
    return best;
}

/* The slots of one name in several kinds of message are one thing, such as whose turn it is. */
static bool is_same_thing(const struct slot *slot, const struct slot *other)
{
    return slot_is_single(other) && (other == slot || (slot->has_own_key && other->has_own_key &&
                                                       strcmp(slot->key, other->key) == 0));
}

/* Makes a variable of all slots with this key. Returns NULL unless `slot` is the first. */
static struct variable *variable_for_key(struct model *model, const struct slot *slot)
{
    if (slot != FIND(first, model->slots, model->slot_count, is_same_thing(slot, first)))
        return NULL;
    struct variable *variable = arena_zalloc(&model->arena, sizeof *variable);
    EACH (other, model->slots, model->slot_count)
        if (is_same_thing(slot, other))
            variable_add_rule(model, variable, VERB_SET, other);
    return variable;
}

static void try_variable(struct model *model, struct variable *variable)
{
    const struct slot *slot = variable->rules[0].slot;
    bool is_about_turns =
        name_has_word(slot->key, TURN_WORDS) || name_has_word(slot->kind->name, "turn\0");
    EACH (action, model->actions, model->action_count) {
        if (action->role != ROLE_MOVE)
            continue;
        const struct occurrence *then = variable_before(variable, action->kind->places[0]);
        for (uint32_t j = 0; j <= model->variable_count; j++) {
            struct condition turn = {variable, .equals = j < model->variable_count
                                                             ? model->variables[j]
                                                             : model->player_id};
            if (!turn.equals ||
                (turn.equals != model->player_id && turn.equals->source != SOURCE_AGENT))
                continue;
            turn = with_first_turn(model, action, turn, is_about_turns);
            keep_if_better(model, action, &action->turn, turn, is_about_turns);
        }
        bool is_label = then && (then->value->type == ST_BOOL ||
                                 (value_text(then->value) && !value_is_distinctive(then->value)));
        if (is_label && slot_is_named(slot, PHASE_WORDS))
            keep_if_better(model, action, &action->phase,
                           (struct condition){variable, .value = then->value}, true);
    }
}

/* Where a visit first had a kind, or NULL. */
static const struct exchange *first_in(const struct visit *visit, const struct kind *kind)
{
    return FIND(at, kind->places, visit ? kind->count : 0,
                at->player == visit->player && at >= visit->first && at <= visit->last);
}

/* Whether something that is done once in a room was done just before this. */
static bool follows_a_start(const struct model *model, const struct visit *visit, double seconds)
{
    EACH (action, model->actions, model->action_count)
        EACH (start, action->kind->places, action->once ? action->kind->count : 0)
            if (start->visit && start->visit->room == visit->room &&
                fabs(seconds - start->seconds) < START_SECONDS)
                return true;
    return false;
}

/* Whether this kind tells every player that the game has started. */
static bool announces_start(const struct model *model, const struct kind *kind)
{
    uint32_t told = 0;
    EACH (visit, model->visits, !kind->sent && !kind->is_answer ? model->visit_count : 0) {
        const struct exchange *first = first_in(visit, kind);
        double seconds = first ? first->seconds : 0;
        told += seconds > visit->start + START_SECONDS && follows_a_start(model, visit, seconds);
    }
    return told * 10 >= model->visit_count * 7;
}

static void find_starts(struct model *model)
{
    EACH (kind, model->kinds, model->has_rooms ? model->kind_count : 0) {
        EACH (action, model->actions, announces_start(model, kind) ? model->action_count : 0) {
            bool is_later = action->role == ROLE_MOVE && action->where == IN_ROOM &&
                            !action->once && !action->after && !action->turn.variable &&
                            !action->phase.variable && !action->since;
            EACH (at, action->kind->places,
                  is_later && action->kind->count < MOST_TRIED * 10 ? action->kind->count : 0)
                is_later &= first_in(at->visit, kind) && first_in(at->visit, kind) < at;
            action->since = is_later ? kind : action->since;
        }
    }
}

/* Returns the model's variable with the same rules, adding this one if there is none. */
static struct variable *register_variable(struct model *model, struct variable *variable)
{
    if (!variable || variable->name)
        return variable;
    EACH (known, model->variables, model->variable_count)
        if (known->rule_count == variable->rule_count && !known->is_list &&
            variable_covers(known, variable))
            return known;
    const struct slot *slot = variable->rules[0].slot;
    const char *name = slot->has_own_key ? slot->key : value_text(slot->kind->type);
    variable->name = variable_new(model, name ? name : "turn", SOURCE_SERVER)->name;
    return model->variables[model->variable_count - 1] = variable;
}

void learn_conditions(struct model *model)
{
    EACH (slot, model->slots, model->slot_count) {
        struct variable *variable = slot_is_single(slot) ? variable_for_key(model, slot) : NULL;
        if (variable)
            try_variable(model, variable);
    }
    EACH (action, model->actions, model->action_count) {
        action->turn.variable = register_variable(model, action->turn.variable);
        action->phase.variable = register_variable(model, action->phase.variable);
        action->after = action->turn.variable ? NULL : action->after;
        action->once &= !action->after && !(action->turn.variable && action->kind->count > 2);
    }
    find_starts(model);
}
