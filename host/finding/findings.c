#include "finding/findings.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KINDS_PER_RULE = 100,
    RULES_PER_DETECTOR = 200,
    KEPT_BYTES = 32 << 20, /* past this, only the first of each group is kept */
    NAME_LIMIT = 160,
};

struct findings {
    pthread_mutex_t lock;
    struct secrets *secrets;
    uint64_t kept_per_group;
    struct arena arena, scratch;
    struct findings_list list;
    struct map agents_seen;           /* each pair of a group and an agent */
    struct map group_index, children; /* children: how many rules a detector has, or kinds a rule */
    size_t kept_bytes;
    const char *journal_path;
    int journal, journal_errno;
    finding_fn forward;
    void *user;
};

struct findings *findings_new(struct secrets *secrets, uint64_t kept_per_group)
{
    struct findings *findings = must_zalloc(1, sizeof *findings);
    pthread_mutex_init(&findings->lock, NULL);
    findings->secrets = secrets;
    findings->kept_per_group = kept_per_group;
    findings->journal = -1;
    return findings;
}

void findings_free(struct findings *findings)
{
    if (!findings)
        return;
    if (findings->journal >= 0)
        close(findings->journal);
    map_free(&findings->agents_seen);
    findings_list_free(&findings->list);
    map_free(&findings->group_index);
    map_free(&findings->children);
    arena_free(&findings->arena);
    arena_free(&findings->scratch);
    pthread_mutex_destroy(&findings->lock);
    free(findings);
}

bool findings_open_journal(struct findings *findings, const char *path, struct error *error)
{
    findings->journal_path = arena_strdup(&findings->arena, path);
    findings->journal = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    findings->journal_errno = findings->journal < 0 ? errno : 0;
    return findings_journal_intact(findings, error);
}

bool findings_journal_intact(struct findings *findings, struct error *error)
{
    pthread_mutex_lock(&findings->lock);
    int cause = findings->journal_errno;
    pthread_mutex_unlock(&findings->lock);
    return !cause ||
           fail(error, "%s: cannot be written: %s", findings->journal_path, strerror(cause));
}

/* Whether `child` is, or may now become, one of the at most `limit` children of `parent`. */
static bool admit(struct map *children, uint64_t parent, uint64_t child, int64_t limit)
{
    if (map_find(children, child))
        return true;
    int64_t count = map_get(children, parent);
    if (count >= limit)
        return false;
    map_put(children, parent, count + 1);
    map_put(children, child, 0);
    return true;
}

/* Returns the hash of the finding's group. Rules and kinds past the limits share one group. */
static uint64_t identify(struct findings *findings, struct finding *finding)
{
    uint64_t detector = hash_text(0, finding->category);
    if (!admit(&findings->children, detector, hash_text(detector, finding->rule),
               RULES_PER_DETECTOR)) {
        finding->rule = "other_rules";
        finding->title = "Further rules, too many to list";
    }
    uint64_t rule = hash_text(detector, finding->rule);
    if (!admit(&findings->children, rule, hash_text(rule, finding->kind), KINDS_PER_RULE))
        finding->kind = "(other kinds)";
    return finding_identity(finding, finding->kind);
}

static struct group *group_of(struct findings *findings, uint64_t identity)
{
    const int64_t *known = map_find(&findings->group_index, identity);
    if (known)
        return &findings->list.groups[*known];
    map_put(&findings->group_index, identity, (int64_t)findings->list.group_count);
    struct group *group = &APPEND(findings->list.groups, findings->list.group_count);
    snprintf(group->fingerprint, sizeof group->fingerprint, "%s", fingerprint_of(identity).text);
    return group;
}

static void keep(struct findings *findings, struct group *group, const struct finding *finding,
                 uint64_t rank)
{
    struct buffer line = {0};
    finding_write(&(struct json_writer){.out = &line},
                  finding_clean(&findings->scratch, findings->secrets, finding),
                  findings->list.kept_count + 1, group->fingerprint);
    APPEND(findings->list.kept, findings->list.kept_count) =
        (struct kept_finding){arena_copy(&findings->arena, line.data, line.size), rank};
    group->kept++;
    findings->kept_bytes += line.size;
    buffer_add_char(&line, '\n');
    if (findings->journal >= 0 && !findings->journal_errno &&
        !file_write_all(findings->journal, line.data, line.size))
        findings->journal_errno = errno;
    buffer_free(&line);
}

void findings_forward(struct findings *findings, finding_fn forward, void *user)
{
    findings->forward = forward;
    findings->user = user;
}

void findings_add(struct findings *findings, const struct finding *finding)
{
    pthread_mutex_lock(&findings->lock);
    struct finding named = *finding;
    named.kind =
        finding_clean_text(&findings->scratch, findings->secrets, finding->kind, NAME_LIMIT);
    uint64_t identity = identify(findings, &named);
    struct group *group = group_of(findings, identity);
    group->count++;
    if (finding->agent)
        group->agents +=
            map_count(&findings->agents_seen, hash_text(identity, finding->agent)) == 1;
    /* A finding worse than its group's first replaces it, and so raises the group's severity. */
    bool is_first = !group->first || finding->severity > group->first->severity;
    bool is_kept =
        is_first || (group->kept < findings->kept_per_group && findings->kept_bytes < KEPT_BYTES);
    if (is_first)
        group->first = finding_clean(&findings->arena, findings->secrets, &named);
    if (is_kept)
        keep(findings, group, &named, is_first ? 0 : group->kept);
    if (findings->forward)
        findings->forward(findings->user,
                          finding_clean(&findings->scratch, findings->secrets, finding), is_kept);
    arena_reset(&findings->scratch);
    pthread_mutex_unlock(&findings->lock);
}

size_t findings_group_count(struct findings *findings)
{
    pthread_mutex_lock(&findings->lock);
    size_t count = findings->list.group_count;
    pthread_mutex_unlock(&findings->lock);
    return count;
}

static void *duplicate(const void *data, size_t size)
{
    return size ? memcpy(must_alloc(size), data, size) : NULL;
}

struct findings_list findings_list(struct findings *findings)
{
    pthread_mutex_lock(&findings->lock);
    struct findings_list list = findings->list;
    list.groups = duplicate(list.groups, list.group_count * sizeof *list.groups);
    list.kept = duplicate(list.kept, list.kept_count * sizeof *list.kept);
    pthread_mutex_unlock(&findings->lock);
    return list;
}

static uint32_t weight(const struct group *group)
{
    return group->first->severity + (group->ignored_because ? 0 : ST_CRASH);
}

void findings_list_sort(struct findings_list *list)
{
    for (size_t i = 1; i < list->group_count; i++) {
        struct group moved = list->groups[i];
        size_t at = i;
        for (; at > 0 && weight(&list->groups[at - 1]) < weight(&moved); at--)
            list->groups[at] = list->groups[at - 1];
        list->groups[at] = moved;
    }
}

void findings_list_free(struct findings_list *list)
{
    free(list->groups);
    free(list->kept);
    *list = (struct findings_list){0};
}
