#include "vm.h"

#include "host_calls.h"
#include "runtime_code.h"

#include <lualib.h>

enum {
    BYTES_PER_THREAD = 256 << 20,
    BYTES_PER_AGENT = 128 << 10,
    STEPS_PER_CALL = 20000000,
    STEPS_PER_BYTE = 100, /* extra steps allowed for each byte of the current message */
    STEPS_PER_COUNT = 5000,
    MESSAGE_SHOWN = 200,
};

struct vm *vm_of(lua_State *lua)
{
    return *(struct vm **)lua_getextraspace(lua);
}

static void count_steps(lua_State *lua, lua_Debug *unused)
{
    (void)unused;
    if ((vm_of(lua)->steps_left -= STEPS_PER_COUNT) < 0)
        luaL_error(lua, "the script was stopped, since it seems to loop for ever");
}

void vm_count_steps(lua_State *thread)
{
    if (!lua_gethookmask(thread))
        lua_sethook(thread, count_steps, LUA_MASKCOUNT, STEPS_PER_COUNT);
}

/* io, os and package are never opened. What a script sees of the rest is up to sandbox.lua. */
static int open_runtime(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {"_G", luaopen_base},     {"string", luaopen_string}, {"table", luaopen_table},
        {"math", luaopen_math},   {"utf8", luaopen_utf8},     {"coroutine", luaopen_coroutine},
        {"debug", luaopen_debug}, {"host", open_host_calls},  {0}};
    const struct script *script = lua_touserdata(lua, 1);
    for (const luaL_Reg *library = libraries; library->name; library++)
        luaL_requiref(lua, library->name, library->func, true);
    lua_register(lua, "require", require_runtime);
    lua_getglobal(lua, "require");
    lua_pushliteral(lua, "main");
    lua_call(lua, 1, 1);
    lua_pushstring(lua, script->path);
    lua_pushstring(lua, script->text);
    lua_pushboolean(lua, script->plugin.kind == ST_DETECTOR);
    lua_call(lua, 3, 2);
    vm_of(lua)->hooks = luaL_ref(lua, LUA_REGISTRYINDEX);
    vm_of(lua)->runtime = luaL_ref(lua, LUA_REGISTRYINDEX);
    return 0;
}

static const char *open_state(struct vm *vm, const struct script *script, uint32_t agent_count)
{
    vm->heap.limit = BYTES_PER_THREAD + (size_t)agent_count * BYTES_PER_AGENT;
    vm->steps_left = STEPS_PER_CALL;
    vm->lua = lua_newstate(heap_allocate, &vm->heap);
    if (!vm->lua)
        return "not enough memory";
    *(struct vm **)lua_getextraspace(vm->lua) = vm;
    lua_gc(vm->lua, LUA_GCGEN, 0, 0);
    lua_pushcfunction(vm->lua, open_runtime);
    lua_pushlightuserdata(vm->lua, (void *)script);
    return lua_pcall(vm->lua, 1, 0, 0) == LUA_OK ? NULL : lua_tostring(vm->lua, -1);
}

void vm_close(void *vm)
{
    if (((struct vm *)vm)->lua)
        lua_close(((struct vm *)vm)->lua);
    heap_free(&((struct vm *)vm)->heap);
}

static void push_hook(lua_State *lua, const struct vm *vm, const char *name)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, vm->hooks);
    lua_getfield(lua, -1, name);
}

/* Selects the script's instance. `*instance` is its registry reference, created on first use. */
static void make_current(lua_State *lua, struct vm *vm, int *instance)
{
    const bool is_new = !*instance;
    if (is_new) {
        lua_newtable(lua);
        *instance = luaL_ref(lua, LUA_REGISTRYINDEX);
    }
    if (vm->instance == *instance)
        return;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, vm->runtime);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, *instance);
    lua_setfield(lua, -2, "self");
    vm->instance = *instance;
    if (is_new) {
        vm_count_steps(lua);
        push_hook(lua, vm, "instantiate");
        lua_call(lua, 0, 0);
    }
}

static int call_protected(lua_State *lua)
{
    struct lua_call *call = lua_touserdata(lua, 1);
    struct vm *vm = vm_of(lua);
    struct instance described = {0};
    struct instance *instance = !vm->ctx         ? &described
                                : vm->ctx->agent ? vm->ctx->agent
                                                 : vm->ctx->swarm;
    *instance->ignored_type = '\0';
    make_current(lua, vm, &instance->reference);
    push_hook(lua, vm, call->hook);
    lua_call(lua, call->push ? call->push(lua, call) : 0, 1);
    if (call->take)
        call->take(lua, call);
    return 0;
}

void vm_push_locate(lua_State *lua)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, vm_of(lua)->runtime);
    lua_getfield(lua, -1, "locate");
    lua_remove(lua, -2);
}

static int locate_error(lua_State *lua)
{
    vm_push_locate(lua);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    return 1;
}

/* Returns an error or NULL. The error can stay on the stack, since nothing runs after it. */
static const char *run(struct vm *vm, struct lua_call *call)
{
    lua_State *lua = vm->lua;
    if (!lua_checkstack(lua, 3))
        return "not enough memory";
    lua_pushcfunction(lua, locate_error);
    lua_pushcfunction(lua, call_protected);
    lua_pushlightuserdata(lua, call);
    int status = lua_pcall(lua, 1, 0, -3);
    if (status == LUA_ERRMEM)
        return "the script was stopped, since it has used up its memory";
    if (status != LUA_OK)
        return lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1)
                                                : "an error that is not text";
    lua_pop(lua, 1);
    return NULL;
}

const char *vm_describe(struct script *script, struct lua_call *call)
{
    const char *error = open_state(&script->describer, script, 0);
    return error ? error : run(&script->describer, call);
}

static void fail(st_ctx *ctx, const char *error, const st_message *message)
{
    const char *text = !message                             ? NULL
                       : message->flags & ST_MESSAGE_BINARY ? st_to_json(ctx, message->value)
                                                            : message->data;
    st_give_up(ctx,
               st_format(ctx, "%.500s (%s%s%.*s)", error,
                         ctx->view ? st_format(ctx, "agent-%u", ctx->view->agent) : "the swarm",
                         text ? ", handling " : "", MESSAGE_SHOWN, text ? text : ""));
}

void vm_call(st_ctx *ctx, struct lua_call *call)
{
    struct vm *vm = ctx->thread;
    st_ctx *outer = vm->ctx;
    const st_message *outer_message = vm->message;
    if (vm->failed)
        return;
    vm->ctx = ctx;
    vm->message = call->message ? call->message : outer_message;
    const char *error = vm->lua ? NULL : open_state(vm, ctx->data, ctx->run->agent_count);
    if (!outer)
        vm->steps_left =
            STEPS_PER_CALL + (call->message ? STEPS_PER_BYTE * (int64_t)call->message->size : 0);
    int top = error ? 0 : lua_gettop(vm->lua);
    if (!error && !call->uncounted)
        vm_count_steps(vm->lua);
    else if (!error && !outer && lua_gethookmask(vm->lua))
        lua_sethook(vm->lua, NULL, 0, 0);
    error = error ? error : run(vm, call);
    /* Errors are ignored after chaos, since a script is not written for actions out of turn or for
     * the replies to them. */
    if (error && ctx->view && ctx->view->misbehaved && vm->lua && vm->steps_left > 0) {
        lua_settop(vm->lua, top);
        error = NULL;
    }
    if (error && !vm->failed)
        fail(ctx, error, vm->message);
    vm->failed |= error != NULL;
    vm->ctx = outer;
    vm->message = outer_message;
}
