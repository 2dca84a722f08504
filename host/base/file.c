#include "base/file.h"

#include "base/encoding.h"
#include "base/hash.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_bytes(const char *path, size_t limit, struct buffer *bytes, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "%s: cannot be read: %s", path, strerror(errno));
    char chunk[16384];
    for (size_t got = 0; bytes->size <= limit && (got = fread(chunk, 1, sizeof chunk, file));)
        buffer_add(bytes, chunk, got);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return fail(error, "%s: cannot be read: %s", path, strerror(cause));
    if (bytes->size > limit)
        return fail(error, "%s: larger than the limit of %zu MiB", path, limit >> 20);
    return true;
}

static void unify_line_ends(struct buffer *text)
{
    size_t kept = 0;
    for (size_t at = 0; at < text->size; at++) {
        if (text->data[at] != '\r')
            text->data[kept++] = text->data[at];
        else if (text->data[at + 1] != '\n')
            text->data[kept++] = '\n';
    }
    buffer_truncate(text, kept);
}

bool file_read_text(const char *path, size_t limit, struct buffer *text, struct error *error)
{
    struct buffer bytes = {0};
    bool ok = read_bytes(path, limit, &bytes, error);
    if (ok) {
        size_t mark = 0;
        enum encoding encoding = encoding_detect(buffer_text(&bytes), bytes.size, &mark);
        buffer_extend(text, 0);
        encoding_convert(encoding, buffer_text(&bytes) + mark, bytes.size - mark, text);
        unify_line_ends(text);
        if (strlen(text->data) != text->size)
            ok = fail(error, "%s: not a text file (it holds a NUL byte)", path);
        else if (encoding_mend(text))
            notice("%s is not UTF-8, so it was read as Windows-1252", path);
    }
    buffer_free(&bytes);
    return ok;
}

bool file_write_all(int fd, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, data, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        }
    }
    return true;
}

bool file_replace(const char *path, const char *data, size_t size, struct error *error)
{
    struct buffer draft = {0};
    buffer_printf(&draft, "%s.%ld.tmp", path, (long)getpid());
    int fd = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = fd >= 0 && file_write_all(fd, data, size);
    ok = fd >= 0 && close(fd) == 0 && ok && rename(draft.data, path) == 0;
    if (!ok) {
        error_set(error, "%s: cannot be written: %s", path, strerror(errno));
        unlink(draft.data);
    }
    buffer_free(&draft);
    return ok;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool folder_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_create(const char *path, struct error *error)
{
    struct buffer part = {0};
    int cause = 0;
    for (const char *at = path; *at && !cause; at++) {
        buffer_add_char(&part, *at);
        if ((at[1] == '/' || !at[1]) && !folder_exists(part.data) && mkdir(part.data, 0777) != 0 &&
            !folder_exists(part.data))
            cause = file_exists(part.data) ? ENOTDIR : errno;
    }
    buffer_free(&part);
    return !cause || fail(error, "%s: cannot be made a folder: %s", path, strerror(cause));
}

const char *folder_list(struct arena *arena, const char *folder, const char *ending)
{
    struct dirent **entries = NULL;
    struct buffer names = {0};
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && strlen(name) > strlen(ending) &&
            strcasecmp(name + strlen(name) - strlen(ending), ending) == 0)
            buffer_add(&names, name, strlen(name) + 1);
        free(entries[i]);
    }
    free(entries);
    return arena_take(arena, &names);
}

const char *path_join(struct arena *arena, const char *folder, const char *path)
{
    if (!folder || path[0] == '/' || strcmp(folder, ".") == 0)
        return arena_strdup(arena, path);
    return arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_folder(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_stem(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return arena_copy(arena, name, dot ? (size_t)(dot - name) : strlen(name));
}

bool path_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *file_hash(struct arena *arena, const char *path)
{
    FILE *file = fopen(path, "rbe");
    char chunk[16384];
    uint64_t hash = 0;
    for (size_t got = 0; file && (got = fread(chunk, 1, sizeof chunk, file));)
        hash = hash_bytes(hash, chunk, got);
    return file && fclose(file) == 0 ? arena_printf(arena, "%016llx", (unsigned long long)hash)
                                     : "";
}

const char *path_seen_from(struct arena *arena, const char *folder, const char *path)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (!realpath(path, to))
        return path;
    if (!folder || !realpath(folder, from))
        return arena_strdup(arena, to);
    const char *up = "";
    size_t size = strlen(from);
    for (; size && (strncmp(from, to, size) != 0 || to[size] != '/');
         size = (size_t)((char *)memrchr(from, '/', size) - from))
        up = arena_printf(arena, "../%s", up);
    return arena_printf(arena, "%s%s", up, to + size + 1);
}
