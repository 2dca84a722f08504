/* Sorts entries into runs. A run's entries may be anywhere in the files, so they are kept until all
 * are read, unless the run is streamed. */
#pragma once

#include "cmd/introspect/results.h"

struct run {
    struct log_facts facts;
    struct entry *entries;
    size_t count;
    const char *file; /* of the latest entry */
    bool is_streamed, has_several_files;
};

/* Set the first three fields, and zero the rest. */
struct runs {
    struct results *results;
    bool has_several_files;
    bool is_followed; /* everything is then one streamed run */

    struct arena arena;
    struct map by_key;
    struct run **all, *streamed;
    size_t count;
    uint64_t bytes, dropped, empty;
};

/* Returns the run with this key. A new one gets a copy of `facts`. */
struct run *runs_find(struct runs *runs, uint64_t key, const struct log_facts *facts,
                      bool is_streamed);
void runs_add(struct runs *runs, struct run *run, const struct entry *entry);
/* Judges every run that is left, or an empty one if there was none. */
void runs_end(struct runs *runs);
void runs_free(struct runs *runs);
