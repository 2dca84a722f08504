#include "base/memory.h"
#include "cmd/replay/file.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>

enum { BLOCK_LIMIT = (1 << 30) + (1 << 24) };

bool recording_reader_open(struct recording_reader *reader, struct error *error)
{
    char magic[sizeof RECORDING_MAGIC] = {0};
    uint32_t version = 0;
    reader->zstd = or_out_of_memory(ZSTD_createDCtx());
    if (!(reader->file = fopen(reader->path, "rbe")))
        return fail(error, "%s: cannot be read: %s", reader->path, strerror(errno));
    if (fread(magic, sizeof magic - 1, 1, reader->file) != 1 ||
        strcmp(magic, RECORDING_MAGIC) != 0 ||
        fread(&version, sizeof version, 1, reader->file) != 1)
        return fail(error, "%s: it is not a swarmtest recording (offset 0)", reader->path);
    reader->next_offset = sizeof magic - 1 + sizeof version;
    return le32toh(version) == RECORDING_FORMAT ||
           fail(error,
                "%s: it is of format version %u, and this swarmtest reads version %d; upgrade "
                "swarmtest",
                reader->path, le32toh(version), RECORDING_FORMAT);
}

static enum read_status damaged(const struct recording_reader *reader, const char *why,
                                struct error *error)
{
    error_set(error, "%s: it is damaged at offset %" PRIu64 ": %s", reader->path, reader->offset,
              why);
    return READ_DAMAGED;
}

enum read_status recording_reader_next(struct recording_reader *reader, struct error *error)
{
    uint32_t head[2];
    reader->offset = reader->next_offset;
    if (fread(head, sizeof head, 1, reader->file) != 1)
        return READ_CUT;
    size_t packed = le32toh(head[0]);
    if (head[0] != ~head[1] || packed > BLOCK_LIMIT)
        return damaged(reader, "a block's size is wrong", error);
    buffer_truncate(&reader->packed, 0);
    if (fread(buffer_extend(&reader->packed, packed), 1, packed, reader->file) != packed)
        return READ_CUT;
    reader->next_offset += sizeof head + packed;
    unsigned long long size = ZSTD_getFrameContentSize(reader->packed.data, packed);
    if (size < sizeof reader->thread || size > BLOCK_LIMIT)
        return damaged(reader, "a block is not zstd", error);
    buffer_truncate(&reader->block, 0);
    size_t got = ZSTD_decompressDCtx(reader->zstd, buffer_extend(&reader->block, size), size,
                                     reader->packed.data, packed);
    if (got != size)
        return damaged(reader, ZSTD_getErrorName(got), error);
    memcpy(&reader->thread, reader->block.data, sizeof reader->thread);
    reader->thread = le32toh(reader->thread);
    reader->data = reader->block.data + sizeof reader->thread;
    reader->size = size - sizeof reader->thread;
    return READ_OK;
}

void recording_reader_close(struct recording_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    ZSTD_freeDCtx(reader->zstd);
    buffer_free(&reader->packed);
    buffer_free(&reader->block);
}
