/* Prints the statement that sends one message, makes one HTTP call, or connects. */
#include "cmd/init/draft.h"

#include <ctype.h>

static const struct slot *part_of(const struct sending *sending, const char *key)
{
    const struct slot *root = sending->example->kind->roots[0];
    return FIND(child, root->children, root->child_count,
                strcmp(child->step, key) == 0 && slot_value_at(child, sending->example));
}

static const char *value_of_part(struct sending *sending, const struct slot *part)
{
    return draft_value(sending, part, slot_value_at(part, sending->example));
}

static void add_field(struct sending *sending, struct buffer *fields, const char *key)
{
    const struct slot *part = part_of(sending, key);
    if (part)
        lua_list_add(fields, "%s = %s", key, value_of_part(sending, part));
}

static void add_escaped(struct buffer *url, const char *text)
{
    for (; *text; text++)
        buffer_printf(url,
                      isalnum((unsigned char)*text) || strchr("-._~:@", *text) ? "%c" : "%%%02X",
                      (unsigned char)*text);
}

/* An expression for the URL. `fixed` gets the path up to its first part that is not fixed. */
static const char *url_of(struct sending *sending, const char *start, const char **fixed)
{
    struct arena *arena = arena_of(sending->draft);
    const struct slot *path = part_of(sending, "path");
    struct buffer out = {0}, plain = {0};
    buffer_add_text(&plain, start);
    *fixed = NULL;
    EACH (step, path->children, path->child_count) {
        const st_value *value = slot_value_at(step, sending->example);
        buffer_add_char(&plain, '/');
        if (!slot_is_learned(step)) {
            add_escaped(&plain, value ? value->text : "");
            continue;
        }
        const char *before = arena_take(arena, &plain);
        *fixed = *fixed ? *fixed : before;
        buffer_printf(&out, "%s%s .. http.escape(%s)", out.size ? " .. " : "",
                      lua_quoted(arena, before), value_of_part(sending, step));
    }
    const char *rest = arena_take(arena, &plain);
    *fixed = *fixed ? *fixed : rest;
    if (*rest)
        buffer_printf(&out, "%s%s", out.size ? " .. " : "", lua_quoted(arena, rest));
    return arena_take(arena, &out);
}

static const char *connect_statement(struct sending *sending)
{
    struct draft *draft = sending->draft;
    struct buffer fields = {0};
    const char *fixed = NULL, *url = url_of(sending, "", &fixed);
    draft->url_path = draft->url_path ? draft->url_path : fixed;
    if (slot_is_learned(part_of(sending, "path")) || strcmp(fixed, draft->url_path) != 0)
        buffer_printf(&fields, "url = %s", url);
    ST_EACH (key, "query\0headers\0namespace\0auth\0method\0room\0options\0")
        add_field(sending, &fields, key);
    const struct slot *protocols = part_of(sending, "subprotocols");
    if (protocols)
        lua_list_add(&fields, "subprotocols = join_parts(\", \", %s)",
                     value_of_part(sending, protocols));
    const char *all = arena_take(arena_of(draft), &fields);
    return *all ? arena_printf(arena_of(draft), "connect { %s }", all) : "connect()";
}

static const char *http_statement(struct sending *sending, const struct exchange *call)
{
    struct draft *draft = sending->draft;
    struct arena *arena = arena_of(draft);
    const st_value *request = value_at(call->args, 0);
    const char *origin = value_text(value_get(request, "origin")), *fixed = NULL;
    const char *method = identifier_from(arena, value_get(request, "method")->text);
    struct buffer arguments = {0}, options = {0};
    buffer_add_text(&arguments, url_of(sending, origin ? origin : "", &fixed));
    if (origin)
        list_add_once(&draft->other_hosts, strstr(origin, "://") + strlen("://"));
    draft->gets_cookies |= call->sets_cookie;
    const struct slot *body = part_of(sending, "body");
    if (*method == 'p')
        lua_list_add(&arguments, "%s", body ? value_of_part(sending, body) : "nil");
    if (call->encoding && body)
        buffer_printf(&options, "%s = true", call->encoding);
    if (ANY(at, call->kind->places, call->kind->count, at->follows))
        lua_list_add(&options, "follow = true");
    add_field(sending, &options, "query");
    add_field(sending, &options, "headers");
    lua_list_add(&options, "name = %s", lua_literal(arena, call->kind->type));
    return arena_printf(arena, "http.%s(%s, { %s })", method, arena_take(arena, &arguments),
                        arena_take(arena, &options));
}

const char *draft_send(struct sending *sending, const struct kind *awaited)
{
    struct arena *arena = arena_of(sending->draft);
    const struct exchange *example = sending->example;
    if (example->via != VIA_MESSAGE)
        return example->via == VIA_HTTP ? http_statement(sending, example)
                                        : connect_statement(sending);
    struct buffer arguments = {0};
    bool is_request = example->packet_id != NULL;
    if (awaited)
        lua_list_add(&arguments, "%s",
                     awaited->is_answer ? "true" : lua_literal(arena, awaited->type));
    if (example->name)
        lua_list_add(&arguments, "%s", lua_literal(arena, example->name));
    EACH (root, example->kind->roots, example->kind->root_count)
        if (slot_value_at(root, sending->example))
            lua_list_add(&arguments, "%s", value_of_part(sending, root));
    const char *all = arena_take(arena, &arguments);
    bool is_table = !awaited && !example->name && *all == '{';
    return arena_printf(arena, is_table ? "%s %s" : "%s(%s)",
                        awaited      ? "send_step"
                        : is_request ? "send_request"
                                     : "send",
                        all);
}
