/* A shell command in a process group of its own, which ends with us however we end. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is not running. */
struct process {
    pid_t leader, watcher;
    char mark[64]; /* in the environment of all that the command starts */
    int output, watcher_input;
    struct buffer unfinished; /* line */
};

struct process_usage {
    uint64_t memory_bytes;
    double cpu_seconds;
};

bool process_start(struct process *process, const char *command, struct error *error);
/* Calls `each` for every line that it has printed since, on either stream. */
void process_read(struct process *process, bool to_the_end, void (*each)(void *user, char *line),
                  void *user);
/* True once the command has ended. One of the two is then 0. */
bool process_has_ended(const struct process *process, int *status, int *signal_number);
struct process_usage process_usage(const struct process *process);
/* Whether anything that the command started still runs, in its group or outside. */
bool process_has_survivors(const struct process *process);
/* Ends what the command started outside its group. */
void process_stop_strays(const struct process *process, int64_t patience_us);
/* Asks the whole group to end, and after `patience_us` makes it. */
void process_stop(struct process *process, int64_t patience_us);
