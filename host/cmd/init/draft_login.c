/* Prints the login, and the steps to open, join or resume a room. */
#include "cmd/init/draft.h"

static const char *lines_of(struct draft *draft, int indent, const struct route *steps)
{
    struct buffer out = {0};
    EACH (step, steps->all, steps->count) {
        struct sending sending = {draft, .example = step->example};
        bool is_message = step->example->via == VIA_MESSAGE;
        lua_line(&out, indent, "%s", draft_send(&sending, is_message ? step->awaited : NULL));
        if (step->awaited && !is_message && !step->awaited->is_answer &&
            strcmp(step->awaited->name, UNTYPED) != 0)
            lua_line(&out, indent, "expect(%s)", lua_literal(arena_of(draft), step->awaited->type));
    }
    return arena_take(arena_of(draft), &out);
}

static void print_roles(struct draft *draft, struct buffer *out)
{
    const struct model *model = draft->model;
    buffer_printf(out, "local function open_room()\n%send\n\n", lines_of(draft, 2, &model->open));
    buffer_printf(out, "local function join_room()\n%send\n\n", lines_of(draft, 2, &model->join));
    struct buffer shared = {0};
    EACH (variable, draft->used, draft->used_count) {
        if (variable->source == SOURCE_HOST)
            buffer_printf(&shared, ", \"%s\"", variable->name);
    }
    lua_line(out, 0, "-- The first agent of each group opens a room, and the others join it.");
    lua_line(out, 0, "local function enter()\n  open_or_join(open_room, join_room%s)",
             arena_take(arena_of(draft), &shared));
}

static void print_enter(struct draft *draft, struct buffer *out)
{
    const struct model *model = draft->model;
    const struct variable *code = model->entry_code;
    const char *room = code ? draft_use(draft, code) : NULL;
    if (model->open.count) {
        print_roles(draft, out);
    } else {
        lua_line(out, 0, "local function enter()");
        if (code && code->is_list)
            lua_line(out, 2, "local room = chosen_by_group(known(\"%s\"))", code->name);
        buffer_add_text(out, lines_of(draft, 2, &model->join));
    }
    if (code)
        lua_line(out, 2, "entered_room(%s)", code->is_list ? "room" : room);
    lua_line(out, 0, "end\n");
}

static void print_generated(struct draft *draft, struct buffer *out,
                            const struct variable *variable)
{
    struct arena *arena = arena_of(draft);
    const char *text = value_text(variable->example);
    const char *example =
        text && text_may_hold_secret(text) ? "\"name\"" : lua_literal(arena, variable->example);
    const char *value =
        variable->form ? arena_printf(arena, "random_id(%s)", lua_quoted(arena, variable->form))
        : variable->is_fixed
            ? example
            : arena_printf(arena, "unique_to_%s(%s)",
                           variable->source == SOURCE_GROUP ? "group" : "agent", example);
    if (variable->form && variable->example->type == ST_NUMBER)
        value = arena_printf(arena, "tonumber(%s)", value);
    draft->reads_accounts |= variable->account != NULL;
    lua_line(out, 2, "state.%s = %s%s", variable->name,
             variable->account ? arena_printf(arena, "credentials.%s or ", variable->account) : "",
             value);
    if (variable == draft->model->player_id)
        lua_line(out, 2, "keep_as(\"player_id\", state.%s)", variable->name);
}

void draft_login(struct draft *draft, struct buffer *out)
{
    const struct model *model = draft->model;
    const char *steps = lines_of(draft, 2, &model->login);
    if (model->join.count)
        print_enter(draft, out);
    const char *resume = lines_of(draft, 4, &model->resume);
    lua_line(out, 0, "function login()");
    if (*resume)
        buffer_printf(out, "  if agent.resuming then\n%s    return\n  end\n", resume);
    EACH (variable, draft->used, draft->used_count)
        if (variable->source == SOURCE_AGENT || variable->source == SOURCE_GROUP)
            print_generated(draft, out, variable);
    buffer_add_text(out, steps);
    if (model->join.count)
        lua_line(out, 2, "enter()");
    if (!model->entry_code && (model->room || model->roster.players))
        lua_line(out, 2, model->room ? "known(\"room_id\")" : "entered_room()");
    lua_line(out, 0, "end");
}
