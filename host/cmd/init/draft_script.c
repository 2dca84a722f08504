/* Prints the Lua script: settings, tracked values, login and actions. */
#include "cmd/init/draft.h"

#include "base/secrets.h"
#include "base/text.h"

static const char *type_place(struct arena *arena, const struct type_place *place)
{
    struct buffer paths = {0};
    EACH (path, place->paths, place->count)
        lua_list_add(&paths, "%s",
                     place->count == 1 && text_is_digits(path) ? path : lua_quoted(arena, path));
    return arena_printf(arena, place->count > 1 ? "{ %s }" : "%s", arena_take(arena, &paths));
}

static void add_codec_settings(struct arena *arena, struct buffer *settings, const char *packed)
{
    struct buffer others = {0};
    ST_EACH (setting, or_empty(packed)) {
        const char *name = arena_copy(arena, setting, strcspn(setting, "=")),
                   *value = or_empty(strchr(setting, '='));
        value += *value == '=';
        if (st_list_has("batch\0mixed\0", name))
            lua_list_add(settings, "%s = true", name);
        else if (strcmp(name, "version") == 0 && text_is_digits(value))
            lua_list_add(settings, "version = %s", value);
        else
            lua_list_add(
                st_list_has("separator\0ending\0sends\0receives\0", name) ? settings : &others,
                "%s%s", lua_key(arena, value_of_string(arena, name)), lua_quoted(arena, value));
    }
    if (others.size)
        lua_list_add(settings, "settings = { %s }", arena_take(arena, &others));
}

static void print_game(struct draft *draft)
{
    const struct model *model = draft->model;
    struct arena *arena = arena_of(draft);
    struct buffer all = {0};
    buffer_printf(&all, "guesses = true, codec = \"%s\"", draft->decoded->plugin->is.name);
    if (draft->schema_path)
        buffer_printf(&all, ", proto = %s", lua_quoted(arena, draft->schema_path));
    add_codec_settings(arena, &all, draft->decoded->codec.settings);
    if (model->received_type.count)
        buffer_printf(&all, ", type = %s", type_place(arena, &model->received_type));
    else if (draft->schema_path)
        buffer_add_text(&all, ", type = \"type\"");
    if (model->sent_type.count)
        buffer_printf(&all, ", sent_type = %s", type_place(arena, &model->sent_type));
    if (model->request_id)
        buffer_printf(&all, ", request_id = %s, answer_id = %s",
                      lua_quoted(arena, model->request_id), lua_quoted(arena, model->answer_id));
    if (model->group_size > 1)
        buffer_printf(&all, ", group_size = %u", model->group_size);
    if (model->resume.count)
        buffer_add_text(&all, ", resumes = true");
    if (model->roster.players)
        buffer_printf(&all, ", reconnect_window = %.0f", model->roster.reconnect_window);
    if (model->roster.ids_per_room)
        buffer_add_text(&all, ", ids_per_room = true");
    lua_line(&draft->script, 0, "game { %s }", arena_take(arena, &all));
    if (model->roster.players && model->roster.reconnect_window == UNKNOWN_RECONNECT_WINDOW)
        lua_line(&draft->script, 0,
                 "-- No recorded player closed its connection and was then removed. To find "
                 "players who stay "
                 "listed after they drop, set reconnect_window to the seconds that the game waits "
                 "for them.");
    if (draft->decoded->has_bare_text)
        lua_line(&draft->script, 0,
                 "function on_text() end -- the server also sends text that is not JSON");
}

#define REFUSING_WORDS "error\0err\0rejected\0denied\0refused\0invalid\0"

/* Recorded players are seldom refused, so an answer that is unlike theirs is a refusal. */
static void print_usual_answers(struct draft *draft)
{
    struct model *model = draft->model;
    const st_value **types = NULL;
    size_t count = 0;
    uint32_t null_first = 0, others = 0;
    EACH (kind, model->kinds, model->kind_count) {
        EACH (at, kind->places, kind->is_answer && kind->via == VIA_MESSAGE ? kind->count : 0) {
            const st_value *first = value_at(at->args, 0),
                           *type = at->packet_id ? NULL : type_of_message(model, at);
            null_first += at->packet_id && first && first->type == ST_NULL;
            others += value_type(first) != ST_NULL && (!value_text(first) || at->args->size > 1);
            if (type && value_text(type) && !name_has_word(type->text, REFUSING_WORDS) &&
                !ANY(known, types, count, value_equal(known, type)))
                ADD(model, types, count) = type;
        }
    }
    /* Where each request has its own type of answer, a new type says nothing. */
    if (count == 1 && model->received_type.count)
        lua_line(&draft->script, 2, "answers = { %s },", lua_literal(arena_of(draft), types[0]));
    if (null_first && !others)
        lua_line(&draft->script, 2, "error_first = true,");
}

/* An answer that is a list, as in MessagePack-RPC, has a place for an error, which is mostly null.
 */
static void print_error_place(struct draft *draft)
{
    enum { LONGEST_ANSWER = 5 };
    uint32_t answers = 0, nulls[LONGEST_ANSWER] = {0};
    EACH (kind, draft->model->kinds, draft->model->kind_count) {
        EACH (at, kind->places, kind->is_answer && kind->via == VIA_MESSAGE ? kind->count : 0) {
            const st_value *answer = at->packet_id ? NULL : value_at(at->args, 0);
            answers++;
            for (uint32_t i = 0;
                 answer && answer->type == ST_ARRAY && i < MIN(answer->size, LONGEST_ANSWER); i++)
                nulls[i] += value_at(answer, i)->type == ST_NULL;
        }
    }
    uint32_t most = 0;
    for (uint32_t i = 0; i < LONGEST_ANSWER; i++)
        most = nulls[i] > nulls[most] ? i : most;
    if (nulls[most] * 10 > answers * 7)
        lua_line(&draft->script, 2, "error_at = %u,", most + 1);
}

static void print_refusals(struct draft *draft)
{
    struct arena *arena = arena_of(draft);
    struct buffer known = {0}, refusing = {0};
    buffer_add_text(&refusing, or_empty(draft->refusal_types));
    EACH (kind, draft->model->kinds, draft->model->kind_count) {
        if (kind->sent || kind->is_answer)
            continue;
        bool refuses = name_has_word(kind->name, REFUSING_WORDS);
        lua_list_add(refuses ? &refusing : &known, "%s", lua_literal(arena, kind->type));
    }
    lua_line(&draft->script, 0,
             "\n-- Agents do not know the rules, so a refusal is no finding unless it shows an "
             "exception. A type that no "
             "recording has counts as a refusal if it is named like one, or answers an action.");
    lua_line(&draft->script, 0, "refusals {%s", draft->logs_outcomes ? " log = true," : "");
    const char *types = arena_take(arena, &refusing);
    if (*types)
        lua_line(&draft->script, 2, "types = { %s },", types);
    lua_line(&draft->script, 2, "other_than = { %s },", arena_take(arena, &known));
    print_usual_answers(draft);
    print_error_place(draft);
    lua_line(&draft->script, 0, "}\n");
}

static const char FLAT_LIST[] =
    "-- Turns a step such as \"2+3\" into the paths of items 2, 5, 8 and so on, for 200 records.\n"
    "local function flat_list(...)\n"
    "  local paths = {}\n"
    "  for _, path in ipairs { ... } do\n"
    "    for i = 0, path:find(\"%d%+%d\") and 199 or 0 do\n"
    "      paths[#paths + 1] = path:gsub(\"(%d+)%+(%d+)\", function(first, width) return first + i "
    "* width end)\n"
    "    end\n"
    "  end\n"
    "  return paths\n"
    "end\n\n";

static bool reads_records(const struct rule *rule)
{
    return rule->slot && rule->slot->is_in_record;
}

/* A flat list takes many paths, so it is set by clearing it and adding each. */
static bool is_printed_under(const struct rule *rule, enum verb verb)
{
    return rule->verb == VERB_SET && reads_records(rule) ? verb == VERB_CLEAR || verb == VERB_ADD
                                                         : verb == rule->verb;
}

static const char *rules_of(struct arena *arena, const struct variable *variable, enum verb verb)
{
    struct buffer all = {0};
    EACH (rule, variable->rules, variable->rule_count) {
        struct buffer paths = {0};
        uint32_t alike = 0;
        bool is_first = is_printed_under(rule, verb), is_flat = false;
        EACH (other, variable->rules, is_first && verb != VERB_CLEAR ? variable->rule_count : 0) {
            if (!is_printed_under(other, verb) || !value_equal(other->kind->type, rule->kind->type))
                continue;
            is_first &= other >= rule;
            is_flat |= reads_records(other);
            alike++;
            lua_list_add(&paths, "%s", lua_quoted(arena, other->slot->path));
        }
        const char *listed = arena_take(arena, &paths);
        if (is_first)
            lua_list_add(&all, "%s",
                         verb == VERB_CLEAR
                             ? lua_literal(arena, rule->kind->type)
                             : arena_printf(arena,
                                            is_flat     ? "%sflat_list(%s)"
                                            : alike > 1 ? "%s{ %s }"
                                                        : "%s%s",
                                            lua_key(arena, rule->kind->type), listed));
    }
    return arena_take(arena, &all);
}

static void print_tracking(struct draft *draft, const struct variable *variable)
{
    static const char *const verbs[] = {"set", "add", "remove", "clear"};
    struct arena *arena = arena_of(draft);
    struct buffer all = {0};
    for (enum verb verb = VERB_SET; verb <= VERB_CLEAR; verb++) {
        const char *rules = rules_of(arena, variable, verb);
        if (*rules)
            lua_list_add(&all, "%s = { %s }", verbs[verb], rules);
    }
    if (all.size && variable->source == SOURCE_SERVER &&
        secrets_name_suggests_one(variable->name) && !variable->is_list)
        lua_list_add(&all, "secret = true");
    if (all.size)
        lua_line(&draft->script, 0, "track(\"%s\", { %s })", variable->name,
                 arena_take(arena, &all));
}

static void print_comparing(struct draft *draft)
{
    const struct roster *roster = &draft->model->roster;
    const char *call =
        roster->has_watchers ? "compare_players { watchers = true }" : "compare_players()";
    if (roster->players && roster->is_sure)
        lua_line(&draft->script, 0, "%s", call);
    else if (roster->players)
        lua_line(
            &draft->script, 0,
            "-- Agents' lists of players are not compared, since %s. Once they are right, add: %s",
            roster->evidence, call);
    else
        lua_line(&draft->script, 0,
                 "-- No message was seen to list a room's players. If one does, track "
                 "\"player_id\" and \"players\", and add: compare_players()");
}

void draft_script(struct draft *draft)
{
    const struct model *model = draft->model;
    struct buffer login = {0}, actions = {0}, secrets = {0};
    const struct variable *always[] = {model->player_id, model->room, model->roster.players};
    EACH (variable, always, COUNT_OF(always))
        if (variable)
            draft_use(draft, variable);
    draft_actions(draft, &actions);
    draft_login(draft, &login);
    lua_line(&draft->script, 0,
             "-- Drafted by swarmtest init from %u player%s. Correct any guess; docs/lua.md has "
             "each call.",
             model->recording->player_count, plural(model->recording->player_count));
    print_game(draft);
    print_refusals(draft);
    if (ANY(variable, draft->used, draft->used_count,
            ANY(rule, variable->rules, variable->rule_count, reads_records(rule))))
        buffer_add_text(&draft->script, FLAT_LIST);
    EACH (variable, draft->used, draft->used_count)
        print_tracking(draft, variable);
    print_comparing(draft);
    ST_EACH (name, buffer_text(&draft->secrets))
        lua_list_add(&secrets, "%s = option(\"%s\")", name, name);
    if (secrets.size)
        lua_line(&draft->script, 0, "\nlocal secrets = { %s }", secrets.data);
    buffer_printf(&draft->script, "\n%s%s", login.data, actions.data);
    buffer_free(&login);
    buffer_free(&actions);
    buffer_free(&secrets);
}

void draft_free(struct draft *draft)
{
    buffer_free(&draft->script);
    buffer_free(&draft->ini);
    buffer_free(&draft->secrets);
    buffer_free(&draft->environment);
    buffer_free(&draft->other_hosts);
}
