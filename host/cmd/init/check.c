#include "cmd/init/check.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_LIMIT = 64 << 20, MOST_ARGUMENTS = 32, OPEN_FOLDERS = 8, FEWEST_REFUSALS = 3 };

#define OUTCOME_MARK ": outcome "

/* The run is a process of its own, exactly as the user's will be. Returns its exit code, or -1. */
static int play(struct arena *arena, const char *folder, const char *const *flags, const char *log)
{
    const char *ini = path_join(arena, folder, "swarmtest.ini"),
               *out = path_join(arena, folder, "out");
    const char *arguments[MOST_ARGUMENTS] = {
        "swarmtest",  "run", "--config",          ini, "--out", out,
        "--duration", "6s",  "--connect-timeout", "4s"};
    size_t count = 0;
    while (arguments[count])
        count++;
    while (*flags && count + 1 < MOST_ARGUMENTS)
        arguments[count++] = *flags++;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    pid_t child = 0;
    int status = 0;
    errno = posix_spawn(&child, "/proc/self/exe", &files, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    if (errno)
        return -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static struct action_tally *tally_of(struct check_result *result, const char *name)
{
    return FIND(tally, result->actions, result->action_count, strcmp(tally->name, name) == 0);
}

/* Each line of the log that reads "NAME, agent-N: outcome [WHAT, ACTION, TYPE]". */
struct outcome {
    uint64_t agent;
    const char *what, *action;
    const st_value *type;
};

static struct outcome *parse_outcomes(struct arena *arena, char *log, size_t *count)
{
    struct json_reader reader = {0};
    struct outcome *all = NULL;
    while (log) {
        const char *line = strsep(&log, "\n"), *mark = strstr(line, OUTCOME_MARK),
                   *json = mark ? mark + strlen(OUTCOME_MARK) : "";
        const st_value *parts = json_read(&reader, arena, json, strlen(json));
        if (parts && mark)
            ARENA_APPEND(arena, all, *count) =
                (struct outcome){hash_bytes(0, line, (size_t)(mark - line)), har_text(parts, "0"),
                                 har_text(parts, "1"), value_at(parts, 2)};
    }
    json_reader_free(&reader);
    return all;
}

/* Tallies the outcomes. A new type is a refusal if it only ever came in answer to an action. */
static void read_outcomes(struct arena *arena, char *log, struct check_result *result)
{
    struct map players = {0}, unprompted = {0}, refusals = {0};
    struct buffer refusal_types = {0};
    size_t count = 0;
    const struct outcome *all = parse_outcomes(arena, log, &count);
    EACH (one, all, count) {
        if (strcmp(one->what, "unprompted") == 0)
            map_count(&unprompted, value_hash(one->type));
        if (strcmp(one->what, "playing") == 0)
            map_count(&players, one->agent);
    }
    EACH (one, all, count) {
        struct action_tally *tally = tally_of(result, one->action);
        bool is_refused =
            one->type && (*one->what == 'r' || !map_find(&unprompted, value_hash(one->type)));
        if (tally)
            *(*one->what == 'a' ? &tally->accepted
              : is_refused      ? &tally->refused
                                : &tally->unanswered) += 1;
        const char *type = is_refused ? value_as_id(arena, one->type) : NULL;
        if (type && !text_ends_with(type, " answer") && !text_starts_with(type, "http_") &&
            map_count(&refusals, value_hash(one->type)) == FEWEST_REFUSALS)
            lua_list_add(&refusal_types, "%s", lua_literal(arena, one->type));
    }
    result->playing = players.count;
    result->refusal_types = refusal_types.size ? arena_take(arena, &refusal_types) : NULL;
    map_free(&players);
    map_free(&unprompted);
    map_free(&refusals);
}

static void read_report(struct arena *arena, const char *folder, struct check_result *result)
{
    const st_value *report = json_read_file(arena, path_join(arena, folder, "out/report.json"),
                                            LOG_LIMIT, &(struct error){0});
    const st_value *groups = value_get(report, "groups"), *reasons = value_get(report, "reasons");
    for (uint64_t i = 0; i < value_size(groups); i++)
        result->faults += st_list_has("crash\0bug\0", har_text(value_at(groups, i), "severity"));
    result->trouble = value_text(value_at(reasons, value_size(reasons) - 1));
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool play_in(struct arena *arena, const char *folder, const struct draft *draft,
                    const char *const *flags, struct check_result *result, struct error *error)
{
    const char *log_path = path_join(arena, folder, "log");
    struct buffer log = {0};
    if (!file_replace(path_join(arena, folder, "swarmtest.ini"), draft->ini.data, draft->ini.size,
                      error) ||
        !file_replace(arena_printf(arena, "%s/%s.lua", folder, draft->name), draft->script.data,
                      draft->script.size, error))
        return false;
    int code = play(arena, folder, flags, log_path);
    bool ok = file_read_text(log_path, LOG_LIMIT, &log, error);
    if (ok && (code < 0 || code == EXIT_USAGE || code == EXIT_ERROR)) {
        const char *text = text_trim(log.data), *last = strrchr(text, '\n');
        ok = fail(error, "the draft could not be played: %s",
                  code < 0 ? "the run was ended"
                  : last   ? last + 1
                           : text);
    } else if (ok) {
        read_outcomes(arena, log.data, result);
        read_report(arena, folder, result);
    }
    buffer_free(&log);
    return ok;
}

bool check_draft(struct arena *arena, const struct draft *draft, const char *const *flags,
                 struct check_result *result, struct error *error)
{
    const struct model *model = draft->model;
    *result = (struct check_result){.agents = draft_agent_count(model)};
    EACH (action, model->actions, model->action_count)
        if (action->role == ROLE_MOVE && !action->is_part_of_login && action->where != IN_LOBBY)
            ARENA_APPEND(arena, result->actions, result->action_count).name =
                arena_strdup(arena, action->name);
    char *folder = arena_printf(arena, "%s/swarmtest-check-XXXXXX",
                                getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        return fail(error, "%s: cannot be made: %s", folder, strerror(errno));
    bool ok = play_in(arena, folder, draft, flags, result, error);
    nftw(folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    EACH (action, model->actions, model->action_count) {
        const struct action_tally *tally = tally_of(result, action->name);
        result->accepted += tally && tally->accepted;
        result->working +=
            tally && (tally->accepted || (tally->unanswered && !action->kind->reply));
    }
    return ok;
}
