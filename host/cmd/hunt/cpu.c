#include "cmd/hunt/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_COLUMN = 3, COLUMNS = 8 };

unsigned cpu_idle_percent(struct cpu_times *last)
{
    char line[256] = "cpu";
    struct cpu_times now = {0}, before = *last;
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return 100;
    char *at = fgets(line, sizeof line, file) ? line + strlen("cpu") : NULL;
    fclose(file);
    for (int column = 0; at && column < COLUMNS; column++) {
        uint64_t ticks = strtoull(at, &at, 10);
        now.total += ticks;
        now.idle += column == IDLE_COLUMN ? ticks : 0;
    }
    *last = now;
    return now.total > before.total
               ? (unsigned)(100 * (now.idle - before.idle) / (now.total - before.total))
               : 100;
}
