#include "schema_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool refuse(st_schema *source, const char *what, const char *cause)
{
    snprintf(source->error, source->error_size, "%s: %s%s", source->path, what, cause);
    return false;
}

/* Imports are looked for from the file's own folder. */
static bool run_protoc(st_schema *source, int output)
{
    char folder[PATH_MAX + 8], file[PATH_MAX + 8], said[600] = "";
    const char *name = strrchr(source->path, '/');
    snprintf(folder, sizeof folder, "-I%.*s", name ? (int)(name + 1 - source->path) : 1,
             name ? source->path : ".");
    snprintf(file, sizeof file, "%s%s", *source->path == '-' || *source->path == '@' ? "./" : "",
             source->path);
    char *words[] = {"protoc", folder, "--include_imports", "-o/dev/stdout", file, NULL};
    int errors = memfd_create("errors", MFD_CLOEXEC), status = 0;
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    int cause = posix_spawnp(&child, *words, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!cause && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    (void)!pread(errors, said, sizeof said - 1, 0);
    close(errors);
    for (char *at = said; (at = strchr(at, '\n'));)
        *at = at[1] ? ' ' : '\0';
    if (cause)
        return refuse(source,
                      "install protoc (Debian: protobuf-compiler), or give a descriptor set; "
                      "protoc cannot be run: ",
                      strerror(cause));
    return !status || refuse(source, "protoc says: ", said);
}

bool schema_file_read(st_schema *source, char *bytes)
{
    const char *ending = strrchr(source->path, '.');
    int fd = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return refuse(source, "cannot be read: ", strerror(errno));
    bool ok = true;
    if (ending && strcasecmp(ending, ".proto") == 0) {
        close(fd);
        fd = memfd_create("descriptors", MFD_CLOEXEC);
        ok = run_protoc(source, fd);
    }
    ssize_t size = ok ? pread(fd, bytes, SCHEMA_LIMIT + 1, 0) : 0;
    if (size < 0)
        ok = refuse(source, "cannot be read: ", strerror(errno));
    else if (size > SCHEMA_LIMIT)
        ok = refuse(source, "it is larger than the limit of 4 MiB", "");
    close(fd);
    source->data = bytes;
    source->size = ok ? (uint64_t)size : 0;
    return ok;
}
