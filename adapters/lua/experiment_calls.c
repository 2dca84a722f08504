/* Hands a hunt's episodes to a script's detector, with the calls for its beliefs. */
#include "host_calls.h"

#include <experiment.h>

#define FLAG(flags, flag) st_bool(ctx, (flags) & (flag))

static const st_value *event_value(st_ctx *ctx, const st_event *event, uint64_t index)
{
    static const char *const kinds[] = {"sent", "received", "closed", "silence", "memory"};
    return ST_FIELDS(
        ctx, {"index", st_int(ctx, (int64_t)index)}, {"kind", st_text(ctx, kinds[event->kind])},
        {"agent", st_int(ctx, event->agent)},
        {"time", st_number(ctx, (double)event->time_us / 1e6)}, {"type", st_text(ctx, event->type)},
        {"value", event->value},
        {"refusal", st_bool(ctx, event->kind == ST_EVENT_RECEIVED && !st_is_news(event))},
        {"periodic", FLAG(event->flags, ST_EVENT_PERIODIC)});
}

static const st_value *step_value(st_ctx *ctx, const st_step *step, const st_value *const *events)
{
    static const char *const kinds[] = {"joins", "acts",       "sends",        "leaves",
                                        "drops", "reconnects", "stops_reading"};
    return ST_FIELDS(
        ctx, {"kind", st_text(ctx, kinds[step->kind])}, {"agent", st_int(ctx, step->agent)},
        {"player_id", st_text(ctx, step->views[step->agent]->player_id)},
        {"text", st_text(ctx, step->text)},
        {"action", *step->action ? st_text(ctx, step->action) : NULL}, {"params", step->params},
        {"how", *step->how ? st_text(ctx, step->how) : NULL}, {"value", step->value},
        {"changed", FLAG(step->flags, ST_STEP_IS_CHANGE)},
        {"together", FLAG(step->flags, ST_STEP_TOGETHER)},
        {"refused", FLAG(step->flags, ST_STEP_REFUSED)},
        {"had_effect", FLAG(step->flags, ST_STEP_HAD_EFFECT)},
        {"events", st_array(ctx, events + step->first_event, step->end_event - step->first_event)});
}

static const st_value *steps_value(st_ctx *ctx, const st_history *history)
{
    const st_value **events = st_scratch(ctx, history->event_count * sizeof(const st_value *)),
                   **steps = st_scratch(ctx, history->step_count * sizeof(const st_value *));
    for (uint64_t i = 0; i < history->event_count; i++)
        events[i] = event_value(ctx, history->events[i], i);
    for (uint64_t i = 0; i < history->step_count; i++)
        steps[i] = step_value(ctx, history->steps[i], events);
    return st_array(ctx, steps, history->step_count);
}

const st_value *experiment_value(st_ctx *ctx, const st_experiment *experiment)
{
    return ST_FIELDS(
        ctx, {"honest", st_bool(ctx, experiment->is_honest)},
        {"steps", steps_value(ctx, experiment->history)},
        {"control", experiment->control ? steps_value(ctx, experiment->control) : NULL});
}

static int learn(lua_State *lua)
{
    luaL_checktype(lua, 3, LUA_TBOOLEAN);
    st_learn(context_of(lua), luaL_checkstring(lua, 1), luaL_checkstring(lua, 2),
             lua_toboolean(lua, 3));
    return 0;
}

static int believes(lua_State *lua)
{
    uint64_t support =
        st_believes(context_of(lua), luaL_checkstring(lua, 1), luaL_checkstring(lua, 2));
    if (support)
        lua_pushinteger(lua, (lua_Integer)support);
    return support > 0;
}

const luaL_Reg experiment_calls[] = {{"learn", learn}, {"believes", believes}, {0}};
