/* Finds the steps to log in, to open or join a room, and to resume. */
#include "model/evidence.h"

enum { MOST_STEPS = 16 };

bool call_carries_game_value(const struct kind *kind)
{
    return kind->is_needed || kind->is_entry ||
           (!kind_calls_other_host(kind) &&
            ANY(slot, kind->slots, kind->slot_count, slot->variable));
}

/* Whether a kind gives the player's name, id or credentials. */
static bool identifies_player(const struct model *model, const struct kind *kind)
{
    EACH (slot, kind->slots, kind->slot_count) {
        const struct variable *variable = slot->variable;
        if (slot->origin == ORIGIN_SECRET ||
            (variable && variable->source >= SOURCE_AGENT && variable->source != SOURCE_SENT &&
             variable_has_slot(variable, slot)))
            return true;
    }
    const struct variable *told[] = {model->player_id, model->roster.players};
    EACH (variable, told, kind->reply ? COUNT_OF(told) : 0)
        EACH (rule, variable ? variable->rules : NULL, variable ? variable->rule_count : 0)
            if (rule->kind == kind->reply && rule->verb == VERB_SET &&
                kind->count <= model->visit_count)
                return true;
    return false;
}

static bool is_sent_rarely(const struct model *model, const struct kind *kind)
{
    bool is_per_visit = model->has_rooms && kind->count > kind->player_count;
    return kind->count * 2 <= MAX(kind->player_count, is_per_visit ? model->visit_count : 0) * 3;
}

/* Whether all who entered as this player did had sent this kind first. */
static bool all_sent_before_entry(const struct model *model, const struct visit *visit,
                                  const struct kind *kind)
{
    EACH (other, model->visits, model->visit_count)
        if (other->is_first && other->entry->kind == visit->entry->kind &&
            !ANY(at, kind->places, kind->count, at->player == other->player && at < other->entry))
            return false;
    return true;
}

/* A step that a room's host took only once others had come, such as "ready", is left to play. */
static bool waits_for_others(const struct model *model, const struct kind *kind)
{
    EACH (at, kind->places, kind->count)
        if (at->visit && !ANY(other, model->visits, model->visit_count,
                              other != at->visit && other->room == at->visit->room &&
                                  other->start <= at->seconds))
            return false;
    return model->has_rooms;
}

static bool has_step(const struct route *steps, const struct kind *kind)
{
    return ANY(step, steps->all, steps->count, step->example->kind == kind);
}

/* Returns the kind that the server always sends first, which agents must wait for; or NULL. */
static const struct kind *greeting_after(const struct kind *connect)
{
    const struct kind *greeting = NULL;
    EACH (at, connect->places, connect->count) {
        const struct exchange *next = at + 1;
        while (next < at->player->end && next->via != VIA_MESSAGE)
            next++;
        if (next == at->player->end || next->sent || (greeting && greeting != next->kind) ||
            next->seconds > at->seconds + 1)
            return NULL;
        greeting = next->kind;
    }
    return greeting;
}

static void add_step(struct model *model, struct route *steps, const struct exchange *at,
                     bool waits)
{
    const struct kind *kind = at->kind;
    if (steps->count < MOST_STEPS && !has_step(steps, kind))
        ADD(model, steps->all, steps->count) =
            (struct route_step){at, kind->via == VIA_CONNECT            ? greeting_after(kind)
                                    : kind->via == VIA_MESSAGE && waits ? kind->reply
                                                                        : NULL};
}

static bool uses_reply_to(const struct model *model, const struct kind *kind,
                          const struct kind *step)
{
    return step->reply && step->reply->is_answer &&
           ANY(slot, kind->slots, kind->slot_count,
               slot->variable && slot->variable->rule_count &&
                   slot->variable->rules[0].kind == step->reply &&
                   slot->variable != model->player_id);
}

/* A client sends a step by itself: always at one point, once in a visit, and picking nothing. */
static bool is_automatic(const struct kind *kind, const struct kind *last_step)
{
    EACH (at, kind->places, kind->count) {
        const struct kind *before = at->cause ? at->cause->kind : NULL;
        if (before != last_step &&
            !(before && before->is_entry && last_step && last_step->is_entry))
            return false;
    }
    return !ANY(slot, kind->slots, kind->slot_count,
                (slot->variable && slot->variable->is_list) ||
                    (!slot->origin && value_text(slot->example) && !slot_is_constant(slot) &&
                     strchr(slot->example->text, ' ')));
}

/* What follows the entry and the connection is part of the login while everyone does it, once. */
static bool continues_login(const struct model *model, const struct kind *kind,
                            const struct kind *last_step, bool is_first_message)
{
    bool is_alone = model->recording->player_count == 1;
    bool is_everyones = !is_alone && kind->player_count == model->recording->player_count;
    if (!is_sent_rarely(model, kind) || !kind->is_early || kind->is_leave)
        return false;
    if ((is_everyones || is_alone) &&
        (identifies_player(model, kind) || (kind->is_needed && !model->has_rooms)))
        return true;
    return (is_first_message && (is_everyones || kind->count == 1)) ||
           (is_alone && uses_reply_to(model, kind, last_step)) ||
           (is_everyones && !waits_for_others(model, kind) && is_automatic(kind, last_step));
}

static bool may_be_step(const struct kind *kind)
{
    return kind->sent && !kind->interval &&
           (kind->via != VIA_HTTP || call_carries_game_value(kind));
}

static struct route steps_into(struct model *model, const struct visit *visit)
{
    struct route steps = {0};
    const struct kind *entry = visit->entry->kind;
    bool is_connected = false, tried_entry = false, has_sent_message = false;
    for (const struct exchange *at = visit->player->all; at <= visit->last; at++) {
        const struct kind *kind = at->kind;
        if (!may_be_step(kind))
            continue;
        if (at < visit->entry) {
            tried_entry |= kind == entry;
            if (at->via == VIA_CONNECT
                    ? !is_connected
                    : !tried_entry && (kind->is_needed || identifies_player(model, kind) ||
                                       (all_sent_before_entry(model, visit, kind) &&
                                        (!is_connected || is_sent_rarely(model, kind)))))
                add_step(model, &steps, at, true);
        } else if (at <= visit->first || !is_connected) {
            add_step(model, &steps, at, true);
        } else if (at->via != VIA_CONNECT && steps.count &&
                   continues_login(model, kind, steps.all[steps.count - 1].example->kind,
                                   !has_sent_message)) {
            add_step(model, &steps, at,
                     !has_sent_message || kind->is_needed || identifies_player(model, kind));
        } else {
            break;
        }
        is_connected |= at->via == VIA_CONNECT;
        has_sent_message |= at->via == VIA_MESSAGE;
    }
    return steps;
}

/* Returns a first visit by the most common entry, among the hosts or among the guests. */
static const struct visit *usual_visit(const struct model *model, bool opened_room)
{
    const struct visit *best = NULL;
    uint32_t most = 0;
    EACH (visit, model->visits, model->visit_count) {
        uint32_t alike = 0;
        EACH (other, model->visits, model->visit_count)
            alike += other->opened_room == opened_room && other->entry->kind == visit->entry->kind
                         ? 1 + 2U * other->is_first
                         : 0;
        if (visit->is_first && visit->opened_room == opened_room &&
            (alike > most || (best && alike == most && visit->entry->index < best->entry->index))) {
            most = alike;
            best = visit;
        }
    }
    return best;
}

static struct route steps_from(struct route steps, uint32_t first)
{
    return (struct route){steps.count ? steps.all + first : NULL, steps.count - first};
}

static void find_roles(struct model *model)
{
    const struct visit *host = usual_visit(model, true), *guest = usual_visit(model, false);
    if (!host && !guest)
        return;
    bool has_roles = host && guest && model->entry_code && !model->entry_code->is_list &&
                     host->entry->kind != guest->entry->kind;
    struct route first = steps_into(model, has_roles || !guest ? host : guest),
                 second = has_roles ? steps_into(model, guest) : first;
    uint32_t common = 0;
    bool is_connected = false;
    for (; common < MIN(first.count, second.count); common++) {
        const struct kind *kind = first.all[common].example->kind;
        if (kind != second.all[common].example->kind || kind->is_entry)
            break;
        is_connected |= kind->via == VIA_CONNECT;
    }
    model->login = (struct route){first.all, common};
    model->open = has_roles ? steps_from(first, common) : (struct route){0};
    model->join = steps_from(second, common);
    model->can_reenter &= is_connected && model->join.count;
}

/* Whether a sent message holds a value that the player first had before `since`. */
static bool reuses_earlier_value(const struct model *model, const struct exchange *at,
                                 const struct exchange *since)
{
    EACH (slot, at->kind->slots, at->kind->slot_count) {
        const st_value *value = slot->variable ? slot_value_at(slot, at) : NULL;
        const struct sighting *earliest =
            value ? sighting_earliest(model, value_hash(value), at->player) : NULL;
        if (earliest && earliest->first < since && slot->variable != model->entry_code &&
            slot->variable != model->room)
            return true;
    }
    return false;
}

/* Takes the steps from `start`, where a player connected again, if they resumed its visit. */
static void find_resume_at(struct model *model, const struct exchange *start)
{
    const struct visit *visit = start[-1].visit;
    if (!visit || (visit->left_explicitly && visit->end < start->seconds))
        return;
    struct route steps = {0};
    bool is_connected = false, is_resume = false;
    for (const struct exchange *at = start; at < start->player->end; at++) {
        const struct kind *kind = at->kind;
        if (!may_be_step(kind))
            continue;
        bool is_login = has_step(&model->login, kind) || has_step(&model->join, kind);
        bool is_own = kind->places[0]->connection > 0 && kind->count <= kind->player_count * 2;
        if (is_connected && !is_login && !(is_own && (!is_resume || kind->is_needed)))
            break;
        add_step(model, &steps, at, true);
        is_resume |= reuses_earlier_value(model, at, start) &&
                     (!at->visit || at->visit->room == visit->room);
        is_connected |= at->via == VIA_CONNECT;
    }
    /* A player who does not say who it is again is known by its cookie. */
    bool is_introduced = !model->has_rooms || !start->visit || start->visit->room != visit->room;
    EACH (step, steps.all, steps.count)
        is_introduced |=
            identifies_player(model, step->example->kind) || step->example->sets_cookie;
    bool uses_cookie = ANY(step, model->login.all, model->login.count, step->example->sets_cookie);
    if (is_resume || (uses_cookie && !is_introduced))
        model->resume = steps;
}

bool kind_is_a_step(const struct model *model, const struct kind *kind)
{
    return has_step(&model->login, kind) || has_step(&model->open, kind) ||
           has_step(&model->join, kind) || has_step(&model->resume, kind);
}

void learn_login(struct model *model)
{
    find_roles(model);
    EACH (player, model->recording->players, model->recording->player_count)
        EACH (at, player->all + 1, player->count - 1)
            if (!model->resume.count && at->connection != at[-1].connection)
                find_resume_at(model, at);
}
