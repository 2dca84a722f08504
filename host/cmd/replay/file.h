/* A recording: RECORDING_MAGIC, a version of 4 bytes, and then blocks. A block is its size and that
 * size's complement, 4 bytes each, and a zstd frame with a checksum. Inside is a thread's number in
 * 4 bytes and a batch of its events; or HEAD_BLOCK or END_BLOCK, and JSON. Numbers are
 * little-endian. */
#pragma once

#include "engine/event.h"

#include <zstd.h>

#define RECORDING_MAGIC "swarmtest recording\n"
#define HEAD_BLOCK 0xFFFFFFFEU
#define END_BLOCK 0xFFFFFFFFU

enum { RECORDING_FORMAT = 1 };

struct recorder *recorder_open(const char *path, const char *head_json, struct secrets *secrets,
                               struct error *error);

/* Start with {.path = ...}. */
struct recording_reader {
    const char *path;
    FILE *file;
    ZSTD_DCtx *zstd;
    struct buffer packed, block;
    uint64_t offset, next_offset; /* of the current block, and of the next */
    uint32_t thread;
    const char *data;
    size_t size;
};

enum read_status { READ_OK, READ_CUT, READ_DAMAGED };

bool recording_reader_open(struct recording_reader *reader, struct error *error);
enum read_status recording_reader_next(struct recording_reader *reader, struct error *error);
void recording_reader_close(struct recording_reader *reader);
