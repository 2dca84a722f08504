/* One Lua state for each thread, in which each agent has its own instance of the script. */
#pragma once

#include "heap.h"

#include <detector.h>

#include <lauxlib.h>

/* One thread's Lua state. Initialise it with zeroes. */
struct vm {
    lua_State *lua;
    st_ctx *ctx;               /* the innermost hook's context; NULL while the script is loading */
    const st_message *message; /* the message being handled, or NULL */
    int runtime, hooks, instance; /* registry references; `instance` is `runtime.self` */
    struct heap heap;
    int64_t steps_left;
    bool failed;
};

/* What `ctx->agent` and `ctx->swarm` point to. */
struct instance {
    int reference;
    /* A type of message that the script has just ignored, and so will until it next runs. */
    char ignored_type[28];
};

/* What `ctx->data` points to. */
struct script {
    st_plugin plugin;
    const char *path, *text;
    const char *type_key; /* set where a JSON frame is one message, with its type under this key */
    struct vm describer;  /* the state that loaded the script; owns all that `plugin` points to */
};

/* One call of a hook in the Lua runtime. `push` and `take` are optional. */
struct lua_call {
    const char *hook;
    int (*push)(lua_State *lua, const struct lua_call *call); /* returns the argument count */
    void (*take)(lua_State *lua, struct lua_call *call);      /* reads the result off the stack */
    const void *pointer;
    const char *text;
    int64_t number;
    const void *result;
    const st_message *message;
    /* Skips the step limit on the main thread. The runtime must then call host.count_steps() before
     * it runs script code there. */
    bool uncounted;
};

struct vm *vm_of(lua_State *lua);
/* Runs `call` for the agent, or for the swarm. A script's error ends the run. */
void vm_call(st_ctx *ctx, struct lua_call *call);
/* Runs `call` with no agent and no host, on a fresh state. Returns the error, or NULL. */
const char *vm_describe(struct script *script, struct lua_call *call);
/* Applies the step limit to a Lua thread. Counting steps slows the thread down. */
void vm_count_steps(lua_State *thread);
/* The runtime's locate(problem, thread), which puts the script's line in front of an error. */
void vm_push_locate(lua_State *lua);
void vm_close(void *vm);
