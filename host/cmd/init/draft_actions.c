/* Prints the actions, automatic replies and heartbeats, and leaving and reconnecting. */
#include "cmd/init/draft.h"

#include <math.h>

/* Seconds. Leaving is rare, so that most matches are played to their end. */
enum { LEAVING_EVERY = 25, LOBBY_EVERY = 2, USUAL_HEARTBEAT = 5, HEAVIEST = 10 };
/* In seconds. A slower move is steady only because the rounds are. */
static const double SLOWEST_INPUT = 2;
enum { LONGEST_ONE_LINER = 84 };

static const char *usual_conditions(struct draft *draft, const struct action *action)
{
    struct buffer all = {0};
    const struct condition *turn = &action->turn, *phase = &action->phase;
    if (turn->variable)
        buffer_printf(&all,
                      value_type(turn->variable->example) == value_type(turn->equals->example)
                          ? " and %s == %s"
                          : " and tostring(%s) == tostring(%s)",
                      draft_use(draft, turn->variable), draft_use(draft, turn->equals));
    if (phase->variable)
        buffer_printf(&all, " and %s == %s", draft_use(draft, phase->variable),
                      lua_literal(arena_of(draft), phase->value));
    if (action->by_host)
        buffer_add_text(&all, " and agent.opened_room");
    if (action->fewest_others)
        buffer_printf(&all, " and #other_players() >= %u", action->fewest_others);
    return all.size ? arena_take(arena_of(draft), &all) + strlen(" and ") : "";
}

static const char *settings_of(struct draft *draft, const struct action *action)
{
    struct arena *arena = arena_of(draft);
    const struct kind *reply = action->kind->reply;
    struct buffer all = {0};
    if (action->where)
        lua_list_add(&all, "where = \"%s\"", action->where == IN_ROOM ? "room" : "lobby");
    if (action->role == ROLE_LEAVE || action->where == IN_LOBBY || action->is_part_of_login)
        lua_list_add(&all, "every = %d", action->where == IN_LOBBY ? LOBBY_EVERY : LEAVING_EVERY);
    if (action->once)
        lua_list_add(&all, "once = true");
    if (action->after)
        lua_list_add(&all, "after = %s", lua_literal(arena, action->after->type));
    if (action->since)
        lua_list_add(&all, "since = %s", lua_literal(arena, action->since->type));
    double share = (double)action->kind->count / draft->model->sent_in_actions;
    double weight = fmin(HEAVIEST, round(share * draft->model->action_count));
    if (weight > 1)
        lua_list_add(&all, "weight = %.0f", weight);
    if (reply)
        lua_list_add(&all, "accepted = %s",
                     reply->is_answer ? "true" : lua_literal(arena, reply->type));
    return arena_take(arena, &all);
}

/* Picks the shortest recorded message, since optional parts are not printed. */
static const struct exchange *example_of(const struct kind *kind)
{
    if (!kind->root_count)
        return kind->places[0];
    const struct occurrence *best = kind->roots[0]->all;
    EACH (one, kind->roots[0]->all, kind->roots[0]->count)
        if (one->value->type == ST_ARRAY && one->value->size < best->value->size)
            best = one;
    return best->at;
}

static void print_action(struct draft *draft, struct buffer *out, const struct action *action)
{
    const struct model *model = draft->model;
    struct sending sending = {draft, example_of(action->kind), .is_action = true};
    bool changes_room = action->role == ROLE_LEAVE || action->role == ROLE_ENTER;
    const char *statement =
        draft_send(&sending, changes_room && (model->can_reenter || action->role == ROLE_ENTER)
                                 ? action->kind->reply
                                 : NULL);
    const char *settings = settings_of(draft, action), *usually = usual_conditions(draft, action);
    lua_line(out, 0, "\naction(\"%s\", {", action->name);
    if (*settings)
        lua_line(out, 2, "%s,", settings);
    if (sending.needs)
        lua_line(out, 2, "when = function() return %s end,", sending.needs);
    if (*usually)
        lua_line(out, 2, "usually = function() return %s end,", usually);
    if (sending.params)
        lua_line(out, 2, "params = { %s },", sending.params);
    const char *head = sending.params ? "run = function(p)" : "run = function()";
    if (!changes_room && strlen(statement) < LONGEST_ONE_LINER) {
        lua_line(out, 2, "%s %s end,", head, statement);
    } else {
        lua_line(out, 2, "%s", head);
        lua_line(out, 4, "%s", statement);
        if (action->role == ROLE_ENTER)
            lua_line(out, 4, "entered_room(%s)", draft_use(draft, model->entry_code));
        if (action->role == ROLE_LEAVE)
            lua_line(out, 4, "leave_room()");
        if (action->role == ROLE_LEAVE && !(model->has_rooms && model->recording->player_count > 1))
            lua_line(out, 4, "after(0.2, new_match)");
        lua_line(out, 2, "end,");
    }
    lua_line(out, 0, "})");
}

static void print_automatic_send(struct draft *draft, struct buffer *out,
                                 const struct action *action)
{
    struct sending sending = {draft, .example = action->kind->places[0]};
    const char *statement = draft_send(&sending, NULL);
    double interval = action->kind->interval ? action->kind->interval : USUAL_HEARTBEAT;
    if (action->role == ROLE_AUTO_REPLY)
        lua_line(out, 0, "\non%s = function() %s end",
                 lua_index(arena_of(draft), action->after->type), statement);
    else
        lua_line(out, 0, "\nevery(%.2g, function() %s end)",
                 action->role == ROLE_HEARTBEAT ? fmax(interval, 0.1) : fmax(interval, 1),
                 statement);
}

static void print_connection_actions(struct draft *draft, struct buffer *out)
{
    const struct model *model = draft->model;
    lua_line(out, 0, "\n-- Agents come and go, as players do.");
    if (model->has_rooms && model->recording->player_count > 1)
        lua_line(out, 0, "action(\"enter\", { where = \"lobby\", every = 1, run = %s })",
                 model->can_reenter ? "enter" : "function() new_match() end");
    if (model->resume.count)
        lua_line(out, 0, "action(\"drop\", { every = %d, run = function() reconnect(0.3) end })",
                 LEAVING_EVERY);
    if (model->recording->player_count > 1)
        lua_line(out, 0, "action(\"close\", { every = %d, run = function() new_match() end })",
                 LEAVING_EVERY);
    lua_line(out, 0, "function on_close() new_match(1) end");
}

void draft_actions(struct draft *draft, struct buffer *out)
{
    EACH (action, draft->model->actions, draft->model->action_count) {
        bool is_automatic = action->role == ROLE_AUTO_REPLY || action->role == ROLE_HEARTBEAT;
        if (!is_automatic && !(action->role == ROLE_ENTER && draft->model->entry_code->is_list))
            print_action(draft, out, action);
        /* The server may take a move that is sent at a steady rate for a heartbeat. */
        if (is_automatic || (action->kind->interval && action->kind->interval < SLOWEST_INPUT &&
                             action->role == ROLE_MOVE && !action->turn.variable))
            print_automatic_send(draft, out, action);
    }
    print_connection_actions(draft, out);
}
