/* All of a run's findings, in groups. Counts are exact, and memory is bounded. Thread-safe. */
#pragma once

#include "finding/finding.h"

struct group {
    char fingerprint[9];
    const struct finding *first;
    uint64_t count, kept, agents;
    /* The verdict sets these in its copy of the list. Each may be NULL. */
    const char *ignored_because, *repro_path, *command;
    bool fails;
};

struct kept_finding {
    const char *json;
    uint64_t rank; /* 0 for the finding that represents its group; otherwise its index there */
};

/* A copy, which later findings leave alone. Free it with findings_list_free(). */
struct findings_list {
    struct group *groups; /* in order of arrival */
    size_t group_count;
    struct kept_finding *kept;
    size_t kept_count;
};

struct findings *findings_new(struct secrets *secrets, uint64_t kept_per_group);
void findings_free(struct findings *findings);
/* From now on, each finding that is kept is appended to `path` at once. */
bool findings_open_journal(struct findings *findings, const char *path, struct error *error);
bool findings_journal_intact(struct findings *findings, struct error *error);
/* Receives each later finding, one at a time. `is_kept` is false if it was only counted. */
typedef void (*finding_fn)(void *user, const struct finding *finding, bool is_kept);
void findings_forward(struct findings *findings, finding_fn forward, void *user);
void findings_add(struct findings *findings, const struct finding *finding);

size_t findings_group_count(struct findings *findings);
struct findings_list findings_list(struct findings *findings);
/* Worst first, but the ignored ones last, and otherwise in order of arrival. */
void findings_list_sort(struct findings_list *list);

void findings_list_free(struct findings_list *list);
