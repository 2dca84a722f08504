#include "target/process.h"

#include "base/clock.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINE_LIMIT = 8192,
    CHUNKS_PER_READ = 64,
    POLL_US = 2 * US_PER_MS,
    PIPE_BYTES = 1 << 20,
    SHELL_SIGNAL_BASE = 128
};

/* `input` and `output` are -1 for /dev/null. Returns an errno. */
static int spawn_shell(pid_t *pid, const char *command, char *mark, int input, int output)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = must_zalloc(count + 2, sizeof(char *));
    memcpy((void *)environment, (void *)environ, count * sizeof(char *));
    environment[count] = mark;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int source = fd == STDIN_FILENO ? input : output;
        if (source < 0)
            posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&files, source, fd);
    }
    /* The library's sockets are not closed on exec, and would keep our agents connected. */
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawn(pid, "/bin/sh", &files, &attributes,
                            (char *[]){"sh", "-c", (char *)command, NULL}, environment);
    free((void *)environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

bool process_start(struct process *process, const char *command, struct error *error)
{
    int output[2] = {-1, -1}, watcher_input[2] = {-1, -1};
    char watcher[128];
    static _Atomic unsigned started;
    *process = (struct process){0};
    snprintf(process->mark, sizeof process->mark, "SWARMTEST_SERVER_%d_%u=1", getpid(), ++started);
    int cause = pipe2(output, O_CLOEXEC) != 0 || pipe2(watcher_input, O_CLOEXEC) != 0
                    ? errno
                    : spawn_shell(&process->leader, command, process->mark, -1, output[1]);
    /* The watcher's input closes when we end, even by SIGKILL. */
    snprintf(watcher, sizeof watcher, "read _; kill -TERM -%d && sleep 1 && kill -KILL -%d",
             process->leader, process->leader);
    cause = cause ? cause : spawn_shell(&process->watcher, watcher, NULL, watcher_input[0], -1);
    close(output[1]);
    close(watcher_input[0]);
    process->output = output[0];
    process->watcher_input = watcher_input[1];
    fcntl(process->output, F_SETFL, O_NONBLOCK);
    fcntl(process->output, F_SETPIPE_SZ, PIPE_BYTES);
    if (cause)
        process_stop(process, 0);
    return !cause || fail(error, "the server cannot be started: %s", strerror(cause));
}

void process_read(struct process *process, bool to_the_end, void (*each)(void *user, char *line),
                  void *user)
{
    struct buffer *line = &process->unfinished;
    char chunk[16384];
    ssize_t got = 0;
    for (int left = CHUNKS_PER_READ;
         left && process->leader && (got = read(process->output, chunk, sizeof chunk)) > 0;
         left--) {
        for (const char *at = chunk; at < chunk + got; at++) {
            if (*at == '\n') {
                each(user, buffer_extend(line, 0) - line->size);
                buffer_truncate(line, 0);
            } else if (*at && *at != '\r' && line->size < LINE_LIMIT) {
                buffer_add_char(line, *at);
            }
        }
    }
    if (to_the_end && line->size) {
        each(user, line->data);
        buffer_truncate(line, 0);
    }
}

/* It is left unreaped, so that its id stays ours until the whole group has been stopped. */
bool process_has_ended(const struct process *process, int *status, int *signal_number)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->leader, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !info.si_pid)
        return false;
    bool by_shell = info.si_code == CLD_EXITED && info.si_status > SHELL_SIGNAL_BASE &&
                    info.si_status <= SHELL_SIGNAL_BASE + SIGSYS;
    *signal_number = info.si_code != CLD_EXITED ? info.si_status
                     : by_shell                 ? info.si_status - SHELL_SIGNAL_BASE
                                                : 0;
    *status = *signal_number ? 0 : info.si_status;
    return true;
}

/* Returns how many of the group are alive. */
static size_t survey(pid_t group, struct process_usage *usage)
{
    enum { GROUP = 5, USER_TICKS = 14, SYSTEM_TICKS = 15, RESIDENT_PAGES = 24 };
    DIR *all = opendir("/proc");
    size_t alive = 0;
    for (const struct dirent *entry = NULL; all && (entry = readdir(all));) {
        char text[1024] = {0};
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || getpgid(pid) != group)
            continue;
        snprintf(text, sizeof text, "%d/stat", pid);
        int fd = openat(dirfd(all), text, O_RDONLY | O_CLOEXEC);
        ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
        if (fd >= 0)
            close(fd);
        char *at = size > 0 ? strrchr(text, ')') : NULL;
        if (!at || at[2] == 'Z')
            continue;
        long long fields[RESIDENT_PAGES + 1] = {0};
        at += strlen(") S");
        for (int field = GROUP - 1; field <= RESIDENT_PAGES; field++)
            fields[field] = strtoll(at, &at, 10);
        alive++;
        usage->memory_bytes += (uint64_t)(fields[RESIDENT_PAGES] * sysconf(_SC_PAGESIZE));
        usage->cpu_seconds +=
            (double)(fields[USER_TICKS] + fields[SYSTEM_TICKS]) / (double)sysconf(_SC_CLK_TCK);
    }
    if (all)
        closedir(all);
    return alive;
}

struct process_usage process_usage(const struct process *process)
{
    struct process_usage usage = {0};
    survey(process->leader, &usage);
    return usage;
}

static bool has_mark(int folder, const char *pid, const char *mark)
{
    char path[64], *entry = NULL;
    size_t room = 0;
    bool is_found = false;
    snprintf(path, sizeof path, "%.20s/environ", pid);
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : or_out_of_memory(fdopen(fd, "r"));
    while (file && !is_found && getdelim(&entry, &room, '\0', file) > 0)
        is_found = strcmp(entry, mark) == 0;
    free(entry);
    if (file)
        fclose(file);
    return is_found;
}

/* Signals the command's processes that have left its group, and returns how many there are. */
static size_t signal_strays(const struct process *process, int signal_number)
{
    DIR *all = process->leader ? opendir("/proc") : NULL;
    size_t count = 0;
    for (const struct dirent *entry = NULL; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += pid > 1 && getpgid(pid) != process->leader &&
                 has_mark(dirfd(all), entry->d_name, process->mark) &&
                 kill(pid, signal_number) == 0;
    }
    if (all)
        closedir(all);
    return count;
}

bool process_has_survivors(const struct process *process)
{
    return survey(process->leader, &(struct process_usage){0}) || signal_strays(process, 0);
}

void process_stop_strays(const struct process *process, int64_t patience_us)
{
    if (!signal_strays(process, SIGTERM))
        return;
    for (int64_t until_us = clock_steady_us() + patience_us;
         signal_strays(process, 0) && clock_steady_us() < until_us;)
        clock_sleep_us(POLL_US);
    signal_strays(process, SIGKILL);
}

static void signal_and_wait(pid_t group, int signal_number, int64_t patience_us)
{
    kill(-group, signal_number);
    for (int64_t until_us = clock_steady_us() + patience_us;
         survey(group, &(struct process_usage){0}) && clock_steady_us() < until_us;)
        clock_sleep_us(POLL_US);
}

void process_stop(struct process *process, int64_t patience_us)
{
    if (process->leader) {
        signal_and_wait(process->leader, SIGTERM, patience_us);
        signal_and_wait(process->leader, SIGKILL, US_PER_SECOND);
    }
    if (process->watcher && kill(process->watcher, SIGKILL) == 0)
        waitpid(process->watcher, NULL, 0);
    if (process->leader)
        waitpid(process->leader, NULL, WNOHANG);
    if (process->output > 0)
        close(process->output);
    if (process->watcher_input > 0)
        close(process->watcher_input);
    buffer_free(&process->unfinished);
    *process = (struct process){0};
}
