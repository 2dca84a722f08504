#include "plugin/meter.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_US = 1000, MOST_PLUGINS = 64 };

static _Thread_local struct meter {
    struct guard *guard;
    timer_t timer;
    struct usage {
        _Atomic(const char *) plugin;
        _Atomic uint64_t periods;
    } usages[MOST_PLUGINS + 1]; /* the first is the host's */
} meter;

static struct usage *usage_of(struct meter *own, const char *plugin)
{
    struct usage *usage = own->usages + (plugin != NULL);
    while (plugin && usage->plugin && usage->plugin != plugin && usage < own->usages + MOST_PLUGINS)
        usage++;
    return usage;
}

/* The signal carries the meter, since first touching thread-local data here is unsafe. */
static void on_period(int number, siginfo_t *info, void *context)
{
    struct meter *own = info->si_value.sival_ptr;
    (void)number, (void)context;
    if (info->si_code != SI_TIMER || !own->guard)
        return;
    const char *plugin = own->guard->serving ? NULL : own->guard->plugin;
    struct usage *usage = usage_of(own, plugin);
    usage->plugin = plugin;
    usage->periods += 1 + (uint64_t)info->si_overrun;
}

void meter_start(struct guard *guard)
{
    const struct timespec period = {.tv_nsec = PERIOD_US * 1000L};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, .sigev_value.sival_ptr = &meter};
    event._sigev_un._tid = gettid();
    meter = (struct meter){0};
    sigaction(SIGPROF,
              &(struct sigaction){.sa_sigaction = on_period, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &meter.timer) != 0)
        return;
    meter.guard = guard;
    timer_settime(meter.timer, 0, &(struct itimerspec){period, period}, NULL);
}

uint64_t meter_read_us(const char *plugin)
{
    const struct usage *usage = usage_of(&meter, plugin);
    return usage->plugin == plugin ? usage->periods * PERIOD_US : 0;
}

void meter_stop(void)
{
    if (meter.guard)
        timer_delete(meter.timer);
    meter.guard = NULL;
}
