/* Finds the steps to log in, to open or join a room, and to resume. */
#include "model/evidence.h"

enum { MOST_STEPS = 16 };

bool call_carries_game_value(const struct model *model, const struct kind *kind)
{
    if (kind->is_needed || kind->is_entry)
        return true;
    EACH (slot, model->slots, kind_calls_other_host(model, kind) ? 0 : model->slot_count)
        if ((*slot)->kind == kind && (*slot)->variable)
            return true;
    return false;
}

/* Whether a kind gives the player's name, id or credentials. */
static bool identifies_player(const struct model *model, const struct kind *kind)
{
    EACH (slot, model->slots, model->slot_count) {
        const struct variable *variable = (*slot)->kind == kind ? (*slot)->variable : NULL;
        if (((*slot)->kind == kind && (*slot)->origin == ORIGIN_SECRET) ||
            (variable && variable->source >= SOURCE_AGENT && variable->source != SOURCE_SENT &&
             variable_has_slot(variable, *slot)))
            return true;
    }
    const struct variable *told[] = {model->player_id, model->roster.players};
    EACH (variable, told, kind->reply ? COUNT_OF(told) : 0)
        EACH (rule, *variable ? (*variable)->rules : NULL, *variable ? (*variable)->rule_count : 0)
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

static const struct kind *entry_of(const struct model *model, const struct visit *visit)
{
    return exchange_at(model, (struct place){visit->player, visit->entry})->kind;
}

static bool is_first_visit(const struct model *model, const struct visit *visit)
{
    return visit == model->visits || visit[-1].player != visit->player;
}

/* Whether all who entered as this player did had sent this kind first. */
static bool all_sent_before_entry(const struct model *model, const struct visit *visit,
                                  const struct kind *kind)
{
    EACH (other, model->visits, model->visit_count) {
        if (!is_first_visit(model, other) || entry_of(model, other) != entry_of(model, visit))
            continue;
        bool has_sent = false;
        EACH (at, kind->places, kind->count)
            has_sent |= at->player == other->player && at->index < other->entry;
        if (!has_sent)
            return false;
    }
    return true;
}

/* A step that a room's host took only once others had come, such as "ready", is left to play. */
static bool waits_for_others(const struct model *model, const struct kind *kind)
{
    EACH (at, kind->places, model->has_rooms ? kind->count : 0) {
        const struct visit *visit = exchange_at(model, *at)->visit;
        bool is_alone = visit != NULL;
        EACH (other, model->visits, visit ? model->visit_count : 0)
            is_alone &= other == visit || other->room != visit->room ||
                        other->start > seconds_at(model, *at);
        if (is_alone)
            return false;
    }
    return model->has_rooms;
}

static bool has_step(const struct model *model, const struct route *steps, const struct kind *kind)
{
    EACH (step, steps->all, steps->count)
        if (exchange_at(model, step->example)->kind == kind)
            return true;
    return false;
}

/* Returns the kind that the server always sends first, which agents must wait for; or NULL. */
static const struct kind *greeting_after(const struct model *model, const struct kind *connect)
{
    const struct kind *greeting = NULL;
    EACH (at, connect->places, connect->count) {
        const struct recorded_player *player = &model->recording->players[at->player];
        uint32_t next = at->index + 1;
        while (next < player->count && player->all[next].via != VIA_MESSAGE)
            next++;
        if (next == player->count || player->all[next].sent ||
            (greeting && greeting != player->all[next].kind) ||
            player->all[next].seconds > seconds_at(model, *at) + 1)
            return NULL;
        greeting = player->all[next].kind;
    }
    return greeting;
}

static void add_step(struct model *model, struct route *steps, struct place at, bool waits)
{
    const struct kind *kind = exchange_at(model, at)->kind;
    if (steps->count < MOST_STEPS && !has_step(model, steps, kind))
        ADD(model, steps->all, steps->count) =
            (struct route_step){at, kind->via == VIA_CONNECT ? greeting_after(model, kind)
                                    : kind->via == VIA_MESSAGE && waits ? kind->reply
                                                                        : NULL};
}

static bool uses_reply_to(const struct model *model, const struct kind *kind,
                          const struct kind *step)
{
    EACH (slot, model->slots, step->reply && step->reply->is_answer ? model->slot_count : 0)
        if ((*slot)->kind == kind && (*slot)->variable && (*slot)->variable->rule_count &&
            (*slot)->variable->rules[0].kind == step->reply &&
            (*slot)->variable != model->player_id)
            return true;
    return false;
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
           (is_everyones && !waits_for_others(model, kind));
}

static struct route steps_into(struct model *model, const struct visit *visit)
{
    struct route steps = {0};
    const struct kind *entry = entry_of(model, visit);
    bool is_connected = false, tried_entry = false, has_sent_message = false;
    for (struct place at = {visit->player, 0}; at.index <= visit->last; at.index++) {
        const struct exchange *one = exchange_at(model, at);
        const struct kind *kind = one->kind;
        if (!one->sent || kind->interval ||
            (one->via == VIA_HTTP && !call_carries_game_value(model, kind)))
            continue;
        if (at.index < visit->entry) {
            tried_entry |= kind == entry;
            if (one->via == VIA_CONNECT
                    ? !is_connected
                    : !tried_entry && (kind->is_needed || identifies_player(model, kind) ||
                                       (all_sent_before_entry(model, visit, kind) &&
                                        (!is_connected || is_sent_rarely(model, kind)))))
                add_step(model, &steps, at, true);
        } else if (at.index <= visit->first || !is_connected) {
            add_step(model, &steps, at, true);
        } else if (one->via != VIA_CONNECT && steps.count &&
                   continues_login(model, kind,
                                   exchange_at(model, steps.all[steps.count - 1].example)->kind,
                                   !has_sent_message)) {
            add_step(model, &steps, at,
                     !has_sent_message || kind->is_needed || identifies_player(model, kind));
        } else {
            break;
        }
        is_connected |= one->via == VIA_CONNECT;
        has_sent_message |= one->via == VIA_MESSAGE;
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
            alike += other->opened_room == opened_room &&
                             entry_of(model, other) == entry_of(model, visit)
                         ? 1 + 2U * is_first_visit(model, other)
                         : 0;
        if (is_first_visit(model, visit) && visit->opened_room == opened_room &&
            (alike > most || (best && alike == most && visit->entry < best->entry))) {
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

static const struct kind *kind_of_step(const struct model *model, const struct route *steps,
                                       uint32_t index)
{
    return index < steps->count ? exchange_at(model, steps->all[index].example)->kind : NULL;
}

static void find_roles(struct model *model)
{
    const struct visit *host = usual_visit(model, true), *guest = usual_visit(model, false);
    if (!host && !guest)
        return;
    bool has_roles = host && guest && model->entry_code && !model->entry_code->is_list &&
                     entry_of(model, host) != entry_of(model, guest);
    struct route first = steps_into(model, has_roles || !guest ? host : guest),
                 second = has_roles ? steps_into(model, guest) : first;
    uint32_t common = 0;
    while (common < first.count &&
           kind_of_step(model, &first, common) == kind_of_step(model, &second, common) &&
           !kind_of_step(model, &first, common)->is_entry)
        common++;
    model->login = (struct route){first.all, common};
    model->open = has_roles ? steps_from(first, common) : (struct route){0};
    model->join = steps_from(second, common);
    bool is_connected = false;
    for (uint32_t i = 0; i < common; i++)
        is_connected |= kind_of_step(model, &first, i)->via == VIA_CONNECT;
    model->can_reenter &= is_connected && model->join.count;
}

/* Whether a sent message holds a value that the player first had before index `since`. */
static bool reuses_earlier_value(const struct model *model, struct place at, uint32_t since)
{
    EACH (slot, model->slots, model->slot_count) {
        const st_value *value = (*slot)->kind == exchange_at(model, at)->kind && (*slot)->variable
                                    ? slot_value_at(*slot, at)
                                    : NULL;
        const struct sighting *earliest =
            value ? sighting_earliest(model, value_hash(value), at.player) : NULL;
        if (earliest && earliest->first < since && (*slot)->variable != model->entry_code &&
            (*slot)->variable != model->room)
            return true;
    }
    return false;
}

static void find_resume_of(struct model *model, uint32_t number)
{
    const struct recorded_player *player = &model->recording->players[number];
    for (uint32_t start = 1; start < player->count && !model->resume.count; start++) {
        const struct visit *visit = player->all[start - 1].visit;
        if (player->all[start].connection == player->all[start - 1].connection || !visit ||
            (visit->left_explicitly && visit->end < player->all[start].seconds))
            continue;
        struct route steps = {0};
        bool is_connected = false, is_resume = false;
        for (struct place at = {number, start}; at.index < player->count; at.index++) {
            const struct exchange *one = exchange_at(model, at);
            if (!one->sent || one->kind->interval ||
                (one->via == VIA_HTTP && !call_carries_game_value(model, one->kind)))
                continue;
            bool is_login = has_step(model, &model->login, one->kind) ||
                            has_step(model, &model->join, one->kind);
            bool is_own = exchange_at(model, one->kind->places[0])->connection > 0 &&
                          one->kind->count <= one->kind->player_count * 2;
            if (is_connected && !is_login && !(is_own && (!is_resume || one->kind->is_needed)))
                break;
            add_step(model, &steps, at, true);
            is_resume |= reuses_earlier_value(model, at, start) &&
                         (!one->visit || one->visit->room == visit->room);
            is_connected |= one->via == VIA_CONNECT;
        }
        /* A player who does not say who it is again is known by its cookie. */
        bool is_introduced = !model->has_rooms || !player->all[start].visit ||
                             player->all[start].visit->room != visit->room;
        EACH (step, steps.all, steps.count)
            is_introduced |= identifies_player(model, exchange_at(model, step->example)->kind) ||
                             exchange_at(model, step->example)->sets_cookie;
        bool uses_cookie = false;
        EACH (step, model->login.all, model->login.count)
            uses_cookie |= exchange_at(model, step->example)->sets_cookie;
        if (is_resume || (uses_cookie && !is_introduced))
            model->resume = steps;
    }
}

bool kind_is_a_step(const struct model *model, const struct kind *kind)
{
    return has_step(model, &model->login, kind) || has_step(model, &model->open, kind) ||
           has_step(model, &model->join, kind) || has_step(model, &model->resume, kind);
}

void learn_login(struct model *model)
{
    find_roles(model);
    for (uint32_t player = 0; player < model->recording->player_count; player++)
        find_resume_of(model, player);
}
