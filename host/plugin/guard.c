#include "plugin/guard.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_US = 100 * US_PER_MS, RESCUE_SECONDS = 3, SIGNAL_STACK_SIZE = 64 * 1024 };

struct watched {
    struct guard guard;
    struct watched *next;
    uint64_t calls_seen;
    int64_t stuck_us;
    stack_t earlier_stack;
    char stack[SIGNAL_STACK_SIZE]; /* for the handler, in case a plugin overflows the usual one */
};

/* Signals are process-wide, so this state is too. */
static struct {
    pthread_mutex_t lock;
    struct watched *threads;
    rescue_fn rescue;
    void *rescue_user;
    int64_t timeout_us;
    atomic_bool claimed, described;
    char cause[512];
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .timeout_us = 5LL * US_PER_SECOND};

static _Thread_local struct watched *this_thread;

/* Indexed by signal. Only the signals listed here are caught. */
static const char *const failures[] = {
    [SIGSEGV] = "crashed (segmentation fault)", [SIGABRT] = "aborted",
    [SIGBUS] = "crashed (bus error)",           [SIGFPE] = "crashed (arithmetic error)",
    [SIGILL] = "crashed (illegal instruction)", [SIGTRAP] = "crashed (trap)",
};

static void exit_on_alarm(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_ERROR);
}

/* Prints the failure; signal-safe. The alarm ends the program if the rescue gets stuck. */
static void describe(const struct guard *guard, const char *failure)
{
    if (atomic_exchange(&watch.claimed, true))
        return;
    const char *plugin = guard ? guard->plugin : NULL, *hook = guard ? guard->hook : NULL;
    const char *in_plugin[] = {"plugin ", plugin, " ", failure, " in ", hook, NULL};
    const char *in_host[] = {"swarmtest itself ", failure, NULL};
    size_t size = 0;
    for (const char **part = plugin ? in_plugin : in_host; *part; part++)
        for (const char *at = *part; *at && size + 1 < sizeof watch.cause; at++)
            watch.cause[size++] = *at;
    signal(SIGALRM, exit_on_alarm);
    alarm(RESCUE_SECONDS);
    file_write_all(STDERR_FILENO, "swarmtest: ", strlen("swarmtest: "));
    file_write_all(STDERR_FILENO, watch.cause, size);
    file_write_all(STDERR_FILENO, "\n", 1);
    watch.described = true;
}

static void await_rescue(const char *failure)
{
    describe(this_thread ? &this_thread->guard : NULL, failure);
    for (;;)
        pause();
}

static void on_fatal_signal(int signal_number)
{
    await_rescue(failures[signal_number]);
}

static void on_exit_call(void)
{
    if (this_thread && this_thread->guard.plugin)
        await_rescue("called exit()");
}

/* Counts polls, not the clock, so that time in which the whole process was stopped is no hang. */
static void look_for_hang(struct watched *thread)
{
    uint64_t calls = thread->guard.calls;
    bool same_call = thread->guard.plugin && calls == thread->calls_seen;
    thread->stuck_us = same_call ? thread->stuck_us + POLL_US : 0;
    thread->calls_seen = calls;
    if (thread->stuck_us < watch.timeout_us)
        return;
    struct buffer failure = {0};
    buffer_printf(&failure, "hung for more than %s", time_text(watch.timeout_us).text);
    describe(&thread->guard, failure.data);
    buffer_free(&failure);
}

static void *watchdog(void *unused)
{
    (void)unused;
    for (;;) {
        clock_sleep_us(POLL_US);
        pthread_mutex_lock(&watch.lock);
        for (struct watched *thread = watch.threads; thread; thread = thread->next)
            look_for_hang(thread);
        if (watch.described) {
            if (watch.rescue)
                watch.rescue(watch.rescue_user, watch.cause);
            _exit(EXIT_ERROR);
        }
        pthread_mutex_unlock(&watch.lock);
    }
    return NULL;
}

void guard_install(void)
{
    static bool installed;
    if (installed)
        return;
    installed = true;
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    pthread_t thread;
    if (pthread_create(&thread, NULL, watchdog, NULL) != 0) {
        notice("cannot start a thread: this machine's limit on processes is too low");
        _exit(EXIT_ERROR);
    }
    pthread_detach(thread);
    for (size_t number = 0; number < COUNT_OF(failures); number++)
        if (failures[number])
            sigaction((int)number, &action, NULL);
    atexit(on_exit_call);
}

void guard_set_timeout(int64_t timeout_us)
{
    pthread_mutex_lock(&watch.lock);
    watch.timeout_us = timeout_us;
    pthread_mutex_unlock(&watch.lock);
}

void guard_set_rescue(rescue_fn rescue, void *user)
{
    pthread_mutex_lock(&watch.lock);
    watch.rescue = rescue;
    watch.rescue_user = user;
    pthread_mutex_unlock(&watch.lock);
}

struct guard *guard_of_thread(void)
{
    if (!this_thread) {
        this_thread = must_zalloc(1, sizeof *this_thread);
        sigaltstack(&(stack_t){.ss_sp = this_thread->stack, .ss_size = SIGNAL_STACK_SIZE},
                    &this_thread->earlier_stack);
        pthread_mutex_lock(&watch.lock);
        this_thread->next = watch.threads;
        watch.threads = this_thread;
        pthread_mutex_unlock(&watch.lock);
    }
    return &this_thread->guard;
}

void guard_release_thread(void)
{
    if (!this_thread)
        return;
    pthread_mutex_lock(&watch.lock);
    struct watched **link = &watch.threads;
    while (*link != this_thread)
        link = &(*link)->next;
    *link = this_thread->next;
    pthread_mutex_unlock(&watch.lock);
    sigaltstack(&this_thread->earlier_stack, NULL);
    free(this_thread);
    this_thread = NULL;
}
