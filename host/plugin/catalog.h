/* Finds plugins by name, and opens the ones that the settings ask for. */
#pragma once

#include "plugin/plugin.h"

struct catalog_folder {
    uint64_t kind;
    const char *path;
};

struct catalog_entry {
    uint64_t kind;
    size_t folder; /* its index */
    const char *name, *path;
    bool shipped;       /* this file comes with swarmtest */
    bool on_by_default; /* it is shipped, or overrides a shipped plugin */
};

/* A zeroed one is empty. Of two files with one name, the first that was added wins. */
struct catalog {
    struct arena arena;
    struct catalog_entry *entries;
    size_t count;
    struct catalog_folder *folders;
    size_t folder_count;
    const char *first_folder[ST_CODEC + 1]; /* for each kind: where a missing one belongs */
};

/* Adds a folder's plugins, and for adapters its codecs/. Add `shipped` folders last. */
void catalog_add_folder(struct catalog *catalog, uint64_t kind, const char *folder, bool shipped);
/* Adds the scripts in the folders so far: files whose extension is the name of an adapter. */
void catalog_add_scripts(struct catalog *catalog);
void catalog_free(struct catalog *catalog);

/* Fails on a section other than [detectors], [detector.NAME], [adapter.NAME] and the packed list
 * `others`, and on a wrong line in [detectors]. `game` is an adapter opened by its path. */
bool catalog_check_settings(struct catalog *catalog, const struct settings *settings,
                            const char *others, const char *game, struct error *error);
bool catalog_is_enabled(const struct catalog_entry *entry, const struct settings *settings);
const struct catalog_entry *catalog_find(struct catalog *catalog, uint64_t kind, const char *name,
                                         struct error *error);
/* Opens and configures a plugin. Returns NULL on failure. */
struct plugin *catalog_open(struct catalog *catalog, const struct catalog_entry *entry,
                            struct settings *settings, struct error *error);
/* Opens a library or a script without configuring it. Returns NULL on failure. */
struct plugin *catalog_open_file(struct catalog *catalog, const char *path, uint64_t kind,
                                 struct error *error);

/* A script as a recording or a worker's job holds it, with its codec's schema if it has one. */
struct stored_script {
    const char *text, *schema;
    size_t schema_size;
};

/* With `stored`, `path` only gives the script's name and language, and no file is read. */
struct plugin *catalog_open_script(struct catalog *catalog, const char *path,
                                   const struct stored_script *stored, uint64_t kind,
                                   struct error *error);
