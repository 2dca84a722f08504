/* The calls that only a detector makes. */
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

static const st_value *edge_at(st_ctx *ctx, uint64_t index)
{
    const st_edge *edge = &st_graph_of(ctx)->edges[index];
    return ST_FIELDS(ctx, {"from", st_text(ctx, edge->from)}, {"to", st_text(ctx, edge->to)},
                     {"signalType", st_text(ctx, edge->type)}, {"count", st_int(ctx, edge->count)});
}

static const st_value *cycle_at(st_ctx *ctx, uint64_t index)
{
    const st_cycle *cycle = &st_deadlock_of(ctx)->cycles[index];
    return ST_FIELDS(ctx, {"agents", st_array_of_names(ctx, cycle->agents, cycle->length)},
                     {"signalTypes", st_array_of_names(ctx, cycle->types, cycle->length)},
                     {"laps", st_int(ctx, cycle->laps)},
                     {"stalled", st_bool(ctx, cycle->flags & ST_CYCLE_STALLED)});
}

static const st_value *cost_at(st_ctx *ctx, uint64_t index)
{
    const st_agent_cost *agent = &st_cost_of(ctx)->agents[index];
    return ST_FIELDS(ctx, {"agentId", st_text(ctx, agent->agent)},
                     {"signalsSent", st_int(ctx, (int64_t)agent->sent)},
                     {"signalsReceived", st_int(ctx, (int64_t)agent->received)},
                     {"amplification", st_number(ctx, agent->amplification)},
                     {"tokens", st_number(ctx, agent->usage.tokens)},
                     {"cost", st_number(ctx, agent->usage.cost)});
}

static const st_value *list_of(st_ctx *ctx, uint64_t count,
                               const st_value *(*item_at)(st_ctx *, uint64_t))
{
    const st_value **items = st_scratch(ctx, count * sizeof(const st_value *));
    for (uint64_t i = 0; i < count; i++)
        items[i] = item_at(ctx, i);
    return st_array(ctx, items, count);
}

static int analysis(lua_State *lua)
{
    static const char *const names[] = {"graph", "groupThink", "deadlock", "cost", NULL};
    st_ctx *ctx = context_of(lua);
    int which = luaL_checkoption(lua, 1, NULL, names);
    const st_groupthink *opinions = st_groupthink_of(ctx);
    if (which == ST_ANALYSIS_GRAPH)
        value_push(lua, ST_FIELDS(ctx,
                                  {"nodes", st_array_of_names(ctx, st_graph_of(ctx)->nodes,
                                                              st_graph_of(ctx)->node_count)},
                                  {"edges", list_of(ctx, st_graph_of(ctx)->edge_count, edge_at)}));
    else if (which == ST_ANALYSIS_GROUPTHINK)
        value_push(lua, ST_FIELDS(ctx, {"agreementRate", st_number(ctx, opinions->agreement_rate)},
                                  {"conformists", st_array_of_names(ctx, opinions->conformists,
                                                                    opinions->conformist_count)},
                                  {"challengers", st_array_of_names(ctx, opinions->challengers,
                                                                    opinions->challenger_count)}));
    else if (which == ST_ANALYSIS_DEADLOCK)
        value_push(lua, ST_FIELDS(ctx, {"cycles",
                                        list_of(ctx, st_deadlock_of(ctx)->cycle_count, cycle_at)}));
    else
        value_push(lua,
                   ST_FIELDS(ctx, {"agents", list_of(ctx, st_cost_of(ctx)->agent_count, cost_at)}));
    return 1;
}

const luaL_Reg detector_calls[] = {{"checked", checked},       {"not_checked", not_checked},
                                   {"game_state", game_state}, {"fact", fact},
                                   {"confirm", confirm},       {"share", share},
                                   {"view", own_view},         {"sampled_views", sampled_views},
                                   {"analysis", analysis},     {0}};
