/* The folder of trees and reproductions that runs, models and people have left. Runs may share one.
 */
#pragma once

#include "policy/tree.h"

struct library_entry {
    const char *path;
    const st_value *json;
    bool is_dropped;
};

/* Start with {.folder = ...}. */
struct library {
    const char *folder;
    struct arena arena;
    int lock;
    struct library_entry *entries;
    size_t count;
};

/* Locks the folder, if it exists, against other runs, and reads every file. Close it even if it
 * fails. */
bool library_open(struct library *library, bool creates, struct error *error);
void library_close(struct library *library);
/* An object of the findings that a file led to: their rules, by fingerprint. */
const st_value *library_found(struct arena *arena, const st_value *json);
/*
 * Writes a tree as NAME-HASH.json, adding to what it is known to have found if `fingerprint` is
 * given. The hash is of what it does, so runs agree on names. Returns the path, or NULL.
 */
const char *library_save(struct library *library, const char *name, const st_value *tree,
                         const char *origin, const char *fingerprint, const char *rule,
                         struct error *error);
/* Deletes the trees that others make needless, and marks their entries. */
bool library_trim(struct library *library, struct error *error);
