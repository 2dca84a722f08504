/*
 * What is loaded only when it is used is a module: modules/NAME.so. This interface is
 * private, and a module is always built together with the program that loads it.
 */
#pragma once

#include "base/secrets.h"
#include "engine/event.h"
#include "report/outcome.h"

struct tree_pool;
struct endpoint;
struct workspace;

/* Serves a run's figures while it lasts. */
struct metrics {
    /* Call it often, where the serial hooks run. */
    void (*serve)(struct metrics *metrics, const struct observed *observed);
    void (*close)(struct metrics *metrics);
};

/* Each module sets only what it has. Whatever opens something gives NULL on failure. */
struct module {
    const char *version;
    /* Takes the command's name and its arguments, and returns the exit code. */
    int (*command)(int argc, char **argv);
    struct recorder *(*open_recorder)(const char *path, const char *head_json,
                                      struct secrets *secrets, struct error *error);
    struct metrics *(*open_metrics)(const char *address, struct session *session,
                                    struct error *error);
    /* Finds --workers, and has them ready to start. `run.threads` becomes theirs in all. */
    struct executor *(*find_workers)(struct workspace *workspace, const struct endpoint *endpoint,
                                     const struct tree_pool *pool, struct error *error);
    /* Both take brief JSON: a run's report, and an introspection. */
    bool (*write_reports)(const char *folder, const struct buffer *json, struct error *error);
    void (*add_signals_page)(struct buffer *out, const struct buffer *json);
};

__attribute__((visibility("default"))) const struct module *swarmtest_module(void);

const struct module *module_open(const char *name, struct error *error);
