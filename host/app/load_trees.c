/* Which trees a run plays. */
#include "app/inputs.h"
#include "base/file.h"
#include "base/memory.h"
#include "policy/library.h"
#include "policy/repro.h"

#include <string.h>

/* Those of its agents who matter most, which are the suspect and the last to act, each get a tree.
 */
static bool add_repro(struct workspace *workspace, struct tree_pool *pool, const char *path,
                      struct error *error)
{
    struct repro repro = {0};
    const st_value *json = repro_read_head(&repro, path, error);
    bool ok = json && repro_read_steps(&repro, json, path, workspace->adapter, error);
    int64_t agents[] = {repro.suspect, ok ? repro.steps[repro.count - 1].agent : 0};
    for (size_t i = agents[0] < 0 || agents[0] == agents[1]; ok && i < COUNT_OF(agents); i++) {
        struct buffer text = {0};
        repro_write_as_tree(&repro, (uint32_t)agents[i], !st_list_has(workspace->run.chaos, "none"),
                            &text);
        tree_pool_add(pool, SAVED,
                      tree_parse(path, text.data, workspace->adapter, workspace->session, error),
                      workspace->session);
        buffer_free(&text);
    }
    repro_free(&repro);
    return ok;
}

static bool add_folder(struct workspace *workspace, struct tree_pool *pool, enum tree_source source,
                       const char *folder, struct error *error)
{
    struct library library = {.folder = folder};
    bool ok = library_open(&library, false, error);
    for (const struct library_entry *entry = library.entries;
         ok && entry < library.entries + library.count; entry++) {
        const char *origin = value_text(value_get(entry->json, "origin"));
        if (is_a_repro(entry->json))
            ok = add_repro(workspace, pool, entry->path, error);
        else if (!workspace->run.no_llm || !origin || strcmp(origin, "llm") != 0)
            ok = tree_pool_add(pool, source, tree_load(entry->path, workspace->session, error),
                               workspace->session);
    }
    library_close(&library);
    return ok;
}

/* A tree that suits another game is puzzling when it was the INI file that chose this one. */
static bool fail_with_game_origin(const struct workspace *workspace, struct error *error)
{
    const struct setting *game = settings_find(&workspace->settings, "run", "game");
    struct error cause = *error;
    return game && game->folder &&
           fail(error, "%s (the game is %s, from %s)", cause.text, game->value, game->origin);
}

bool load_trees(struct workspace *workspace, struct session *session, struct tree_pool *pool,
                struct error *error)
{
    struct arena *arena = &workspace->settings.arena;
    const struct run_options *run = &workspace->run;
    const struct setting **given = workspace_repeated(workspace, "tree");
    tree_pool_find_free_actions(pool, session);
    if ((*given != NULL) + run->regression_only + run->explore_only > 1)
        return fail(
            error,
            "--tree, --regression-only and --explore-only each choose the trees, so give only one");
    for (const struct setting **tree = given; *tree; tree++)
        if (!tree_pool_add(
                pool, HANDWRITTEN,
                tree_load(path_join(arena, (*tree)->folder, (*tree)->value), session, error),
                session))
            return fail_with_game_origin(workspace, error);
    if (*given)
        return true;

    const struct plugin *game = workspace->adapter;
    const char *own = arena_printf(arena, "%s/%s/trees", path_folder(arena, game->path),
                                   path_stem(arena, game->path));
    const char *library = workspace_library(workspace);
    pool->generates = !run->regression_only && pool->free_action_count;
    if (run->explore_only)
        return pool->generates || fail(error,
                                       "--explore-only: the %s adapter has no action that "
                                       "can be done with no tree to spell it out",
                                       game->is.name);
    if ((!run->regression_only && !path_same(own, library) &&
         !add_folder(workspace, pool, HANDWRITTEN, own, error)) ||
        !add_folder(workspace, pool, SAVED, library, error))
        return false;
    return !run->regression_only || pool->path_count ||
           fail(error, "--regression-only: there is no tree in %s", library);
}
