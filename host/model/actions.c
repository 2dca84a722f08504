/* Makes an action of each kind that players sent in play, and finds what prompts it. */
#include "model/evidence.h"

#include <math.h>

enum { MOST_ACTIONS = 120, MOST_OF_A_TYPE = 6, MOST_TRIED = 200, FEWEST_FOR_A_PROMPT = 3 };

static const double AUTO_REPLY_SECONDS = 0.06;

#define HEARTBEAT_WORDS "ping\0heartbeat\0keepalive\0alive\0hb\0"

static bool has_choices(const struct slot *slot)
{
    if (slot->origin)
        return slot->origin == ORIGIN_PEER || (slot->variable && slot->variable->is_list);
    return slot->child_count ? ANY(child, slot->children, slot->child_count, has_choices(child))
                             : !slot_is_constant(slot);
}

static bool is_always_the_same(const struct kind *kind)
{
    return !ANY(root, kind->roots, kind->root_count, has_choices(root));
}

/* Returns the median delay from `prompt` to each sending, or -1 if one had no prompt. A prompt that
 * mostly answers the player's own action shows no rule of the game, and is flagged. */
static double usual_delay_after(const struct kind *kind, const struct kind *prompt,
                                bool *follows_own_action)
{
    double delays[MOST_TRIED];
    uint32_t tried = MIN(kind->count, MOST_TRIED), own = 0;
    for (uint32_t i = 0; i < tried; i++) {
        const struct exchange *at = kind->places[i], *before = at;
        while (before->index && (--before)->kind != kind && before->kind != prompt)
            continue;
        if (before->kind != prompt)
            return -1;
        const struct exchange *cause = before->cause;
        own += cause && (cause->kind->reply == prompt ||
                         before->seconds - cause->seconds < AUTO_REPLY_SECONDS);
        delays[i] = at->seconds - before->seconds;
    }
    *follows_own_action = prompt->is_answer || own * 10 > tried * 6;
    return median(delays, tried);
}

/* A prompt comes before each sending, and is nearly always followed by one. */
static void find_prompt(struct model *model, struct action *action)
{
    const struct kind *kind = action->kind;
    double soonest = INFINITY;
    EACH (prompt, model->kinds, model->kind_count) {
        if (prompt->sent || prompt->via != VIA_MESSAGE || prompt->count < kind->count ||
            prompt->count * 2 > kind->count * 3)
            continue;
        bool follows_own_action = false;
        double delay = usual_delay_after(kind, prompt, &follows_own_action);
        bool is_auto_reply = delay < AUTO_REPLY_SECONDS && kind->count > 1 &&
                             (prompt->count - kind->count) * 10 <= kind->count &&
                             !prompt->is_answer && is_always_the_same(kind);
        if (delay < 0 || delay >= soonest ||
            !(is_auto_reply ||
              (kind->count >= FEWEST_FOR_A_PROMPT && !follows_own_action && !prompt->interval)))
            continue;
        soonest = delay;
        action->after = prompt;
        action->role = is_auto_reply ? ROLE_AUTO_REPLY : ROLE_MOVE;
    }
}

static void find_place(const struct model *model, struct action *action)
{
    const struct kind *kind = action->kind;
    uint32_t in_room = 0, by_host = 0, repeats = 0, fewest_others = UINT32_MAX;
    for (uint32_t i = 0; i < kind->count && i < MOST_TRIED; i++) {
        const struct exchange *one = kind->places[i];
        /* Some games let a player go straight from one room to the next. */
        in_room += one->visit && one < one->visit->first && !one->visit->is_first &&
                   !one->visit[-1].left_explicitly;
        if (!one->visit || one < one->visit->first || one->seconds > one->visit->end)
            continue;
        in_room++;
        by_host += one->visit->opened_room;
        repeats += i && kind->places[i - 1]->visit == one->visit;
        fewest_others =
            MIN(players_in_room(model, one->visit->room, one->seconds) - 1, fewest_others);
    }
    bool is_always_in_room = in_room == MIN(kind->count, MOST_TRIED);
    action->where = !model->has_rooms                        ? ANYWHERE
                    : action->role == ROLE_ENTER || !in_room ? IN_LOBBY
                    : is_always_in_room                      ? IN_ROOM
                                                             : ANYWHERE;
    bool is_rare = kind->count * 3 <= model->visit_count * 2 || (!repeats && kind->is_early);
    if (action->role != ROLE_MOVE || action->where == IN_LOBBY ||
        model->recording->player_count < 2 || !is_rare || action->is_part_of_login)
        return;
    /* A rare action, such as starting the game, would spoil play if agents repeated it. */
    action->once = true;
    action->by_host = by_host == in_room && model->open.count;
    action->fewest_others = !model->roster.players || fewest_others == UINT32_MAX ? 0
                            : action->by_host && fewest_others ? model->group_size - 1
                                                               : fewest_others;
}

static const char *name_for(struct model *model, const struct kind *kind)
{
    const char *stem = identifier_from(&model->arena, kind->name);
    uint32_t alike = st_list_has("enter\0close\0drop\0", stem);
    EACH (action, model->actions, model->action_count)
        alike += strcmp(identifier_from(&model->arena, action->kind->name), stem) == 0;
    return alike >= MOST_OF_A_TYPE ? NULL
           : alike                 ? arena_printf(&model->arena, "%s_%u", stem, alike + 1)
                                   : stem;
}

/* A step of the login is an action too only if players went on sending it. */
static bool is_played(const struct model *model, const struct kind *kind)
{
    if (!kind->sent || kind->via == VIA_CONNECT ||
        (kind->via == VIA_HTTP && !call_carries_game_value(kind)))
        return false;
    if (!kind_is_a_step(model, kind))
        return kind->via == VIA_MESSAGE || kind->places[kind->count - 1]->visit || kind->is_entry;
    for (uint32_t i = 1; i < kind->count && !(kind->is_entry && model->can_reenter); i++)
        if (on_same_connection(kind->places[i], kind->places[i - 1]))
            return true;
    return false;
}

static void add_action(struct model *model, const struct kind *kind)
{
    struct action action = {name_for(model, kind), .kind = kind};
    bool is_named_heartbeat =
        value_text(kind->type) && name_has_word(kind->type->text, HEARTBEAT_WORDS);
    action.role = kind->is_leave                        ? ROLE_LEAVE
                  : kind->is_entry && model->entry_code ? ROLE_ENTER
                  : (is_named_heartbeat || (kind->interval && !value_text(kind->type))) &&
                          is_always_the_same(kind)
                      ? ROLE_HEARTBEAT
                      : ROLE_MOVE;
    if (!action.name || model->action_count == MOST_ACTIONS ||
        (action.role == ROLE_ENTER && !model->can_reenter))
        return;
    if (action.role == ROLE_MOVE || action.role == ROLE_HEARTBEAT) {
        struct action prompted = action;
        find_prompt(model, &prompted);
        if (prompted.role == ROLE_AUTO_REPLY ||
            (action.role == ROLE_MOVE && !(model->readings & READ_NO_CONDITIONS)))
            action = prompted;
    }
    EACH (other, model->kinds, kind->is_entry ? 0 : model->kind_count)
        action.is_part_of_login |=
            other->sent && value_equal(other->type, kind->type) && kind_is_a_step(model, other) &&
            (other == kind ||
             (kind->count <= model->visit_count && strcmp(kind->name, UNTYPED) != 0));
    find_place(model, &action);
    model->sent_in_actions += kind->count;
    ADD(model, model->actions, model->action_count) = action;
}

static void find_pace(struct model *model)
{
    double *gaps = NULL;
    size_t count = 0;
    EACH (player, model->recording->players, model->recording->player_count) {
        const struct exchange *last = NULL;
        EACH (one, player->all, player->count) {
            if (one->sent && last)
                ADD(model, gaps, count) = one->seconds - last->seconds;
            last = one->sent ? one : last;
        }
    }
    model->pace = median(gaps, count);
}

void learn_actions(struct model *model)
{
    EACH (kind, model->kinds, model->kind_count)
        if (is_played(model, kind))
            add_action(model, kind);
    if (!(model->readings & READ_NO_CONDITIONS))
        learn_conditions(model);
    find_pace(model);
}
