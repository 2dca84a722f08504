/* Finds the files that one path stands for. */
#pragma once

#include "base/arena.h"

struct log_files {
    const char **paths;
    size_t count;
};

/* A folder gives its logs at any depth. A Claude Code session brings its subagents' files. */
bool log_files_find(struct arena *arena, const char *path, struct log_files *files,
                    struct error *error);
