/* Files and folders. Every error names its path. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Reads a file that a person wrote, as UTF-8 with no byte order mark and LF line ends. */
bool file_read_text(const char *path, size_t limit, struct buffer *text, struct error *error);
/* Writes a file atomically, through a temporary file. */
bool file_replace(const char *path, const char *data, size_t size, struct error *error);
/* False, with errno set, unless every byte was written. */
bool file_write_all(int fd, const char *data, size_t size);
/* Hashes a file to tell builds apart; not cryptographic. Returns "" if it cannot be read. */
const char *file_hash(struct arena *arena, const char *path);
bool file_exists(const char *path);

bool folder_exists(const char *path);
bool folder_create(const char *path, struct error *error);
/* The sorted names in `folder` that end in `ending`, as a packed list. */
const char *folder_list(struct arena *arena, const char *folder, const char *ending);

/* `path` itself if it is absolute, or `folder` is NULL or ".". */
const char *path_join(struct arena *arena, const char *folder, const char *path);
const char *path_folder(struct arena *arena, const char *path);
/* Returns the file's name without its folder or extension. */
const char *path_stem(struct arena *arena, const char *path);
/* The way from `folder` to `path`, which both exist. With no folder, it is absolute. */
const char *path_seen_from(struct arena *arena, const char *folder, const char *path);
bool path_same(const char *a, const char *b);
