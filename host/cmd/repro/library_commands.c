/* swarmtest list-trees and trim */
#include "base/text.h"
#include "cmd/repro/trial.h"
#include "policy/library.h"

static void list(struct console *console, struct library *library)
{
    for (const struct library_entry *entry = library->entries;
         entry < library->entries + library->count; entry++) {
        const st_value *found = library_found(&library->arena, entry->json);
        const char *origin = value_text(value_get(entry->json, "origin"));
        uint64_t steps = value_size(value_get(entry->json, "steps"));
        console_add(console, STYLE_BOLD, "%s", entry->path);
        if (is_a_repro(entry->json))
            console_line(console, STYLE_DIM, "  a reproduction of %s step%s",
                         count_text(steps).text, plural(steps));
        else
            console_line(console, STYLE_DIM, "  %s", origin ? origin : "handwritten");
        for (uint64_t i = 0; i < value_size(found); i++)
            console_line(console, STYLE_PLAIN, "    found %s  %s", value_key_at(found, i),
                         value_text(value_at(found, i)) ? value_text(value_at(found, i)) : "");
    }
    if (!library->count)
        console_line(console, STYLE_PLAIN,
                     "%s has no trees yet. A run saves those that find something.",
                     library->folder);
}

static bool trim(struct console *console, struct library *library, struct error *error)
{
    bool ok = library_trim(library, error);
    size_t dropped = 0;
    for (size_t i = 0; i < library->count; i++) {
        if (library->entries[i].is_dropped)
            console_line(console, STYLE_PLAIN, "Removed %s", library->entries[i].path);
        dropped += library->entries[i].is_dropped;
    }
    console_line(console, STYLE_PLAIN, "Kept %zu of %zu file%s in %s", library->count - dropped,
                 library->count, plural(library->count), library->folder);
    return ok;
}

static int visit(struct workspace *workspace, bool trims, struct error *error)
{
    struct console console = console_for(stdout);
    if (!workspace_load(workspace, error) || !workspace_open_adapter(workspace, error))
        return EXIT_USAGE;
    struct library library = {.folder = workspace_library(workspace)};
    bool ok = library_open(&library, false, error) && (!trims || trim(&console, &library, error));
    if (ok && !trims)
        list(&console, &library);
    library_close(&library);
    return ok ? EXIT_PASS : EXIT_USAGE;
}

int job_list_trees(struct workspace *workspace, struct error *error)
{
    return visit(workspace, false, error);
}

int job_trim(struct workspace *workspace, struct error *error)
{
    return visit(workspace, true, error);
}
