#include "app/interrupt.h"

#include "base/clock.h"
#include "base/terminal.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* Wrappers such as timeout(1) signal both us and our group, which is one request, not two. */
enum { SAME_REQUEST_US = 200 * US_PER_MS };

static _Atomic int64_t requested_us;

static void on_signal(int number)
{
    int64_t now_us = clock_steady_us(), first_us = 0;
    if (atomic_compare_exchange_strong(&requested_us, &first_us, now_us) ||
        now_us - first_us < SAME_REQUEST_US)
        return;
    terminal_wipe();
    signal(number, SIG_DFL);
    raise(number);
}

void interrupt_install(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup(1) a hang-up is ignored, and stays so. */
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

bool interrupt_requested(void)
{
    return requested_us != 0;
}
