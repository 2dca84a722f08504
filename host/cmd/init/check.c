#include "cmd/init/check.h"

#include "base/file.h"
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
    const char *arguments[MOST_ARGUMENTS] = {"swarmtest",
                                             "run",
                                             "--config",
                                             path_join(arena, folder, "swarmtest.ini"),
                                             "--out",
                                             path_join(arena, folder, "out"),
                                             "--duration",
                                             "6s",
                                             "--connect-timeout",
                                             "4s"};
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
    EACH (tally, result->actions, result->action_count)
        if (strcmp(tally->name, name) == 0)
            return tally;
    return NULL;
}

struct log_reading {
    struct map players, refusals;
    struct buffer refusal_types;
    struct json_reader reader;
};

/* A line is "NAME, agent-N: outcome [WHAT, ACTION, TYPE]". */
static void read_outcome(struct arena *arena, struct log_reading *reading, const char *line,
                         struct check_result *result)
{
    const char *mark = strstr(line, OUTCOME_MARK), *json = mark ? mark + strlen(OUTCOME_MARK) : "";
    const st_value *outcome = json_read(&reading->reader, arena, json, strlen(json)),
                   *type = value_at(outcome, 2);
    const char *what = or_empty(value_text(value_at(outcome, 0)));
    struct action_tally *tally = tally_of(result, or_empty(value_text(value_at(outcome, 1))));
    if (strcmp(what, "playing") == 0)
        map_put(&reading->players, value_hash(value_of_text(arena, line, (size_t)(mark - line))),
                1);
    if (tally)
        *(*what == 'a'   ? &tally->accepted
          : *what == 'r' ? &tally->refused
                         : &tally->unanswered) += 1;
    if (!value_as_id(arena, type) || (value_text(type) && (text_ends_with(type->text, " answer") ||
                                                           text_starts_with(type->text, "http_"))))
        return;
    const int64_t *before = map_find(&reading->refusals, value_hash(type));
    int64_t count = before ? *before + 1 : 1;
    map_put(&reading->refusals, value_hash(type), count);
    if (count == FEWEST_REFUSALS)
        lua_list_add(&reading->refusal_types, lua_literal(arena, type));
}

static void read_outcomes(struct arena *arena, char *log, struct check_result *result)
{
    struct log_reading reading = {0};
    while (log)
        read_outcome(arena, &reading, strsep(&log, "\n"), result);
    result->playing = reading.players.count;
    result->refusal_types =
        reading.refusal_types.size ? lua_finished(arena, &reading.refusal_types) : NULL;
    map_free(&reading.players);
    map_free(&reading.refusals);
    json_reader_free(&reading.reader);
}

static void read_report(struct arena *arena, const char *folder, struct check_result *result)
{
    const st_value *report = json_read_file(arena, path_join(arena, folder, "out/report.json"),
                                            LOG_LIMIT, &(struct error){0});
    const st_value *groups = value_get(report, "groups");
    for (uint64_t i = 0; i < value_size(groups); i++)
        result->faults += st_list_has("crash\0bug\0", har_text(value_at(groups, i), "severity"));
    result->trouble = value_text(value_at_path(report, "verdict.reasons.0"));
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
        if (action->role == ROLE_MOVE)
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
        result->working +=
            tally && (tally->accepted || (tally->unanswered && !action->kind->reply));
    }
    return ok;
}
