/* Masks, compresses and writes batches of events on a thread of its own. */
#include "base/file.h"
#include "base/memory.h"
#include "cmd/replay/file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUEUE_BYTES = 256 << 20, LEVEL = 1 };

struct writer {
    struct recorder recorder;
    struct secrets *secrets;
    char *path;
    int fd;
    ZSTD_CCtx *zstd;
    struct buffer packed;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct buffer queue; /* each entry is its size, and then a block's contents */
    bool closing;
    struct error failure;
};

static void give_up(struct writer *writer, const char *cause)
{
    if (*writer->failure.text)
        return;
    error_set(&writer->failure, "%s: cannot be written: %s", writer->path, cause);
    notice("%s; the recording ends here, and the run goes on", writer->failure.text);
}

static void enqueue(struct writer *writer, uint32_t thread, const char *data, size_t size)
{
    size_t whole = sizeof thread + size;
    thread = htole32(thread);
    pthread_mutex_lock(&writer->lock);
    if (writer->queue.size > QUEUE_BYTES)
        give_up(writer, "the disk does not keep up");
    if (!*writer->failure.text) {
        buffer_add(&writer->queue, &whole, sizeof whole);
        buffer_add(&writer->queue, &thread, sizeof thread);
        buffer_add(&writer->queue, data, size);
    }
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static void take(struct recorder *recorder, uint32_t thread, const struct buffer *events)
{
    enqueue((struct writer *)recorder, thread, events->data, events->size);
}

/* Masking waits for the writer's thread, by when the adapter has named each message's secrets. */
static void mask(struct writer *writer, char *batch, size_t size)
{
    struct event event = {0};
    for (size_t at = 0, start = 0; at < size && event_read(batch, size, &at, &event); start = at) {
        if (event.text_size && event.kind != EVENT_ACT && event.kind != EVENT_MISBEHAVE)
            secrets_mask(writer->secrets, (char *)event.text, event.text_size);
        if (event.size && event.data > batch + start)
            secrets_mask_json(writer->secrets, (char *)event.data, event.size);
    }
}

static bool write_block(struct writer *writer, char *block, size_t size)
{
    uint32_t head[2];
    memcpy(head, block, sizeof *head);
    if (le32toh(head[0]) < HEAD_BLOCK)
        mask(writer, block + sizeof *head, size - sizeof *head);
    buffer_truncate(&writer->packed, 0);
    char *out = buffer_extend(&writer->packed, sizeof head + ZSTD_compressBound(size));
    size_t packed =
        ZSTD_compress2(writer->zstd, out + sizeof head, ZSTD_compressBound(size), block, size);
    head[0] = htole32((uint32_t)packed);
    head[1] = ~head[0];
    errno = ENOMEM;
    return !ZSTD_isError(packed) &&
           file_write_all(writer->fd, memcpy(out, head, sizeof head), sizeof head + packed);
}

static void *write_all(void *user)
{
    struct writer *writer = user;
    struct buffer taken = {0};
    int cause = 0;
    pthread_mutex_lock(&writer->lock);
    while (!cause && (writer->queue.size || !writer->closing)) {
        if (!writer->queue.size) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        struct buffer spare = taken;
        taken = writer->queue;
        writer->queue = spare;
        pthread_mutex_unlock(&writer->lock);
        for (size_t at = 0, size = 0; !cause && at < taken.size; at += sizeof size + size) {
            memcpy(&size, taken.data + at, sizeof size);
            cause = write_block(writer, taken.data + at + sizeof size, size) ? 0 : errno;
        }
        buffer_truncate(&taken, 0);
        pthread_mutex_lock(&writer->lock);
    }
    if (cause)
        give_up(writer, strerror(cause));
    pthread_mutex_unlock(&writer->lock);
    buffer_free(&taken);
    return NULL;
}

static void free_writer(struct writer *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    ZSTD_freeCCtx(writer->zstd);
    buffer_free(&writer->packed);
    buffer_free(&writer->queue);
    free(writer->path);
    free(writer);
}

static bool close_recorder(struct recorder *recorder, const char *end_json, struct error *error)
{
    struct writer *writer = (struct writer *)recorder;
    enqueue(writer, END_BLOCK, end_json, strlen(end_json));
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    *error = writer->failure;
    free_writer(writer);
    return !*error->text;
}

static bool holds_something_else(const char *path)
{
    char magic[sizeof RECORDING_MAGIC] = {0};
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    size_t got = file ? fread(magic, 1, sizeof magic - 1, file) : 0;
    if (file)
        fclose(file);
    return memcmp(magic, RECORDING_MAGIC, got) != 0;
}

struct recorder *recorder_open(const char *path, const char *head_json, struct secrets *secrets,
                               struct error *error)
{
    if (holds_something_else(path)) {
        error_set(error, "%s: it exists and is no recording, so it was left alone", path);
        return NULL;
    }
    struct writer *writer = must_alloc(sizeof *writer);
    *writer = (struct writer){.recorder = {take, close_recorder},
                              .secrets = secrets,
                              .path = must_strdup(path),
                              .zstd = or_out_of_memory(ZSTD_createCCtx()),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    writer->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    int cause = writer->fd < 0 ? errno : pthread_create(&writer->thread, NULL, write_all, writer);
    if (cause) {
        error_set(error, "%s: cannot be written: %s", path, strerror(cause));
        free_writer(writer);
        return NULL;
    }
    if (!file_write_all(writer->fd, RECORDING_MAGIC, strlen(RECORDING_MAGIC)) ||
        !file_write_all(writer->fd, (char[4]){RECORDING_FORMAT}, 4))
        give_up(writer, strerror(errno));
    enqueue(writer, HEAD_BLOCK, head_json, strlen(head_json));
    return &writer->recorder;
}
