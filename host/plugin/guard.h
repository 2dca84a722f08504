/* Notices a plugin that crashes, exits or hangs, names it, and ends the program with EXIT_ERROR. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

/* What one thread is running. */
struct guard {
    _Atomic(const char *) plugin, hook; /* NULL in the host's own code */
    _Atomic uint64_t calls;
    volatile sig_atomic_t serving; /* the host is writing to a socket for that plugin */
};

struct guarded_call {
    const char *plugin, *hook;
};

/* Saves what it can after a crash or hang. It gets a few seconds on the watchdog's thread. */
typedef void (*rescue_fn)(void *user, const char *cause);

/* Installs the signal handlers and starts the watchdog. Without it, nothing is detected. */
void guard_install(void);
void guard_set_timeout(int64_t timeout_us);
void guard_set_rescue(rescue_fn rescue, void *user);

/* The calling thread's guard. A thread that asked for one releases it before it ends. */
struct guard *guard_of_thread(void);
void guard_release_thread(void);

/* Calls nest: hand what this returns to guard_leave(). */
static inline struct guarded_call guard_enter(struct guard *guard, const char *plugin,
                                              const char *hook)
{
    struct guarded_call outer = {atomic_load_explicit(&guard->plugin, memory_order_relaxed),
                                 atomic_load_explicit(&guard->hook, memory_order_relaxed)};
    if (!outer.plugin)
        atomic_store_explicit(&guard->calls,
                              atomic_load_explicit(&guard->calls, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    atomic_store_explicit(&guard->hook, hook, memory_order_relaxed);
    atomic_store_explicit(&guard->plugin, plugin, memory_order_relaxed);
    return outer;
}

static inline void guard_leave(struct guard *guard, struct guarded_call outer)
{
    atomic_store_explicit(&guard->plugin, outer.plugin, memory_order_relaxed);
    atomic_store_explicit(&guard->hook, outer.hook, memory_order_relaxed);
}
