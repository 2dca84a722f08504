/* Keeps the library small: of two trees that are much alike, the one that has found less goes. */
#include "base/hash.h"
#include "base/memory.h"
#include "policy/library.h"
#include "policy/repro.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { ALIKE_PERCENT = 80, MOST_ACTIONS = 512 };

/* What a tree does, in the order in which it is written. */
struct actions {
    uint64_t all[MOST_ACTIONS];
    size_t count;
};

static void gather(struct arena *arena, const st_value *node, struct actions *actions)
{
    const char *type = value_text(value_get(node, "type")),
               *name = value_text(value_get(node, "name"));
    if (!type || (name && strcmp(name, TREE_WAY_OUT) == 0))
        return;
    const st_value *params =
        value_size(value_get(node, "params")) ? value_get(node, "params") : NULL;
    if (name && actions->count < MOST_ACTIONS && st_list_has("action\0chaos\0", type))
        actions->all[actions->count++] = hash_text(hash_text(0, name), json_to_text(arena, params));
    gather(arena, value_get(node, "child"), actions);
    for (uint64_t i = 0; i < value_size(value_get(node, "children")); i++)
        gather(arena, value_at(value_get(node, "children"), i), actions);
}

/* Whether the longest common subsequence is over ALIKE_PERCENT of the mean length. */
static bool are_alike(const struct actions *first, const struct actions *second)
{
    size_t common[MOST_ACTIONS + 1] = {0};
    for (size_t i = 0; i < first->count; i++) {
        for (size_t j = 0, diagonal = 0; j < second->count; j++) {
            size_t above = common[j + 1];
            common[j + 1] = first->all[i] == second->all[j] ? diagonal + 1
                            : above > common[j]             ? above
                                                            : common[j];
            diagonal = above;
        }
    }
    return 200 * common[second->count] > ALIKE_PERCENT * (first->count + second->count);
}

static const st_value *found_by(const struct library_entry *entry)
{
    return entry->is_dropped || is_a_repro(entry->json) ? NULL : value_get(entry->json, "found");
}

static bool has_unique_finding(const struct library *library, const struct library_entry *entry)
{
    for (uint64_t i = 0; i < value_size(found_by(entry)); i++) {
        size_t finders = 0;
        for (const struct library_entry *other = library->entries;
             other < library->entries + library->count; other++)
            finders += value_get(found_by(other), value_key_at(found_by(entry), i)) != NULL;
        if (finders < 2)
            return true;
    }
    return false;
}

bool library_trim(struct library *library, struct error *error)
{
    struct actions *actions = must_zalloc(library->count, sizeof *actions);
    bool ok = true;
    for (size_t i = 0; i < library->count; i++)
        gather(&library->arena, library->entries[i].json, &actions[i]);
    for (size_t i = library->count; ok && i-- > 0;) {
        struct library_entry *entry = &library->entries[i];
        const char *origin = value_text(value_get(entry->json, "origin"));
        if (!origin || !st_list_has("generated\0llm\0", origin) ||
            has_unique_finding(library, entry))
            continue;
        for (size_t j = 0; j < library->count && !entry->is_dropped; j++)
            entry->is_dropped =
                j != i && !library->entries[j].is_dropped &&
                value_size(found_by(&library->entries[j])) >= value_size(found_by(entry)) &&
                are_alike(&actions[i], &actions[j]);
        if (entry->is_dropped && unlink(entry->path) != 0 && errno != ENOENT)
            ok = fail(error, "%s: cannot be deleted: %s", entry->path, strerror(errno));
    }
    free(actions);
    return ok;
}
