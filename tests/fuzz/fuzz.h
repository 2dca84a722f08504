/* One libFuzzer program with many targets, chosen by $SWARMTEST_FUZZ. */
#pragma once

#include "app/workspace.h"

typedef void fuzz_target(const char *data, size_t size);
fuzz_target fuzz_ini, fuzz_csv, fuzz_tree, fuzz_repro, fuzz_signals, fuzz_har, fuzz_report,
    fuzz_recording;
fuzz_target fuzz_tipo, fuzz_socketio, fuzz_colyseus, fuzz_worker, fuzz_stream, fuzz_protobuf;

/* The path of a file in memory, which holds this until the next call. */
const char *as_file(const char *data, size_t size);
/* With the shipped detectors and a session for four agents. */
void open_workspace(struct workspace *workspace, const char *game);

/* An input of several parts has this between them. */
#define PART_BREAK "\n~~\n"
/* Replaces `part` with the next one, and moves past it. False after the last. */
bool next_part(const char **data, size_t *size, struct buffer *part);
