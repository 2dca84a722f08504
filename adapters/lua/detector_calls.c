/* The calls that only a detector makes. */
#include "analyses.h"
#include "host_calls.h"
#include "values.h"

#include <introspect.h>

static int checked(lua_State *lua)
{
    lua_Integer count = luaL_optinteger(lua, 1, 1);
    st_checked(context_of(lua), count > 0 ? (uint64_t)count : 0);
    return 0;
}

static int not_checked(lua_State *lua)
{
    st_not_checked(context_of(lua), luaL_checkstring(lua, 1));
    return 0;
}

static int game_state(lua_State *lua)
{
    value_push(lua, st_state(context_of(lua)));
    return 1;
}

static int fact(lua_State *lua)
{
    value_push(lua, st_fact(context_of(lua), luaL_checkstring(lua, 1)));
    return 1;
}

static int confirm(lua_State *lua)
{
    lua_pushinteger(lua, st_confirm(context_of(lua), luaL_checkstring(lua, 1), NULL));
    return 1;
}

static int share(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    const char *json = st_to_json(ctx, value_take(lua, 1));
    st_add_to_sample(ctx, json, strlen(json));
    return 0;
}

static void push_view(lua_State *lua, st_ctx *ctx, const st_view *view, const st_value *sample)
{
    value_push(lua,
               ST_FIELDS(ctx, {"agent", st_int(ctx, view->agent)},
                         {"playing", st_bool(ctx, view->phase == ST_PLAYING)},
                         {"player_id", st_text(ctx, view->player_id)},
                         {"room", st_text(ctx, view->room)},
                         {"players", st_array_of_list(ctx, view->players)}, {"sample", sample}));
}

static int own_view(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    if (ctx->view)
        push_view(lua, ctx, ctx->view, NULL);
    return ctx->view != NULL;
}

/* Returns the sampled views, leaving out those that must not be checked. */
static int sampled_views(lua_State *lua)
{
    st_ctx *ctx = context_of(lua);
    lua_newtable(lua);
    for (uint32_t agent = 0, count = 0; agent < ctx->run->agent_count; agent++) {
        const st_view *view = st_view_of(ctx, agent);
        if (!view || view->phase != ST_PLAYING || view->unreliable)
            continue;
        uint64_t size = 0;
        void *mark = st_scratch_mark(ctx);
        const char *json = st_sample_of(ctx, agent, &size);
        push_view(lua, ctx, view, json ? st_from_json(ctx, json, size) : NULL);
        lua_rawseti(lua, -2, ++count);
        st_scratch_rewind(ctx, mark);
    }
    return 1;
}

static int analysis(lua_State *lua)
{
    static const char *const names[] = {"graph", "groupThink", "deadlock", "cost", NULL};
    st_ctx *ctx = context_of(lua);
    value_push(lua, analysis_value(ctx, luaL_checkoption(lua, 1, NULL, names)));
    return 1;
}

const luaL_Reg detector_calls[] = {{"checked", checked},       {"not_checked", not_checked},
                                   {"game_state", game_state}, {"fact", fact},
                                   {"confirm", confirm},       {"share", share},
                                   {"view", own_view},         {"sampled_views", sampled_views},
                                   {"analysis", analysis},     {0}};
