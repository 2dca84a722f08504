#include "target/machine.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPELL_US = 500 * US_PER_MS, TASKS_PER_CORE = 2 };

/* The load averages are too slow, so it reads the field after them, as in "3/120". */
static uint64_t runnable_tasks(void)
{
    char text[128] = {0};
    int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char *slash = read(fd, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    close(fd);
    const char *field = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return field ? strtoull(field, NULL, 10) : 0;
}

int64_t machine_sample_load(struct machine_load *load, int64_t now_us, uint32_t own_threads)
{
    load->runnable += runnable_tasks();
    load->samples++;
    int64_t spell_us = now_us - load->since_us;
    if (spell_us < SPELL_US)
        return 0;
    uint64_t most = TASKS_PER_CORE * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) + own_threads;
    bool is_overloaded = load->runnable > most * load->samples;
    *load = (struct machine_load){.since_us = now_us};
    return is_overloaded ? spell_us : 0;
}
