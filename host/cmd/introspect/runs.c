#include "cmd/introspect/runs.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

struct run *runs_find(struct runs *runs, uint64_t key, const struct log_facts *facts,
                      bool is_streamed)
{
    key = runs->is_followed ? 0 : key;
    const int64_t *index = map_find(&runs->by_key, key);
    if (index)
        return runs->all[*index];
    struct run *run = arena_alloc(&runs->arena, sizeof *run);
    *run = (struct run){*facts, .is_streamed = is_streamed || runs->is_followed};
    run->facts.name = arena_strdup(&runs->arena, facts->name);
    map_put(&runs->by_key, key, (int64_t)runs->count);
    return APPEND(runs->all, runs->count) = run;
}

static bool has_failed(const struct runs *runs)
{
    const struct session *session = runs->results->workspace->session;
    return session && session_failure(session);
}

static void end_streamed(struct runs *runs)
{
    if (runs->results->is_open)
        results_end_run(runs->results, &runs->streamed->facts, false);
}

void runs_add(struct runs *runs, struct run *run, const struct entry *entry)
{
    if (run->is_streamed) {
        if (run != runs->streamed) {
            end_streamed(runs);
            runs->streamed = run;
            if (!has_failed(runs))
                results_begin_run(runs->results, &run->facts, !runs->has_several_files);
        }
        if (runs->results->is_open)
            conversation_add(&runs->results->conversation, entry);
        return;
    }
    runs->bytes += 2 * sizeof *entry + strlen(or_empty(entry->is.content));
    if (runs->bytes > (uint64_t)runs->results->workspace->run.max_signal_bytes) {
        runs->dropped++;
        return;
    }
    run->has_several_files |= run->file && run->file != entry->is.place.file;
    run->file = entry->is.place.file;
    APPEND(run->entries, run->count) = entry_copy(&runs->arena, entry);
}

static int by_time(const void *a, const void *b)
{
    const struct entry *first = *(const struct entry *const *)a,
                       *second = *(const struct entry *const *)b;
    if (first->is.timestamp_ms != second->is.timestamp_ms)
        return first->is.timestamp_ms < second->is.timestamp_ms ? -1 : 1;
    return (first > second) - (first < second);
}

static void judge(struct runs *runs, const struct run *run, bool is_the_only_one)
{
    const struct entry **order = must_zalloc(run->count, sizeof(const struct entry *));
    bool is_timed = run->has_several_files;
    for (size_t i = 0; i < run->count; i++)
        is_timed &= (order[i] = &run->entries[i])->is.timestamp_ms != 0;
    if (is_timed)
        qsort((void *)order, run->count, sizeof(const struct entry *), by_time);
    results_begin_run(runs->results, &run->facts, is_the_only_one);
    runs->results->workspace->session->signals_dropped = runs->dropped;
    runs->dropped = 0;
    for (size_t i = 0; i < run->count && !has_failed(runs); i++)
        conversation_add(&runs->results->conversation, order[i]);
    results_end_run(runs->results, &run->facts, false);
    free((void *)order);
}

void runs_end(struct runs *runs)
{
    size_t kept = 0;
    end_streamed(runs);
    for (size_t i = 0; i < runs->count; i++) {
        kept += runs->all[i]->count > 0;
        runs->empty += !runs->all[i]->count && !runs->all[i]->is_streamed;
    }
    for (size_t i = 0; i < runs->count && !has_failed(runs); i++)
        if (runs->all[i]->count)
            judge(runs, runs->all[i], kept == 1 && !runs->streamed);
    if (!kept && !runs->streamed)
        judge(runs, &(struct run){0}, true);
}

void runs_free(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->all[i]->entries);
    free((void *)runs->all);
    map_free(&runs->by_key);
    arena_free(&runs->arena);
}
