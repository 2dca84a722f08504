#include "cmd/introspect/log_files.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <fts.h>
#include <string.h>

/* Files come before folders, so that a session is named after its main file. */
static int by_name(const FTSENT **a, const FTSENT **b)
{
    int order = ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
    return order ? order : strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_named_like_a_log(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && (!strcasecmp(ending, ".json") || !strcasecmp(ending, ".jsonl") ||
                      !strcasecmp(ending, ".ndjson") || !strcasecmp(ending, ".log"));
}

static bool add_folder(struct arena *arena, const char *folder, struct log_files *files,
                       struct error *error)
{
    FTS *walk = or_out_of_memory(
        fts_open((char *[]){arena_strdup(arena, folder), NULL}, FTS_LOGICAL, by_name));
    bool ok = true;
    for (FTSENT *found = NULL; ok && (found = fts_read(walk));) {
        if (found->fts_level && *found->fts_name == '.')
            fts_set(walk, found, FTS_SKIP);
        else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR)
            ok = fail(error, "%s: cannot be read: %s", found->fts_path, strerror(found->fts_errno));
        else if (found->fts_info == FTS_F && is_named_like_a_log(found->fts_name)) {
            const char *path = arena_strdup(arena, found->fts_path);
            ARENA_APPEND(arena, files->paths, files->count) = path;
        }
    }
    fts_close(walk);
    return ok;
}

bool log_files_find(struct arena *arena, const char *path, struct log_files *files,
                    struct error *error)
{
    if (strcmp(path, "-") != 0 && folder_exists(path))
        return add_folder(arena, path, files, error) &&
               (files->count ||
                fail(error, "%s: this folder has no .json, .jsonl, .ndjson or .log file", path));
    ARENA_APPEND(arena, files->paths, files->count) = path;
    const char *subagents =
        text_ends_with(path, ".jsonl")
            ? arena_printf(arena, "%.*s/subagents", (int)(strlen(path) - strlen(".jsonl")), path)
            : NULL;
    return !subagents || !folder_exists(subagents) || add_folder(arena, subagents, files, error);
}
