#include "base/memory.h"
#include "fuzz.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static fuzz_target *target;

const char *as_file(const char *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    fd = fd < 0 ? memfd_create("input", 0) : fd;
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

void open_workspace(struct workspace *workspace, const char *game)
{
    struct error error;
    workspace->line.config = "/dev/null";
    settings_add(&workspace->line.flags, (struct setting){"run", "game", game, "the fuzzer", NULL});
    if (!workspace_load(workspace, &error) || !workspace_open_adapter(workspace, &error) ||
        !workspace_open_detectors(workspace, &error))
        abort();
    workspace->run.agents = 4;
    workspace->run.group_size = 1;
    workspace_session(workspace, 4);
}

bool next_part(const char **data, size_t *size, struct buffer *part)
{
    if (!*size)
        return false;
    const char *end = memmem(*data, *size, PART_BREAK, strlen(PART_BREAK));
    size_t length = end ? (size_t)(end - *data) : *size,
           whole = end ? length + strlen(PART_BREAK) : length;
    buffer_truncate(part, 0);
    buffer_add(part, *data, length);
    *data += whole;
    *size -= whole;
    return true;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {{"ini", fuzz_ini},           {"csv", fuzz_csv},
                   {"tree", fuzz_tree},         {"repro", fuzz_repro},
                   {"signals", fuzz_signals},   {"har", fuzz_har},
                   {"report", fuzz_report},     {"recording", fuzz_recording},
                   {"tipo", fuzz_tipo},         {"socketio", fuzz_socketio},
                   {"colyseus", fuzz_colyseus}, {"worker", fuzz_worker},
                   {"stream", fuzz_stream},     {"protobuf", fuzz_protobuf}};
    const char *name = getenv("SWARMTEST_FUZZ");
    struct workspace workspace = {0};
    (void)argc, (void)argv;
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        target = strcmp(name, targets[i].name) == 0 ? targets[i].run : target;
    if (!target) {
        notice("set SWARMTEST_FUZZ to the name of a folder in tests/fuzz/seeds");
        exit(EXIT_USAGE);
    }
    /* libFuzzer sees the coverage only of libraries that are loaded by now. */
    open_workspace(&workspace, "tipo");
    workspace_free(&workspace);
    /* A command installs its own handlers for crashes, which would hide them from the fuzzer. */
    struct sigaction handlers[SIGTERM];
    for (int number = 1; number < SIGTERM; number++)
        sigaction(number, NULL, &handlers[number]);
    target("", 0);
    for (int number = 1; number < SIGTERM; number++)
        sigaction(number, &handlers[number], NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target((const char *)data, size);
    return 0;
}
