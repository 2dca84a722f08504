/* What a run leaves for each finding: a reproduction, and the tree that led to it. */
#pragma once

#include "app/inputs.h"

/* Start with {.workspace, .pool}. */
struct evidence {
    struct workspace *workspace;
    const struct tree_pool *pool;
    struct arena arena;
    size_t groups_seen;
    struct saved_repro {
        const char *fingerprint, *rule, *path;
        const st_value *tree; /* NULL unless a run or a model made it */
    } * saved;
    size_t count;
};

/* Writes repro/FINGERPRINT.json for each new group of jank or worse, once its steps are all in. */
void evidence_gather(struct evidence *evidence, int64_t heard_until_us);
/* Adds it all to the library, and trims that. */
void evidence_add_to_library(struct evidence *evidence);
void evidence_free(struct evidence *evidence);
