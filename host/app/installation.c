#include "app/installation.h"

#include "base/file.h"

#include <limits.h>
#include <unistd.h>

static const char *beside_or_under_prefix(struct arena *arena, const char *beside,
                                          const char *under_prefix)
{
    char program[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return beside;
    const char *folder = path_folder(arena, program);
    const char *installed = path_join(arena, path_folder(arena, folder), under_prefix);
    return folder_exists(installed) ? installed : path_join(arena, folder, beside);
}

const char *installation_folder(struct arena *arena, const char *part)
{
    return beside_or_under_prefix(arena, part, path_join(arena, "lib/swarmtest", part));
}

const char *installation_sdk(struct arena *arena)
{
    return beside_or_under_prefix(arena, "sdk", "include/swarmtest");
}
